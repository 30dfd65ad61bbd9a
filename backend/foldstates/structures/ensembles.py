"""Reading many models of one protein: from files, folders and archives, whoever made them."""

import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import gemmi
import numpy as np
from jaxtyping import Int

from foldstates_client.limits import MOST_SAMPLES, check_file_size
from foldstates_client.model_files import ARCHIVES, model_files, wanted_models

from ..errors import FoldStatesError
from ..files import file_content, text_content
from .chain import Chain
from .confidence import Column, plddts, stated_origin
from .models import FURTHEST
from .pairing import pair_resolved
from .reading import (
    chains_in,
    choose_chain,
    is_mmcif,
    parse_structure,
    short_name,
    split_chain_argument,
)

_MOST_REASONS_LISTED = 3


class ModelFile(NamedTuple):
    name: str
    content: bytes
    chain_id: str | None
    asked_for: bool  # By name, and not merely found in a folder or archive.


class Ensemble(NamedTuple):
    models: list[Chain]  # Each is named for its source.
    subject: Chain  # The first model of the commonest sequence.
    notes: list[str]


def files_at(arguments: Iterable[str | Path]) -> Iterator[ModelFile]:
    for argument in arguments:
        path, chain_id = split_chain_argument(argument)
        for file in model_files(path):
            yield ModelFile(str(file), file.read_bytes(), chain_id, asked_for=file == path)


def read_model(argument: str | Path) -> Chain:
    """As `read_chain`, but with its pLDDT if it has one."""
    path, chain_id = split_chain_argument(argument)
    file = ModelFile(str(path), file_content(path), chain_id, asked_for=True)
    chain, column = next(_Reader().models(file, room=1))
    name = short_name(path) + f":{chain_id}" * (chain_id is not None)
    return replace(chain, name=name, plddt=plddts([chain], [column])[0])


def read_ensemble(files: Iterable[ModelFile]) -> Ensemble:
    reader, left_out = _Reader(), []
    chains: list[Chain] = []
    columns: list[Column] = []
    for file in (member for given in files for member in _unpacked(given)):
        try:
            models = list(reader.models(file, room=MOST_SAMPLES - len(chains) + 1))
        except FoldStatesError as error:
            if file.asked_for:
                raise
            left_out.append(str(error))
            continue
        chains += [chain for chain, _ in models]
        columns += [column for _, column in models]
        if len(chains) > MOST_SAMPLES:
            raise FoldStatesError(f"There are over {MOST_SAMPLES:,} models, the most in one run.")
    if not chains:
        raise FoldStatesError(" ".join(["No model was found.", *left_out[:1]]))

    commonest = Counter(chain.sequence for chain in chains).most_common(1)[0][0]
    subject = next(chain for chain in chains if chain.sequence == commonest)
    kept = []
    for chain, plddt in zip(chains, plddts(chains, columns), strict=True):
        try:
            pair_resolved(subject, chain)
            kept.append(replace(chain, plddt=plddt))
        except FoldStatesError as error:
            left_out.append(str(error))
    return Ensemble(kept, subject, _notes(kept, left_out))


def _notes(models: Sequence[Chain], left_out: Sequence[str]) -> list[str]:
    notes = [f"Left out: {reason}" for reason in left_out[:_MOST_REASONS_LISTED]]
    if len(left_out) > _MOST_REASONS_LISTED:
        notes.append(f"Left out: {len(left_out) - _MOST_REASONS_LISTED} more.")
    if lacking := sum(model.plddt is None for model in models):
        notes.append(
            f"In {lacking} of {len(models)} models the B-factors are not pLDDT, so all of their "
            "residues count alike."
        )
    return notes


