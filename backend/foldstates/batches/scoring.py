"""One protein's samples and states against its two reference structures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foldstates_client.settings import IMPORTED

from ..errors import FoldStatesError
from ..events import Event, Report, notice
from ..runs.folder import RunFolder
from ..runs.results import Results
from ..runs.review import require_samples
from ..states.comparison import score, tm_align
from ..states.motion import motion_between
from ..structures.reading import read_chain
from ..worker import Executor

ALL = "all"
NEAR = 0.8  # The paper's TM-score between two structures of one conformation.
Row = dict[str, Any]


class Case(NamedTuple):
    name: str
    run: Path
    references: Sequence[str]
    by_tm_align: bool


def score_case(case: Case, report: Report, sampler: Executor) -> tuple[list[Row], list[Row]]:
    """A row for each sample; and one for each strategy and, if there are several, for all."""
    results = Results.read(run := RunFolder(case.run))
    require_samples(results)
    references, state_of = [read_chain(file) for file in case.references], results.state_of()
    measure = "tm_align" if case.by_tm_align else "tm_score"
    samples: dict[int, Row] = {}
    for number in run.finished_samples():
        sample = run.read_sample(number)
        row = samples[number] = {
            "name": case.name,
            "sample": run.sample_file(number).stem,
            "source": run.sources[number - 1],
            "strategy": run.plan[number - 1].strategy,
            "state": state_of.get(number),
            "mean_plddt": results.mean_plddt.get(number),
        }
        for side, reference in enumerate(references, 1):
            found = score(sample, reference)
            row |= {
                f"tm_score_{side}": round(found.tm_score, 4),
                f"rmsd_{side}": round(found.rmsd, 3),
            }
            if case.by_tm_align:
                row[f"tm_align_{side}"] = round(tm_align(sample, reference), 4)

    between = tm_align(*references) if case.by_tm_align else score(*references).tm_score
    about = {"references_score": round(between, 4), "motion": motion_between(*references).kind}
    strategies = list(dict.fromkeys(row["strategy"] for row in samples.values()))
    representatives = [state.representative for state in results.grouping.states.values()]
    rows = []
    for strategy in strategies + [ALL] * (len(strategies) > 1):
        own = [number for number, row in samples.items() if strategy in (row["strategy"], ALL)]
        scores = np.array([[samples[n][f"{measure}_{side}"] for side in (1, 2)] for n in own])
        best = [own[place] for place in scores.argmax(axis=0)]
        near = np.where(scores.max(axis=1) > NEAR, scores.argmax(axis=1), 2)
        row = {"name": case.name, "strategy": strategy, "samples": len(own), **about}
        for side, (number, reference) in enumerate(zip(best, references, strict=True), 1):
            row[f"best_{side}"] = samples[number][f"{measure}_{side}"]
            row[f"best_sample_{side}"] = samples[number]["sample"]
            row[f"best_tm_align_{side}"] = round(tm_align(run.read_sample(number), reference), 4)
        row |= dict(
            zip(
                ("near_1", "near_2", "near_neither"),
                np.bincount(near, minlength=3).tolist(),
                strict=True,
            )
        )
        row["gain"] = round(row["best_2"] - between, 4)
        if len(own) == len(samples) and representatives:  # States belong to the whole run.
            row["states"] = len(representatives)
            for side in (1, 2):
                row[f"best_state_{side}"] = max(
                    samples[n][f"{measure}_{side}"] for n in representatives
                )
            row["state_gain"] = round(row["best_state_2"] - between, 4)
            if run.settings.engine not in ("modes", IMPORTED):
                row |= _embedding_columns(run.path, best, report, sampler)
        rows.append(row)
    return list(samples.values()), rows


def _embedding_columns(path: Path, numbers: list[int], report: Report, sampler: Executor) -> Row:
    events: list[Event] = []
    try:
        sampler(_compare_embeddings, (path, numbers), events.append)
    except FoldStatesError as error:
        report(notice(f"No embeddings for {path.name}: {error}"))
        return {}
    return {key: value for key, value in events[-1].items() if key != "type"}


def _compare_embeddings(argument: tuple[Path, list[int]], report: Report) -> None:
    """A sample follows from its seed, so the two are made again and no run need keep them."""
    from ..engines.network import NetworkEngine

    run = RunFolder(argument[0])
    wanted = [run.plan[number - 1] for number in argument[1]]
    engine = NetworkEngine(run.chain, run.read_msa(), run.as_computed, report, wanted)
    if (engine.setup.weights or {})["sha256"] != run.record["weights"]["sha256"]:
        raise FoldStatesError("The weights are no longer those that made the run.")
    (single, pair), (other_single, other_pair) = map(engine.embeddings, wanted)
    sizes = np.linalg.norm(single, axis=1) * np.linalg.norm(other_single, axis=1)
    report(
        {
            "type": "embeddings",
            "single_cosine": round(float(((single * other_single).sum(axis=1) / sizes).mean()), 5),
            "pair_difference": round(float(np.abs(pair - other_pair).mean()), 5),
        }
    )
