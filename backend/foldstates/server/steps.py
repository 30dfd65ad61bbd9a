"""Steps that turn a client's request into the pipeline's terms. They run in a worker."""

import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foldstates_client.model import Model
from foldstates_client.protocol import Message
from foldstates_client.settings import Settings

from ..errors import FoldStatesError
from ..events import Report
from ..files import text_content
from ..msa.a3m import parse_a3m
from ..places import runs_folder
from ..runs.job import make_job, sequence_to_search
from ..runs.pipeline import start_run
from ..structures.chain import Chain
from ..structures.models import chain_from_model, model_from_frames
from ..structures.superposition import superposed
from ..torsion.morph import morph

_MOST_FRAMES = 500


@contextmanager
def _reading_request() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FoldStatesError(f"The request is malformed: {error!r}") from error


def _subject(request: Message) -> tuple[Chain, list[Chain], Settings]:
    with _reading_request():
        chain, *references = (
            chain_from_model(Model.from_message(fields))
            for fields in (request["chain"], *request.get("references", ()))
        )
        return chain, references, Settings.parse(request.get("settings", {}))


def plan_requested_search(request: Message, report: Report) -> None:
    chain, references, settings = _subject(request)
    if sequence := sequence_to_search(chain, references, settings):
        report({"sequence": sequence, "url": settings.msa_server})


def start_requested_run(request: Message, report: Report) -> None:
    chain, references, settings = _subject(request)
    with _reading_request():
        msa = None
        if file := request.get("msa"):
            msa = parse_a3m(text_content(file["content"], file["name"]), file["name"])
        label = re.sub(r"\W", "_", chain.name, flags=re.ASCII)[:40]
    job = make_job(chain, msa, references, settings)
    runs_folder().mkdir(parents=True, exist_ok=True)
    path = tempfile.mkdtemp(prefix=f"{time.strftime('%Y-%m-%d_%H%M')}_{label}_", dir=runs_folder())
    start_run(job, Path(path), report)
    report({"type": "folder", "path": path})


def make_requested_morph(request: Message, report: Report) -> None:
    with _reading_request():
        start, end = (chain_from_model(Model.from_message(request[k])) for k in ("start", "end"))
        text = str(request["frames"]).strip()
    if not (text.isdecimal() and 2 <= int(text) <= _MOST_FRAMES):
        raise FoldStatesError(f"frames must be a whole number from 2 to {_MOST_FRAMES}.")
    frames = morph([start, superposed(end, start)], int(text) - 1)
    stops = [(1, start.name), (len(frames), end.name)]
    report({"type": "morph", "model": model_from_frames(frames).to_message(), "stops": stops})
