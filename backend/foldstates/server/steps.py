"""Steps that turn a `submit` request into a run folder. They run in a worker."""

import re
import tempfile
import time
from pathlib import Path

from foldstates_client.protocol import Message

from ..events import Report
from ..files import text_content
from ..msa.a3m import parse_a3m
from ..places import runs_folder
from ..runs.job import make_job, sequence_to_search
from ..runs.pipeline import start_run
from .requests import reading_request, subject_of


def plan_requested_search(request: Message, report: Report) -> None:
    chain, references, settings = subject_of(request)
    if sequence := sequence_to_search(chain, references, settings):
        report({"sequence": sequence, "url": settings.msa_server})


def start_requested_run(request: Message, report: Report) -> None:
    chain, references, settings = subject_of(request)
    with reading_request():
        msa = None
        if file := request.get("msa"):
            msa = parse_a3m(text_content(file["content"], file["name"]), file["name"])
        label = re.sub(r"\W", "_", chain.name, flags=re.ASCII)[:40]
    job = make_job(chain, msa, references, settings)
    runs_folder().mkdir(parents=True, exist_ok=True)
    path = tempfile.mkdtemp(prefix=f"{time.strftime('%Y-%m-%d_%H%M')}_{label}_", dir=runs_folder())
    start_run(job, Path(path), report)
    report({"type": "folder", "path": path})