def _unpacked(file: ModelFile) -> Iterator[ModelFile]:
    """An archive's models, read in memory. Any other file is itself."""
    if not file.name.lower().endswith(ARCHIVES):
        yield file
        return

    def member(name: str, size: int, read: Callable[[], bytes]) -> ModelFile:
        check_file_size(size, f"{file.name}/{name}")
        return ModelFile(f"{file.name}/{name}", read(), file.chain_id, asked_for=False)

    try:
        if file.name.lower().endswith(".zip"):
            with zipfile.ZipFile(BytesIO(file.content)) as zipped:
                for name in wanted_models(zipped.namelist()):
                    yield member(name, zipped.getinfo(name).file_size, partial(zipped.read, name))
        else:
            with tarfile.open(fileobj=BytesIO(file.content)) as tarred:
                entries = {entry.name: entry for entry in tarred if entry.isfile()}
                wanted = set(wanted_models(entries))
                # In the archive's own order, since going back means unpacking from the start.
                for name, entry in entries.items():
                    if name in wanted and (stream := tarred.extractfile(entry)):
                        yield member(name, entry.size, stream.read)
    except (
        zipfile.BadZipFile,
        tarfile.TarError,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
    ) as error:
        raise FoldStatesError(f"{file.name} cannot be unpacked: {error}") from error


class _Reader:
    """Most models list the same atoms as the one before, and then only their numbers are read."""

    def __init__(self) -> None:
        self._layout: tuple[object, Chain, Int[np.ndarray, "residues 37"]] | None = None

    def models(self, file: ModelFile, room: int) -> Iterator[tuple[Chain, Column]]:
        path, text = Path(file.name), text_content(file.content, file.name)
        mmcif = is_mmcif(text)
        # Splitting PDB text here also copes with files that were simply joined end to end.
        pieces = [text] if mmcif else text.split(b"\nEND")
        pieces = [piece for piece in pieces if b"ATOM  " in piece] or [text]
        header = text if mmcif else pieces[0].partition(b"\nATOM  ")[0]
        origin = stated_origin(header)
        for place, piece in enumerate(pieces[:room]):
            structure = parse_structure(piece.partition(b"\n")[2] if place else piece, path)
            flat = gemmi.FlatStructure(structure)
            for index, model in enumerate(structure):
                rows = np.flatnonzero(flat.model_num == model.num)
                chain, atoms = self._chain(structure, model, flat, rows, header, file)
                number = place + index + 1
                name = file.name + f"#{number}" * (len(pieces) * len(structure) > 1)
                values = np.where(atoms >= 0, flat.b_iso[rows][atoms], np.nan)
                yield replace(chain, name=name), Column(origin, values)

    def _chain(
        self,
        structure: gemmi.Structure,
        model: gemmi.Model,
        flat: gemmi.FlatStructure,
        rows: Int[np.ndarray, " atoms"],
        header: bytes,
        file: ModelFile,
    ) -> tuple[Chain, Int[np.ndarray, "residues 37"]]:
        """The chain, and the place of each of its atoms among `rows`, or -1."""
        names: tuple[Any, ...] = (
            flat.atom_names,
            flat.residue_names,
            flat.chain_ids,
            flat.resnums,
            flat.icodes,
        )
        key, points = (file.chain_id, *(column[rows].tobytes() for column in names)), flat.pos[rows]
        is_ordinary = bool((np.abs(points) < FURTHEST).all())
        if self._layout and self._layout[0] == key and is_ordinary:
            _, chain, atoms = self._layout
            positions = np.where(atoms[..., None] >= 0, points[atoms], np.nan)
            return replace(chain, positions=positions), atoms
        path = Path(file.name)
        chain = choose_chain(chains_in(structure, model, header, path), path, file.chain_id)
        place_of = {tuple(point): place for place, point in enumerate(points.tolist())}
        atoms = np.full(chain.present.shape, -1)
        atoms[chain.present] = [place_of[tuple(p)] for p in chain.positions[chain.present].tolist()]
        self._layout = (key, chain, atoms) if is_ordinary and len(place_of) == len(points) else None
        return chain, atoms
