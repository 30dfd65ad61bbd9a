"""States from samples that already exist: models made elsewhere, or an earlier run's."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from foldstates_client.settings import GROUPING_OPTIONS, IMPORTED, Settings

from ..errors import FoldStatesError
from ..events import Report
from ..files import replacing
from ..structures.chain import Chain
from ..structures.ensembles import Ensemble
from ..structures.region import residues_in
from .analysis import Analysis
from .folder import RunFolder
from .job import Job, check_job
from .pipeline import start_run
from .results import Results
from .review import check_references, require_samples


def grouping_settings(options: Mapping[str, object]) -> Settings:
    for name in options.keys() - set(GROUPING_OPTIONS):
        raise FoldStatesError(f"There is no option {name!r}. Try {', '.join(GROUPING_OPTIONS)}.")
    return Settings.parse(options)


def import_job(ensemble: Ensemble, references: Sequence[Chain], settings: Settings) -> Job:
    models, subject, notes = ensemble
    name = Path(subject.name.partition("#")[0]).parent.name.partition(".")[0] or "models"
    chain = replace(Chain.from_sequence(name, subject.sequence), residue_ids=subject.residue_ids)
    settings = replace(settings, engine=IMPORTED, samples=len(models))
    check_job(chain, references, settings)
    return Job(chain, None, references, settings, notes, models)


def import_models(job: Job, path: Path, report: Report) -> None:
    start_run(job, path, report)
    run = RunFolder(path)
    report(run.record_event())
    analysis = Analysis(run)
    for number, model in enumerate(job.models, 1):
        run.write_sample(number, model, durable=False)  # The originals are still there.
        analysis.take(number, model, streaming=False)
    analysis.conclude(report)


def copy_run(source: RunFolder, path: Path) -> RunFolder:
    if path.is_relative_to(source.path) or (path.exists() and any(path.iterdir())):
        raise FoldStatesError(f"{path} is in use. Choose a new folder, or the run's own.")
    with replacing(path) as scratch:
        shutil.copytree(source.path, scratch)
    return RunFolder(path)


def check_regrouping(run: RunFolder, references: Sequence[Chain], settings: Settings) -> None:
    require_samples(Results.read(run))
    check_references(run, references)
    if settings.region:
        residues_in(run.chain, settings.region)


def regroup(
    run: RunFolder, references: Sequence[Chain], settings: Settings, report: Report
) -> None:
    """Find a run's states again. Those that remain keep their numbers."""
    check_regrouping(run, references, settings)
    earlier = Results.read(run)
    run.record["settings"] |= {name: getattr(settings, name) for name in GROUPING_OPTIONS}
    run = run.with_references(references)
    report(run.record_event())
    analysis = Analysis(run, earlier)
    for number in run.finished_samples():
        analysis.take(number, run.read_sample(number), streaming=False)
    analysis.conclude(report)
