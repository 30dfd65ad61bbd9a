"""The `modes` engine: bends the given structure along its softest elastic modes."""

from collections.abc import Generator, Sequence

import numpy as np
from jaxtyping import Float

from ..structures.chain import Chain
from ..torsion.restraints import Restraints
from ..torsion.screws import Screws, local_turns
from ..torsion.skeleton import Skeleton
from ..torsion.steering import steer
from .elastic_network import collectivity, softest_modes
from .engine import Advance, Setup
from .plan import PlannedSample

_MODES = 12
# Samples gather round a few distinct motions: the three main modes, and the first two together.
_HEADINGS = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, -1, 0))
_SCATTER = 0.2
# A path ends at the first of these limits, and a sample goes at least this share of the way.
_LARGEST_RMSD, _LARGEST_SHARE_OF_RADIUS, _LARGEST_TURN = 7.0, 0.35, np.radians(75)
_LEAST_REACH = 0.5
_LONGEST_STEP, _SHORTEST_STEP = 1.5, 0.3
# The walk ends before a bridge stretches, or atoms overlap, by more than the chain can bear.
_MOST_STRAIN_ENERGY = 8.0


class ModesEngine:
    setup = Setup(device="CPU", precision="float64", weights=None)

    def __init__(self, chain: Chain) -> None:
        self._skeleton = Skeleton(chain)
        self._restraints = Restraints(self._skeleton, chain)
        self._atoms = self._skeleton.atoms_of(chain)
        self._rest = self._skeleton.measure(self._atoms)
        self._points = self._atoms[self._skeleton.alpha_carbons]
        stiffness, modes = softest_modes(self._points, _MODES)
        # The softest modes often just wave a tail. Favour those that move much of the chain.
        weights = collectivity(modes) ** 2 / np.sqrt(stiffness)
        order = np.argsort(-weights)
        self._weights, self._modes = weights[order] / weights.max(), modes[order]
        self._mode_turns = local_turns(self._points, self._modes)

    def estimated_seconds(self, planned: PlannedSample) -> float:
        return 0.03 + (len(self._points) / 800) ** 2

    def samples(self, wanted: Sequence[PlannedSample]) -> Generator[Advance, None, None]:
        return (Advance(planned, 1.0, self.sample(planned)) for planned in wanted)

    def sample(self, planned: PlannedSample) -> Chain:
        path, distance = self._path(*self._direction(planned))
        atoms, turns = self._atoms, np.zeros(len(self._skeleton.free_places))
        reached, step = 0.0, _LONGEST_STEP
        while reached < distance and step >= _SHORTEST_STEP:
            target = min(distance, reached + step)
            pose = steer(self._skeleton, self._rest, turns, path.at(target), self._restraints)
            if pose.strains.energies.max(initial=0) > _MOST_STRAIN_ENERGY:
                step /= 2
            else:
                atoms, turns, reached = pose.atoms, pose.turns, target
        return self._skeleton.chain_of(atoms)

    def _direction(self, planned: PlannedSample) -> tuple[Float[np.ndarray, " modes"], float]:
        """A unit mixture of modes, and how far to follow it. The headings take turns."""
        random = np.random.default_rng(planned.seed)
        mixture = _SCATTER * random.standard_normal(len(self._weights)) * self._weights
        heading, backwards = divmod((planned.number - 1) % (2 * len(_HEADINGS)), 2)
        mixture[:3] += np.array(_HEADINGS[heading]) * (-1) ** backwards
        return mixture / np.linalg.norm(mixture), random.uniform(_LEAST_REACH, 1)

    def _path(self, mixture: Float[np.ndarray, " modes"], reach: float) -> tuple[Screws, float]:
        """Screws that cover 1 Å of RMSD in unit time, and how long to follow them."""
        mixture = mixture * np.sqrt(len(self._points))
        velocities, turns = (np.tensordot(mixture, x, 1) for x in (self._modes, self._mode_turns))
        radius = np.sqrt(self._points.var(axis=0).sum())
        fastest_turn = np.quantile(np.linalg.norm(turns, axis=1), 0.95)
        end = min(_LARGEST_RMSD, _LARGEST_SHARE_OF_RADIUS * radius, _LARGEST_TURN / fastest_turn)
        return Screws(self._points, velocities, turns), float(reach * end)
