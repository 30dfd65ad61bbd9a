"""A run for each protein of a list. What is already there is kept, so a batch resumes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from foldstates_client.settings import Settings

from ..errors import FoldStatesError
from ..events import Report, notice
from ..files import write_atomically
from ..msa.reading import typed_sequence
from ..runs.folder import CLUTTER, RunFolder
from ..runs.importing import import_job, import_models
from ..runs.job import Job, job_for_chain, job_from_files
from ..runs.pipeline import complete_run, sole_use, start_run
from ..structures.chain import Chain
from ..structures.ensembles import files_at, read_ensemble
from ..structures.reading import read_chain
from ..worker import Executor
from .executors import Runner, attempt
from .proteins import Protein

_MARKER = "batch.json"


def claim_folder(folder: Path) -> None:
    """Tables and plots are written over, so the folder must be new or a batch's own."""
    if not (folder / _MARKER).exists():
        if folder.exists() and not all(any(map(e.match, CLUTTER)) for e in folder.iterdir()):
            raise FoldStatesError(f"{folder} already holds other files. Choose a new folder.")
        write_atomically(folder / _MARKER, b'{"format_version": 1}\n')


def run_all(
    proteins: Sequence[Protein], settings: Settings, folder: Path, runner: Runner, report: Report
) -> dict[str, Path | FoldStatesError]:
    """Each protein's run folder, or why it has none."""
    outcomes: dict[str, Path | FoldStatesError] = {}

    def conclude(name: str, outcome: Path | FoldStatesError) -> None:
        outcomes[name] = outcome
        text = "done" if isinstance(outcome, Path) else f"FAILED. {outcome}"
        report(notice(f"[{len(outcomes)}/{len(proteins)}] {name}: {text}"))

    def unfinished() -> Iterator[tuple[str, Path]]:
        # MSAs are found here, since a cluster's nodes seldom reach the internet.
        for protein in proteins:
            path = attempt(_prepared, protein, settings, folder / "runs" / protein.name, report)
            if isinstance(path, Path) and not (protein.run or _is_finished(path)):
                yield protein.name, path
            else:
                conclude(protein.name, path)

    for name, outcome in runner(_completed, unfinished()):
        conclude(name, outcome)
    return {protein.name: outcomes[protein.name] for protein in proteins}


def _is_finished(path: Path) -> bool:
    return (path / "report.html").exists() and not RunFolder(path).missing_samples()


def _prepared(protein: Protein, settings: Settings, path: Path, report: Report) -> Path:
    if protein.run and Path(protein.run, "run.json").is_file():
        return Path(protein.run)
    if protein.region:
        settings = replace(settings, region=Settings.parse({"region": protein.region}).region)
    with sole_use(path):
        earlier = RunFolder(path) if (path / "run.json").exists() else None
        if protein.run:
            references = [read_chain(file) for file in protein.references]
            grouping = Settings(region=settings.region, cutoff=settings.cutoff)
            job = import_job(read_ensemble(files_at([protein.run])), references, grouping)
            import_models(job, path, report)
        else:
            start_run(_job(protein, settings, report), path, report)
            if earlier and earlier.record != RunFolder(path).record:  # Its states are out of date.
                earlier.remove_summaries()
    return path


def _job(protein: Protein, settings: Settings, report: Report) -> Job:
    bends = settings.engine == "modes"
    msa, start = None if bends else protein.msa, next(iter(protein.references), None)
    if protein.input or (bends and start):
        return job_from_files(
            protein.input or str(start), msa, protein.references, settings, report
        )
    if protein.sequence:
        chain = Chain.from_sequence(
            protein.name, typed_sequence(protein.sequence.encode(), protein.name)
        )
        return job_for_chain(chain, msa, protein.references, settings, report)
    if protein.msa and Path(protein.msa).is_absolute():
        return job_from_files(protein.msa, None, protein.references, settings, report)
    if start is None:
        raise FoldStatesError("It has no structure, sequence or MSA file.")
    return job_from_files(start, msa, protein.references, settings, report)


def _completed(path: Path, report: Report, sampler: Executor) -> Path:
    with sole_use(path):
        complete_run(path, report, sampler=sampler)
    return path
