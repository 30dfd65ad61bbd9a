"""Reading the chains and settings in a client's request."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from foldstates_client.limits import MOST_FRAMES
from foldstates_client.model import Model
from foldstates_client.protocol import Message
from foldstates_client.settings import Settings

from ..errors import FoldStatesError
from ..msa.reading import typed_sequence
from ..structures.chain import Chain
from ..structures.editing import with_sequence
from ..structures.models import chain_from_model, selected_span


@contextmanager
def reading_request() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise FoldStatesError(f"The request is malformed: {error!r}") from error


def model_in(fields: Message) -> Model:
    """Whatever is wrong with a model is found here, and not deep in a run."""
    with reading_request():
        model = Model.from_message(fields)
        names, numbers, insertions = zip(*model.residues, strict=True)
        texts = (model.name, model.chain_id, *names, *insertions, *model.atom_names)
        "".join((*texts, *(model.deposited or ()))).encode()
        labels = "".join((model.chain_id, *insertions))
        atoms, owners = len(model.atom_names), model.atom_residues
        if not (
            all(
                number is None or (type(number) is int and abs(number) < 10**9)
                for number in numbers
            )
            and all(len(code) <= 1 and code.isascii() and not code.isspace() for code in insertions)
            and labels.isprintable()
            and model.coordinates.shape[1:] == (atoms, 3)
            and 0 < len(model.coordinates) <= MOST_FRAMES
            and owners.shape == (atoms,)
            and np.isin(owners, np.arange(len(names))).all()
        ):
            raise ValueError("a model's parts do not fit together")
        return model


def chain_in(fields: Message) -> Chain:
    with reading_request():
        return chain_from_model(model_in(fields))


def subject_of(request: Message) -> tuple[Chain, list[Chain], Settings]:
    """What a `submit` request wants sampled, against what, and how."""
    with reading_request():
        chain = selected_span(model_in(request["chain"]))
        if text := request.get("sequence"):
            # A FASTA record may be pasted whole.
            letters = "".join(re.sub(r"^\s*>.*", "", text).split())
            chain = with_sequence(chain, typed_sequence(letters.encode(), "The sequence"))
        references = [chain_in(fields) for fields in request.get("references", ())]
        return chain, references, Settings.parse(request.get("settings", {}))
