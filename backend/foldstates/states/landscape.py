"""Principal components of an ensemble, from Cα distances, so that no superposition sways them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial.distance import pdist

from ..structures.chain import Chain
from ..structures.editing import laid_on
from .differences import confidence

_MOST_RESIDUES, _MOST_SAMPLES_FITTED = 64, 300


class Projection(NamedTuple):
    """Places are in Å of root-mean-square change in distance."""

    samples: dict[int, list[float]]
    crystals: list[list[float] | None]
    shares: list[float]  # of the variance


class PrincipalComponents:
    def __init__(
        self, crystals: Sequence[Chain], region: Bool[np.ndarray, " all"] | None = None
    ) -> None:
        self._crystals, self._region = crystals, region
        self._residues: Int[np.ndarray, " residues"] = np.zeros(0, int)
        self._distances: dict[int, Float[np.ndarray, " pairs"]] = {}
        self._crystal_distances: list[Float[np.ndarray, " pairs"]] = []
        self._confidence: list[Float[np.ndarray, " residues"]] = []
        self._axes: Float[np.ndarray, "2 pairs"] | None = None

    def add(self, number: int, sample: Chain) -> None:
        if not self._distances:
            resolved = np.flatnonzero(sample.resolved if self._region is None else self._region)
            self._residues = resolved[:: -(-len(resolved) // _MOST_RESIDUES)]
            self._crystal_distances = [
                pdist(laid_on(other, sample).alpha_carbons[self._residues])
                for other in self._crystals
            ]
        self._distances[number] = pdist(sample.alpha_carbons[self._residues]).astype(np.float32)
        self._confidence.append(confidence(sample)[self._residues])

    def forget_signs(self) -> None:
        """The next projection depends on the samples alone, not on the ones before it."""
        self._axes = None

    def project(self) -> Projection | None:
        """None until there are three samples, which a plane needs."""
        if len(self._distances) < 3 or len(self._residues) < 3:
            return None
        # Floppy tails would otherwise take both axes.
        trust = np.quantile(self._confidence, 0.9, axis=0)
        weights = np.outer(trust, trust)[np.triu_indices(len(trust), 1)]
        scale = np.sqrt(weights / (weights.sum() + 1e-12))
        distances = np.array(list(self._distances.values()))
        known = np.isfinite(distances)  # Models made elsewhere may lack residues.
        mean = np.where(known, distances, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        centred = np.where(known, distances - mean, 0) * scale
        fitted = centred[:: -(-len(centred) // _MOST_SAMPLES_FITTED)]
        variances, mixtures = np.linalg.eigh(fitted @ fitted.T)
        axes = mixtures[:, :-3:-1].T @ fitted
        axes /= np.linalg.norm(axes, axis=1, keepdims=True) + 1e-12
        # Signs are arbitrary. Keeping the last ones stops a live plot from flipping.
        leaning = (axes if self._axes is None else axes * self._axes).sum(axis=1)
        self._axes = axes = axes * np.where(leaning < 0, -1, 1)[:, None]

        def place(crystal: Float[np.ndarray, " pairs"]) -> list[float] | None:
            known = np.isfinite(crystal)
            if known.mean() < 0.25:
                return None
            offsets = ((crystal - mean) * scale)[known]
            return np.linalg.lstsq(axes.T[known], offsets)[0].round(3).tolist()

        return Projection(
            dict(zip(self._distances, (centred @ axes.T).round(3).tolist(), strict=True)),
            [place(crystal) for crystal in self._crystal_distances],
            (variances[:-3:-1] / (variances.sum() + 1e-12)).round(3).tolist(),
        )
