"""Predicted distributions of Cβ distances: their file, and the potential that they define."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from scipy.ndimage import gaussian_filter1d

from foldstates_client.limits import FEWEST_RESIDUES, MOST_RESIDUES_FOLDED

from ..errors import FoldStatesError
from ..structures.residues import CA, CB
from .skeleton import Skeleton
from .springs import Energy, pair_energy

_MOST_BINS = 256
_SURELY_FAR = 0.98
_OPEN_BIN_WIDTH = 4.0  # Å over which the last bin's probability is taken to be spread.
_FLOOR, _BLUR, _PULL = 0.02, 3.0, 0.3


@dataclass(frozen=True)
class Distogram:
    """Bin k lies between edges k − 1 and k. The first and the last are open-ended."""

    sequence: str
    probabilities: Float[np.ndarray, "residues residues bins"]
    edges: Float[np.ndarray, " edges"]

    @property
    def centres(self) -> Float[np.ndarray, " bins"]:
        edges = np.pad(self.edges, 1, mode="reflect", reflect_type="odd")
        return (edges[1:] + edges[:-1]) / 2

    def to_npz(self) -> bytes:
        halved = self.probabilities.astype(np.float16)
        np.savez(
            file := io.BytesIO(), sequence=self.sequence, probabilities=halved, edges=self.edges
        )
        return file.getvalue()

    def potential(self, skeleton: Skeleton, weight: float = 1.0) -> Energy:
        """The sum over pairs of a cubic spline of −log p (Senior et al., Nature 577, 706, 2020)."""
        atoms = representative_atoms(skeleton)
        near = np.triu(self.probabilities[..., -1] < _SURELY_FAR, 2) & np.outer(*[atoms >= 0] * 2)
        chances, centres = self.probabilities[near].astype(np.float32), self.centres
        widths = np.append(np.gradient(centres)[:-1], _OPEN_BIN_WIDTH).astype(np.float32)
        pulls = _PULL * np.square(1 - chances[:, -1])
        # A broad, faint copy of each distribution leaves a slope where its own is flat.
        density = chances / widths
        density += _FLOOR * gaussian_filter1d(density, _BLUR / np.median(widths), mode="nearest")
        knots = np.pad(-weight * np.log(density + 1e-5), ((0, 0), (2, 3)), mode="edge")
        starts, places = knots.shape[1] * np.arange(len(knots)), np.arange(-1, len(centres) + 1)
        grid = np.pad(centres, 1, mode="reflect", reflect_type="odd")
        knots, spacing = knots.ravel(), np.diff(grid)

        def law(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            place = np.interp(distances, grid, places) + 1
            whole = np.minimum(place.astype(int), len(spacing) - 1)
            t, (a, b, c, d) = place - whole, (knots[starts + whole + n] for n in range(4))
            linear, square, cube = (c - a) / 2, (a + c) / 2 - b, (d - a) / 6 + (b - c) / 2
            beyond = np.maximum(distances - grid[-1], 0)
            far = np.sqrt(1 + beyond**2)
            energies = (a + 4 * b + c) / 6 + t * (linear + t * (square + t * cube))
            slopes = (linear + t * (2 * square + 3 * t * cube)) / spacing[whole]
            return energies + weight * pulls * (far - 1), slopes + weight * pulls * beyond / far

        return pair_energy(atoms[np.argwhere(near)], len(skeleton.slots), law)


def representative_atoms(skeleton: Skeleton) -> Int[np.ndarray, " residues"]:
    """Cβ, or Cα where there is none."""
    return np.where(skeleton.index[:, CB] >= 0, skeleton.index[:, CB], skeleton.index[:, CA])


def read_distogram(path: Path) -> Distogram:
    def refused(reason: str) -> FoldStatesError:
        return FoldStatesError(f"{path} is not a usable distogram: {reason}.")

    if not path.is_file():
        raise FoldStatesError(f"There is no file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if (
                sum(member.file_size for member in archive.infolist())
                > 8 * 65 * MOST_RESIDUES_FOLDED**2
            ):
                raise refused(f"it is larger than one of {MOST_RESIDUES_FOLDED:,} residues")
        with np.load(path, allow_pickle=False) as arrays:
            if missing := sorted({"sequence", "probabilities", "edges"} - set(arrays)):
                raise refused(f"it lacks {', '.join(missing)}")
            sequence = "".join("".join(np.ravel(arrays["sequence"]).astype(str)).split()).upper()
            chances, edges = (
                arrays["probabilities"].astype(np.float32),
                arrays["edges"].astype(float),
            )
    except (zipfile.BadZipFile, zlib.error, ValueError, TypeError, EOFError) as error:
        raise refused(f"it is no NumPy .npz file of plain arrays ({error})") from error

    if not (sequence.isalpha() and FEWEST_RESIDUES <= len(sequence) <= MOST_RESIDUES_FOLDED):
        raise refused(f"its sequence must be {FEWEST_RESIDUES} to {MOST_RESIDUES_FOLDED:,} letters")
    if (
        edges.ndim != 1
        or not 3 <= len(edges) < _MOST_BINS
        or not (np.diff([0, *edges, 1e3]) > 0).all()
    ):
        raise refused(f"edges must be 3 to {_MOST_BINS - 1} rising distances in Å")
    if chances.shape != (expected := (len(sequence), len(sequence), len(edges) + 1)):
        raise refused(f"probabilities has shape {chances.shape}, where {expected} is needed")
    if not (np.isfinite(chances).all() and (chances >= 0).all()):
        raise refused("probabilities has values that are negative or not finite. Are they logits?")
    chances = chances + chances.swapaxes(0, 1)  # Either triangle alone will do.
    chances[chances.sum(axis=-1) == 0, -1] = 1
    return Distogram(sequence, chances / chances.sum(axis=-1, keepdims=True), edges)
