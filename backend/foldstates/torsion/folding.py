"""A structure from a distogram, by gradient descent on its torsions (Senior et al., 2020)."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..errors import FoldStatesError
from ..structures.bonds import bonds_of
from ..structures.chain import Chain
from ..structures.residues import CA, HAS_ATOM, SIDE_CHAIN, C, N
from .descent import descend
from .distogram import Distogram, representative_atoms
from .ideal import ideal_internal
from .joints import Joints
from .ramachandran import torsion_costs
from .repair import repair
from .skeleton import DIHEDRAL, Internal, Skeleton
from .springs import one_thread, total
from .starts import embedded, threaded
from .steering import Steering
from .sterics import Sterics

_FEWEST_CONTACTS_PER_RESIDUE = 0.5
_PRIOR_WEIGHT, _CLASH_STIFFNESS, _FIRMNESS = 1.0, 5.0, 10.0
_SHAKE, _STEPS, _FINAL_STEPS = 1.5, 80, 120


@one_thread()
def fold(distogram: Distogram, *, starts: int, seed: int) -> Chain:
    """The best of several starts on the backbone alone, finished with its side chains."""
    near = np.triu(distogram.probabilities[..., -1] < 0.5, 3)
    if near.sum() < _FEWEST_CONTACTS_PER_RESIDUE * len(near):
        raise FoldStatesError(
            "The distogram puts nearly all pairs in its last bin, so it holds no fold."
        )
    chain = Chain.from_sequence("folded", distogram.sequence)
    positions = np.where(HAS_ATOM[chain.types][..., None], np.zeros(3), np.nan)
    whole = _Model(replace(chain, positions=positions.copy()), distogram)
    positions[:, SIDE_CHAIN] = np.nan
    backbone = _Model(replace(chain, positions=positions), distogram)

    random, results = np.random.default_rng(seed), []
    for start in range(starts):
        points = embedded(distogram, random, _SHAKE * (start > 0))
        tries = [(*threaded(chain.types, guide), guide) for guide in (points, points * [1, 1, -1])]
        tries.sort(key=lambda tried: tried[1])
        # The first start follows both hands to the end, in case the rough fit misjudges them.
        for torsions, _, guide in tries[: 1 if start else 2]:
            results.append(backbone.descended(backbone.laid_along(torsions, guide), _STEPS))
    best, _ = min(results, key=lambda result: result[1])
    internal = whole.ideal.copy()
    internal[whole.skeleton.spine] = best[backbone.skeleton.spine]
    atoms = whole.skeleton.build(whole.descended(internal, _FINAL_STEPS)[0])
    folded = whole.skeleton.chain_of(atoms - atoms.mean(axis=0))
    with suppress(FoldStatesError):  # A distogram that contradicts itself still gives a model.
        folded = repair(folded, distogram).chain
    return folded


class _Model:
    def __init__(self, chain: Chain, distogram: Distogram) -> None:
        joined = np.ones(len(chain) - 1, bool)
        self.skeleton = skeleton = Skeleton(chain)
        self.ideal = np.nan_to_num(ideal_internal(skeleton, joined), nan=np.pi / 2)
        self._joints = Joints(skeleton, joined)
        sterics = Sterics(skeleton, bonds_of(chain, joined, np.zeros((0, 2), int)))
        self._energy = total(distogram.potential(skeleton), sterics.energy(_CLASH_STIFFNESS))
        # The atoms whose dihedrals are φ and ψ, for the residues that have both.
        self._torsions = np.column_stack([skeleton.index[1:-1, C], skeleton.index[2:, N]])

    def laid_along(self, torsions: np.ndarray, guide: np.ndarray) -> Internal:
        internal, index = self.ideal.copy(), self.skeleton.index
        atoms = np.column_stack([index[:, C], np.roll(index[:, [N, CA]], -1, axis=0)])
        internal[atoms[:-1], DIHEDRAL] = torsions[:-1]
        internal[index[-1, C], DIHEDRAL] = torsions[-1, 0]
        steering = Steering(self._joints, representative_atoms(self.skeleton))
        pose = steering.steer(internal, np.zeros(len(self._joints.places)), guide)
        return self._joints.turned(internal, pose.turns)

    def descended(self, internal: Internal, steps: int) -> tuple[Internal, float]:
        internal = descend(
            self._joints, internal, self._energy, self._prior, steps=steps, firmness=_FIRMNESS
        )
        return internal, self._energy(self.skeleton.build(internal))[0] + self._prior(internal)[0]

    def _prior(self, internal: Internal) -> tuple[float, Internal]:
        costs, slopes = torsion_costs(
            self.skeleton.chain.types[1:-1], internal[self._torsions, DIHEDRAL]
        )
        gradient = np.zeros_like(internal)
        gradient[self._torsions, DIHEDRAL] = _PRIOR_WEIGHT * slopes
        return _PRIOR_WEIGHT * float(costs.sum()), gradient
