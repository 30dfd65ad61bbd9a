"""Requests about a stored run, and about models that are to become one."""

from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from foldstates_client.protocol import Message

from ..errors import FoldStatesError
from ..events import Report
from ..runs import review
from ..runs.folder import RunFolder
from ..runs.importing import grouping_settings, import_job, import_models, regroup
from ..runs.pipeline import sole_use
from ..runs.report import report_files
from ..runs.results import Results, model_entry
from ..states.comparison import Comparison, compare_chains
from ..states.motion import axis_ends
from ..structures.chain import Chain
from ..structures.editing import laid_on
from ..structures.ensembles import ModelFile, read_ensemble
from ..structures.models import chain_from_model
from ..structures.pairing import pair_sequences
from ..structures.region import region_text
from ..structures.superposition import fit_frames
from .requests import chain_in, model_in, reading_request
from .steps import new_folder


def open_run(request: Message, report: Report) -> None:
    run = _run_in(request)
    report({"type": "folder", "path": str(run.path)})
    review.reopen(run, report)


def compare(request: Message, report: Report) -> None:
    with reading_request():
        references = [chain_in(fields) for fields in request["references"]]
    with sole_use(_run_in(request).path):
        review.add_references(_run_in(request), references, report)


def models(request: Message, report: Report) -> None:
    run = _run_in(request)
    with reading_request():
        onto = chain_in(request["onto"]) if request.get("onto") else run.anchor
        for entry in request["models"]:
            if "crystal" in entry:
                chain = run.crystals[run.crystal_names.index(entry["crystal"])]
            elif "state" in entry:
                chain = run.read_state(int(entry["state"]))
            else:
                chain = run.read_sample(int(entry["sample"]))
            placed = fit_frames([chain], onto, request.get("region"))[0].moved(chain)
            report({"type": "model", "key": entry["key"], **model_entry([placed], onto)})


def cluster(request: Message, report: Report) -> None:
    with reading_request():
        files = [
            ModelFile(
                str(file["name"]), bytes(memoryview(file["content"])), file.get("chain"), False
            )
            for file in request["files"]
        ]
        references = [chain_in(fields) for fields in request.get("references", ())]
        settings = grouping_settings(request.get("settings", {}))
    job = import_job(read_ensemble(files), references, settings)
    with sole_use(path := new_folder(job.chain.name)):
        report({"type": "folder", "path": str(path)})
        import_models(job, path, report)


def recluster(request: Message, report: Report) -> None:
    run = _run_in(request)
    with reading_request():
        settings = grouping_settings(request.get("settings", {}))
        if request.get("selected"):
            settings = replace(settings, region=region_text(run.chain, _picked(request, run)))
    with sole_use(run.path):
        regroup(_run_in(request), (), settings, report)


def motion(request: Message, report: Report) -> None:
    with reading_request():
        sides = [[chain_in(request[end])] for end in ("start", "end")]
        for side, state in zip(sides, request.get("states", (None, None)), strict=True):
            if state is not None:  # A viewer's model has no pLDDT, and the state has more members.
                leader, *others = _results_of(_run_in(request)).members(int(state))
                side[:] = replace(side[0], plddt=laid_on(leader, side[0]).plddt), *others
    comparison, found = compare_chains(sides[0], sides[1])
    start = sides[0][0]
    if request.get("run"):
        comparison = _with_pairs_numbered_like(_run_in(request).chain, start, comparison)
    report(
        {
            "type": "motion",
            "comparison": asdict(comparison),
            "domain_of": dict(zip(start.labels, (found.domain_of + 1).tolist(), strict=True)),
            "hinges": np.array(start.labels)[found.hinges].tolist(),
            "axes": [axis_ends(start, found, n).tolist() for n in range(1, len(found.domains))],
            **model_entry([start], start),
        }
    )


def distance(request: Message, report: Report) -> None:
    run = _run_in(request)
    with reading_request():
        labels = (
            request.get("residues") or np.array(run.chain.labels)[_picked(request, run)].tolist()
        )
    if not isinstance(labels, list) or len(labels) != 2:
        raise FoldStatesError("A distance needs exactly two residues of the run's chain.")
    samples, crystals = _results_of(run).distances(*map(str, labels))
    event = {"residues": labels, "samples": list(samples.items()), "crystals": crystals}
    report({"type": "distances", **event})


def report_page(request: Message, report: Report) -> None:
    """Made anew, so that a run from an earlier release or a cancelled one has it too."""
    results = _results_of(_run_in(request))
    results.relate_states()
    report({"type": "report", "content": report_files(results)["report.html"]})


def _with_pairs_numbered_like(subject: Chain, start: Chain, found: Comparison) -> Comparison:
    """A crystal may have its own numbering, and a pair is measured by the run's."""
    in_start, in_subject, _ = pair_sequences(start, subject)
    label_of = dict(
        zip(start.select(in_start).labels, subject.select(in_subject).labels, strict=True)
    )
    pairs = [
        replace(pair, residues=(label_of[pair.residues[0]], label_of[pair.residues[1]]))
        for pair in found.pairs
        if set(pair.residues) <= label_of.keys()
    ]
    return replace(found, pairs=pairs)


def _run_in(request: Message) -> RunFolder:
    with reading_request():
        return RunFolder(Path(request["run"]).expanduser())


def _picked(request: Message, run: RunFolder) -> np.ndarray:
    """Which of the run's residues are selected in a model, whatever its own numbering."""
    model = model_in(request["selected"])
    whole: Chain = chain_from_model(replace(model, selected=None))
    marks = np.isin(whole.labels, np.array(whole.labels)[chain_from_model(model).resolved])
    subject = Chain.from_sequence(run.chain.name, run.chain.sequence)
    return np.asarray(laid_on(replace(whole, plddt=marks.astype(float)), subject).plddt) > 0


def _results_of(run: RunFolder) -> Results:
    changed = [table.stat().st_mtime_ns for table in run.path.glob("s*.tsv")]
    return _cached_results(run.path, tuple(changed))


@lru_cache(maxsize=1)
def _cached_results(path: Path, _changed: tuple[int, ...]) -> Results:
    return review.measured_results(RunFolder(path))
