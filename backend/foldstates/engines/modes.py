"""The `modes` engine: bends the given structure along its softest elastic modes."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from foldstates_client.model import LONGEST_CA_STEP

from ..structures.chain import Chain
from ..structures.editing import main_chain
from ..structures.tm_score import distance_scale
from ..torsion.joints import Joints
from ..torsion.restraints import Restraints
from ..torsion.screws import Screws, local_turns
from ..torsion.skeleton import Skeleton
from ..torsion.springs import one_thread
from ..torsion.steering import Pose, Steering
from .elastic_network import collectivity, softest_modes
from .engine import Advance, Setup
from .plan import PlannedSample

_MODES, _SOFTNESS_POWER = 12, 0.9
# So many samples are chosen from so many candidates, which cost little as mere Cα paths.
_SAMPLES_PER_POOL, _CANDIDATES = 104, 600
# A path ends at the first of these limits, and a sample goes at least this share of the way.
_LARGEST_RMSD, _LARGEST_SHARE_OF_RADIUS, _LARGEST_TURN = 12.0, 0.45, np.radians(100)
_LEAST_REACH = 0.2
_LONGEST_STEP, _SHORTEST_STEP, _TRIES_PER_STEP = 2.0, 0.5, 5
_COLLISION, _CLEARANCE = 3.5, 3.8
# The walk ends before a bridge stretches, or atoms overlap, by more than the chain can bear.
_MOST_STRAIN_ENERGY, _CLOSEST_ALPHA_CARBONS = 4.0, 3.05


class _Motion(NamedTuple):
    mixture: Float[np.ndarray, " modes"]  # In unit time it covers 1 Å of RMSD.
    distance: float


def _close_pairs(points: Float[np.ndarray, "residues 3"], within: float, beyond: int) -> int:
    """How many are `within` a distance, and `beyond` a separation along the chain."""
    pairs = KDTree(points, balanced_tree=False).query_pairs(within, output_type="ndarray")
    return int((np.diff(pairs) > beyond).sum())


def _clashes(alpha_carbons: Float[np.ndarray, "residues 3"]) -> int:
    return _close_pairs(alpha_carbons, _CLOSEST_ALPHA_CARBONS, beyond=1)


class ModesEngine:
    setup = Setup(device="CPU", precision="float64", weights=None)

    @one_thread()
    def __init__(self, chain: Chain, seed: int) -> None:
        self._seed, self._whole, self._main = seed, Skeleton(chain), Skeleton(main_chain(chain))
        joints = Joints(self._main, chain.steps < LONGEST_CA_STEP, stiffness=3.0)
        restraints = Restraints(self._main, chain, clearance=_CLEARANCE)
        self._steering = Steering(joints, self._main.alpha_carbons, restraints, _TRIES_PER_STEP)
        self._atoms = self._whole.atoms_of(chain)
        self._internal = self._whole.measure(self._atoms)
        self._rest = self._main.measure(self._main.atoms_of(chain))
        self._points = chain.alpha_carbons[chain.resolved]
        self._clashes_at_start = _clashes(self._points)
        stiffness, self._modes = softest_modes(self._points, _MODES)
        # The softest modes often just wave a tail. Favour those that move much of the chain.
        self._weights = collectivity(self._modes) / stiffness**_SOFTNESS_POWER
        self._mode_turns = local_turns(self._points, self._modes)
        self._pools: dict[int, list[_Motion]] = {}

    def estimated_seconds(self, planned: PlannedSample) -> float:
        return 0.02 + len(self._points) / 6000

    def samples(self, wanted: Sequence[PlannedSample]) -> Generator[list[Advance], None, None]:
        return ([Advance(planned, 1.0, self.sample(planned))] for planned in wanted)

    @one_thread()
    def sample(self, planned: PlannedSample) -> Chain:
        pool, place = divmod(planned.number - 1, _SAMPLES_PER_POOL)
        if pool not in self._pools:
            self._pools[pool] = self._varied_motions(np.random.default_rng([self._seed, pool]))
        mixture, distance = self._pools[pool][place]
        path, atoms = self._path(mixture), self._atoms.copy()
        reached, step, turns = 0.0, _LONGEST_STEP, np.zeros(len(self._steering.joints.places))
        while reached < distance and step >= _SHORTEST_STEP:
            target = min(distance, reached + step)
            pose = self._steering.steer(self._rest, turns, path.at(target))
            if not self._bearable(pose):
                step /= 2
            else:
                atoms[self._whole.spine] = pose.atoms[self._main.spine]
                turns, reached = pose.turns, target
        return self._whole.chain_of(self._whole.with_branches(atoms, self._internal))

    def _bearable(self, pose: Pose) -> bool:
        # Strain alone would let a contact that starts tight become a clash.
        clashes = _clashes(pose.atoms[self._main.alpha_carbons])
        return pose.worst_strain <= _MOST_STRAIN_ENERGY and clashes <= self._clashes_at_start

    def _path(self, mixture: Float[np.ndarray, " modes"]) -> Screws:
        velocities, turns = (np.tensordot(mixture, x, 1) for x in (self._modes, self._mode_turns))
        return Screws(self._points, velocities, turns)

    def _varied_motions(self, random: np.random.Generator) -> list[_Motion]:
        """Each next motion is the one that best stands for the possible ones still unlike any."""
        residues = len(self._points)
        mixtures = random.standard_normal((_CANDIDATES, len(self._weights))) * self._weights
        mixtures *= np.sqrt(residues) / np.linalg.norm(mixtures, axis=1, keepdims=True)
        furthest = min(_LARGEST_RMSD, _LARGEST_SHARE_OF_RADIUS * np.sqrt(self._points.var(0).sum()))
        motions, collisions = [], []
        for mixture in mixtures:
            path = self._path(mixture)
            fastest_turn = np.quantile(np.linalg.norm(path.turns, axis=1), 0.9) + 1e-9
            distance = random.uniform(_LEAST_REACH, 1) * min(furthest, _LARGEST_TURN / fastest_turn)
            collisions.append(_close_pairs(path.at(float(distance)), _COLLISION, beyond=3))
            motions.append(_Motion(mixture, float(distance)))

        plausible = np.exp(-np.array(collisions) / np.sqrt(residues))
        places = np.array([mixture * distance for mixture, distance in motions]) / np.sqrt(residues)
        scale = max(1.5, distance_scale(residues))
        likeness = 1 / (1 + cdist(places, places, "sqeuclidean") / scale**2)
        covered, chosen = np.zeros(_CANDIDATES), []
        for _ in range(_SAMPLES_PER_POOL):
            best = int(((likeness - covered).clip(0) @ plausible).argmax())
            covered = np.maximum(covered, likeness[best])
            chosen.append(motions[best])
        return chosen
