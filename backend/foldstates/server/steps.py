"""Steps that turn a `submit` request into a run folder. They run in a worker."""

import re
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from foldstates_client.protocol import Message

from ..errors import FoldStatesError
from ..events import Report
from ..files import text_content
from ..msa.reading import parse_msa
from ..places import runs_folder
from ..runs.folder import RunFolder
from ..runs.job import Job, make_job, sequence_to_search
from ..runs.pipeline import sole_use, start_run
from .requests import reading_request, subject_of


def plan_requested_search(request: Message, report: Report) -> None:
    chain, references, settings = subject_of(request)
    if sequence := sequence_to_search(chain, references, settings):
        report({"sequence": sequence, "settings": settings})


def start_requested_run(request: Message, report: Report) -> None:
    chain, references, settings = subject_of(request)
    with reading_request():
        msa = None
        if file := request.get("msa"):
            msa = parse_msa(text_content(file["content"], file["name"]), file["name"])
    job = make_job(chain, msa, references, settings)
    path = _unfinished_run(job) or new_folder(chain.name, f"_{job.digest}")
    with sole_use(path):
        start_run(job, path, report)
    report({"type": "folder", "path": str(path)})


def _unfinished_run(job: Job) -> Path | None:
    """So that in a viewer, too, the same command takes up a run where it stopped."""
    for path in sorted(runs_folder().glob(f"*_{job.digest}*"), reverse=True):
        with suppress(FoldStatesError), sole_use(path):
            run = RunFolder(path)
            made = len(run.finished_samples())
            if made and (made < len(run.plan) or not (path / "report.html").exists()):
                return path
    return None


def new_folder(name: str, ending: str = "") -> Path:
    label = re.sub(r"\W", "_", name, flags=re.ASCII)[:40] + ending
    runs_folder().mkdir(parents=True, exist_ok=True)
    stem = f"{time.strftime('%Y-%m-%d_%H%M')}_{label}"
    for number in count(1):
        path = runs_folder() / (stem if number == 1 else f"{stem}_{number}")
        with suppress(FileExistsError):
            path.mkdir(mode=0o700)
            break
    return path
