"""The requests that need no sampling. They have a worker of their own, and wait for no run."""

import numpy as np

from foldstates_client.limits import MOST_FRAMES
from foldstates_client.protocol import Message
from foldstates_client.settings import whole_number

from ..events import Report
from ..runs.results import model_entry
from ..structures.chain import Chain
from ..structures.models import frames_from_model, selected_span
from ..structures.pairing import pair_sequences
from ..structures.residues import RESIDUE_NAMES
from ..structures.superposition import displacements, fit_frames
from ..torsion.morph import morph
from ..worker import Step
from . import run_questions
from .requests import chain_in, model_in, reading_request

# Tags, trimming and a few mutations aside, it is the same protein.
_SAME_PROTEIN_IDENTITY, _SAME_PROTEIN_OVERLAP = 0.9, 0.5


def _named_sequence(letters: str) -> Chain:
    return Chain.from_sequence("A sequence", str.upper(letters) or "X")


def _inspect(request: Message, report: Report) -> None:
    with reading_request():
        model = model_in(request["chain"]) if "chain" in request else None
        chain = selected_span(model) if model else _named_sequence(request["sequence"])
        others = [_named_sequence(letters) for letters in request.get("candidates", ())]

    def is_same_protein(other: Chain) -> bool:
        paired, _, identical = pair_sequences(*sorted((chain, other), key=len))
        overlap = max(_SAME_PROTEIN_OVERLAP * min(len(chain), len(other)), 8)
        return len(paired) >= overlap and identical >= _SAME_PROTEIN_IDENTITY * len(paired)

    modified = {
        residue.label: residue.name
        for residue in (model.residues if model else ())
        if residue.name not in RESIDUE_NAMES[:-1]
    }
    report(
        {
            "type": "chain",
            "sequence": chain.sequence,
            "labels": chain.labels,
            "unresolved": np.flatnonzero(~chain.resolved).tolist(),
            "modified": [(i, modified[at]) for i, at in enumerate(chain.labels) if at in modified],
            "gaps": np.flatnonzero(chain.breaks).tolist(),
            "same_protein": [index for index, other in enumerate(others) if is_same_protein(other)],
        }
    )


def _morph(request: Message, report: Report) -> None:
    with reading_request():
        start, end, text = chain_in(request["start"]), chain_in(request["end"]), request["frames"]
    count = whole_number("frames", text, 2, MOST_FRAMES)
    with reading_request():
        placed = fit_frames([end], start, request.get("region"))[0].moved(end)
    frames = morph([start, placed], count - 1)
    stops = [(1, start.name), (len(frames), end.name)]
    report({"type": "morph", "stops": stops, **model_entry(frames, frames[0])})


def _superpose(request: Message, report: Report) -> None:
    with reading_request():
        onto = chain_in(request["onto"])
        for entry in request["models"]:
            frames = frames_from_model(model_in(entry["model"]))
            fits = fit_frames(frames, onto, request.get("region"), entry.get("stops", [1]))
            placed = [fit.moved(frame) for fit, frame in zip(fits, frames, strict=True)]
            report(
                {
                    "type": "placement",
                    "key": entry["key"],
                    "transforms": [np.column_stack(fit).tolist() for fit in fits],
                    "displacement": displacements(placed, onto),
                }
            )


QUESTIONS: dict[str, Step] = {
    "inspect": _inspect,
    "morph": _morph,
    "open": run_questions.open_run,
    "compare": run_questions.compare,
    "models": run_questions.models,
    "cluster": run_questions.cluster,
    "recluster": run_questions.recluster,
    "motion": run_questions.motion,
    "distance": run_questions.distance,
    "report": run_questions.report_page,
    "superpose": _superpose,
}
