"""How much each run says for a second state."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import FoldStatesError
from ..runs.folder import RunFolder
from ..runs.results import MOST_STATES_FINISHED, Results
from ..states.comparison import score
from ..states.differences import Differences
from ..states.motion import motion_between
from ..structures.chain import Chain
from ..structures.editing import laid_on
from .executors import attempt

_PLDDT_RAMP, _ENOUGH_SAMPLES, _CLEAR_DIFFERENCE = (50, 90), 5, 2.5


def ranked(outcomes: Mapping[str, Path | FoldStatesError]) -> list[dict[str, Any]]:
    rows = []
    for name, outcome in outcomes.items():
        found = attempt(_second_state, outcome) if isinstance(outcome, Path) else outcome
        cells = {"status": f"failed: {found}"} if isinstance(found, FoldStatesError) else found
        rows.append({"name": name, **cells})
    rows.sort(key=lambda row: -row.get("evidence", -1))
    return [
        {"rank": rank if "evidence" in row else None, **row} for rank, row in enumerate(rows, 1)
    ]


def _second_state(path: Path) -> dict[str, Any]:
    """Evidence runs from 0 to 1: the product of confidence, support and difference."""
    results = Results.read(run := RunFolder(path))
    states, numbers = results.grouping.states, results.largest_states(MOST_STATES_FINISHED)
    if not states:
        raise FoldStatesError(f"{path} has no states.")
    row = {"status": "done", "evidence": 0.0, "samples": len(results.scores), "states": len(states)}
    if not states[numbers[0]].reliable:
        return row | {"status": "unreliable"}
    if len(numbers) == 1:
        return row
    models = [laid_on(run.read_state(number), run.chain) for number in numbers]
    differences = Differences(np.ones(len(run.chain), bool) if run.region is None else run.region)
    for model in models:
        differences.add(model)
    apart = differences.matrix[0]
    confidences = np.array([_confidence(model) for model in models])
    support = np.minimum(1, np.array([len(states[n].members) for n in numbers]) / _ENOUGH_SAMPLES)
    evidence = (
        np.minimum(confidences, confidences[0]) * support * apart / (apart + _CLEAR_DIFFERENCE)
    )
    best = 1 + int(evidence[1:].argmax())
    second, between = states[numbers[best]], score(models[0], models[best])
    return row | {
        "evidence": round(float(evidence[best]), 3),
        "main_state": numbers[0],
        "second_state": numbers[best],
        "second_samples": len(second.members),
        "second_plddt": results.mean_plddt[second.representative],
        "tm_score": round(between.tm_score, 3),
        "rmsd": round(between.rmsd, 2),
        "motion": motion_between(models[0], models[best]).kind,
    }


def _confidence(model: Chain) -> float:
    """Of the surer three quarters, so that a disordered tail counts for little."""
    if model.plddt is None:
        return 1.0
    return float(np.interp(np.sort(model.plddt)[len(model) // 4 :].mean(), _PLDDT_RAMP, (0, 1)))
