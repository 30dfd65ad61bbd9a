"""Functions on single structures."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import gemmi

from foldstates_client.limits import MOST_FRAMES, MOST_RESIDUES, check_length
from foldstates_client.settings import Settings, whole_number

from ..errors import FoldStatesError
from ..files import write_atomically
from ..states.comparison import Comparison, compare_chains
from ..structures.chain import Chain
from ..structures.ensembles import read_model
from ..structures.reading import read_chain
from ..structures.superposition import superposed
from ..structures.writing import to_mmcif
from ..torsion import folding
from ..torsion.distogram import read_distogram
from ..torsion.morph import morph as morph_through
from ..torsion.repair import Geometry
from ..torsion.repair import repair as repaired

_MOST_STARTS = 100


def compare(first: str | Path, second: str | Path, *, region: str | None = None) -> Comparison:
    """All about the change from one structure to another, as `foldstates compare` gives it."""
    region = Settings.parse({"region": region}).region
    return compare_chains([read_model(first)], [read_model(second)], region)[0]


def morph(stops: Iterable[str | Path], out: str | Path, *, frames: int | str = 30) -> Path:
    """Write `frames` models from each structure to the next, counting both."""
    path, chains = _output(out, "morph"), [read_chain(stop) for stop in stops]
    if len(chains) < 2:
        raise FoldStatesError("A morph needs two structures.")
    per_leg = whole_number("frames", frames, 2, (MOST_FRAMES - 1) // (len(chains) - 1) + 1) - 1
    placed = [chains[0], *(superposed(chain, chains[0]) for chain in chains[1:])]
    listed = ", ".join(f"{one.name} at model {n * per_leg + 1}" for n, one in enumerate(chains))
    return _write(path, morph_through(placed, per_leg), made_by="foldstates morph", stops=listed)


def fold(
    distogram: str | Path, out: str | Path, *, starts: int | str = 4, seed: int | str = 0
) -> Path:
    """Write the structure that best agrees with a distogram."""
    path, tries = _output(out, "fold"), whole_number("starts", starts, 1, _MOST_STARTS)
    given = read_distogram(Path(distogram).expanduser())
    chain = folding.fold(given, starts=tries, seed=Settings.parse({"seed": seed}).seed)
    return _write(path, [chain], made_by="foldstates fold")


def repair(
    source: str | Path, out: str | Path, *, distogram: str | Path | None = None
) -> tuple[Geometry, Geometry, float]:
    """Write a model with sound bonds. Gives its geometry before and after, and how far it moved."""
    path, chain = _output(out, "repair"), read_model(source)
    check_length(len(chain), chain.name, 3, MOST_RESIDUES)
    guide = None if distogram is None else read_distogram(Path(distogram).expanduser())
    if guide and guide.sequence != chain.sequence:
        raise FoldStatesError(f"{distogram} is for another sequence than {chain.name}'s.")
    result = repaired(chain, guide)
    _write(path, [result.chain], made_by="foldstates repair")
    return result.before, result.after, result.shift


def _output(out: str | Path, command: str) -> Path:
    """Only an earlier result of the same command may be replaced."""
    path = Path(out).expanduser().absolute()
    if path.suffix.lower() not in (".cif", ".pdb"):
        raise FoldStatesError(f"The output's name must end in .cif or .pdb, unlike {path.name}.")
    if path.exists():
        with path.open("rb") as file:
            if f"foldstates {command}".encode() not in file.read(2000):
                raise FoldStatesError(f"{path} already exists. Choose a new name.")
    return path


def _write(path: Path, frames: Sequence[Chain], **provenance: str) -> Path:
    content = to_mmcif(frames, provenance)
    if path.suffix.lower() == ".pdb":
        try:
            text = gemmi.read_structure_string(content).make_pdb_string()
        except RuntimeError as error:
            raise FoldStatesError(f"This does not fit a PDB file ({error}). Use .cif.") from error
        content = f"REMARK 999 made by {provenance['made_by']}\n{text}".encode()
    write_atomically(path, content)
    return path
