"""Reading the chains and settings in a client's request."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from foldstates_client.model import Model
from foldstates_client.protocol import Message
from foldstates_client.settings import Settings

from ..errors import FoldStatesError
from ..msa.a3m import typed_sequence
from ..structures.chain import Chain
from ..structures.editing import with_sequence
from ..structures.models import chain_from_model, selected_span


@contextmanager
def reading_request() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FoldStatesError(f"The request is malformed: {error!r}") from error


def chain_in(fields: Message) -> Chain:
    with reading_request():
        return chain_from_model(Model.from_message(fields))


def subject_of(request: Message) -> tuple[Chain, list[Chain], Settings]:
    """What a `submit` request wants sampled, against what, and how."""
    with reading_request():
        chain = selected_span(Model.from_message(request["chain"]))
        if text := request.get("sequence"):
            # A FASTA record may be pasted whole.
            letters = "".join(re.sub(r"^\s*>.*", "", text).split())
            chain = with_sequence(chain, typed_sequence(letters.encode(), "The sequence"))
        references = [chain_in(fields) for fields in request.get("references", ())]
        return chain, references, Settings.parse(request.get("settings", {}))
