"""Which internal coordinates may change, and how the atoms answer: the chain's derivatives."""

import numpy as np
from jaxtyping import Bool, Float, Int

from ..structures.residues import CA, IDEAL_ATOMS, LETTERS, SLOT, C, N
from .inertia import Inertia
from .screws import velocity_maps
from .skeleton import ANGLE, DIHEDRAL, LENGTH, Atoms, Internal, Skeleton
from .vectors import cross, unit

PROLINE = LETTERS.index("P")
# In Å² per squared radian or Å: the cost of leaving a joint's resting value.
_PEPTIDE_STIFFNESS, _GAP_STIFFNESS = 100.0, 0.1

Turns = Float[np.ndarray, " joints"]


def _turning_atoms() -> Bool[np.ndarray, "21 37"]:
    """The atoms that hang from a side chain's rotatable bonds."""
    turning = np.zeros((len(IDEAL_ATOMS), len(SLOT)), bool)
    for kind, atoms in enumerate(IDEAL_ATOMS):
        for atom in atoms.values():
            if atom.group.startswith("chi") and kind != PROLINE:
                turning[kind, SLOT[atom.name]] = atoms[atom.bonded_to[0]].group != atom.group
    return turning


_TURNING = _turning_atoms()


class Joints:
    """φ and ψ, all six freedoms at each gap and, if peptides may `bend`, ω and proline's φ."""

    def __init__(
        self,
        skeleton: Skeleton,
        joined: Bool[np.ndarray, " steps"],
        *,
        stiffness: float = 10.0,
        bend: bool = False,
    ) -> None:
        self.skeleton = skeleton
        slots, residues = skeleton.slots[skeleton.spine], skeleton.residues[skeleton.spine]
        after_peptide = np.append(False, joined)[residues]
        omega = (slots == CA) & (np.roll(slots, 1) == N)
        held = after_peptide & (omega | (slots == C) & (skeleton.chain.types[residues] == PROLINE))
        gaps = np.flatnonzero((np.diff(residues, prepend=residues[0]) > 0) & ~after_peptide)

        table = np.zeros((len(slots) + 2, 3))
        table[:-2, DIHEDRAL] = np.where(held, _PEPTIDE_STIFFNESS * bend, stiffness)
        for offset, kinds in enumerate(((LENGTH, ANGLE, DIHEDRAL), (ANGLE, DIHEDRAL), (DIHEDRAL,))):
            table[gaps[:, None] + offset, kinds] = _GAP_STIFFNESS
        table[:3] = 0  # These only place the whole chain.
        self.places, self.kinds = np.nonzero(table[:-2])
        self.stiffness = table[self.places, self.kinds]
        self.atoms = skeleton.spine[self.places]

        # A side chain's torsion is the dihedral of the first atom beyond its bond.
        guides, _, parents = skeleton.anchors.T
        is_first = skeleton.anchors[guides, 2] != parents
        turning = _TURNING[skeleton.chain.types[skeleton.residues], skeleton.slots]
        self.chi_atoms = np.flatnonzero(turning & is_first & ~skeleton.on_spine[parents])

    def turned(self, internal: Internal, turns: Turns) -> Internal:
        internal = internal.copy()
        internal[self.atoms, self.kinds] += turns
        return internal

    def twists(self, atoms: Atoms) -> Float[np.ndarray, "joints 6"]:
        """How the atoms beyond each joint move: angular velocity, then velocity at the origin."""
        tail, head, tip = (atoms[self.skeleton.spine[self.places - back]] for back in (2, 1, 0))
        axes, bends, slides = head - tail, self.kinds == ANGLE, self.kinds == LENGTH
        axes[bends] = cross(tail[bends] - head[bends], tip[bends] - head[bends])
        axes = unit(axes) * ~slides[:, None]
        return np.hstack([axes, cross(head, axes) + slides[:, None] * unit(tip - head)])

    def inertia(
        self, atoms: Atoms, weighed: Int[np.ndarray, " some"], *, mass: float = 1.0, damping: float
    ) -> Inertia:
        """JᵀJ for the `weighed` atoms, plus the stiffnesses: six rigid motions, then the joints.

        Sums over the atoms beyond each bond give it without a Jacobian, as for a robot arm's mass
        matrix (Walker and Orin, 1982).
        """
        maps = velocity_maps(atoms[weighed])
        beyond = self._sums_beyond(maps.swapaxes(1, 2) @ maps, weighed)
        twists = np.vstack([np.eye(6), self.twists(atoms)])
        momenta = mass * np.einsum("ki,kij->kj", twists, beyond)
        return Inertia(twists, momenta, damping + np.append(np.zeros(6), self.stiffness))

    def torques(
        self, atoms: Atoms, pushed: Int[np.ndarray, " some"], forces: Float[np.ndarray, "some 3"]
    ) -> Float[np.ndarray, " all"]:
        """What forces on some atoms do to the six rigid motions and to the joints."""
        wrenches = np.hstack([cross(atoms[pushed], forces), forces])
        twists = np.vstack([np.eye(6), self.twists(atoms)])
        return np.einsum("ki,ki->k", twists, self._sums_beyond(wrenches, pushed))

    def chi_torques(self, atoms: Atoms, forces: Atoms) -> Float[np.ndarray, " chis"]:
        anchors, wrenches = self.skeleton.anchors, np.hstack([cross(atoms, forces), forces])
        for generation in reversed(self.skeleton.generations):
            np.add.at(wrenches, anchors[generation, 2], wrenches[generation])
        _, tails, heads = anchors[self.chi_atoms].T
        about_head = wrenches[heads, :3] - cross(atoms[heads], wrenches[heads, 3:])
        return np.einsum("ki,ki->k", unit(atoms[heads] - atoms[tails]), about_head)

    def _sums_beyond(self, values: np.ndarray, of: np.ndarray) -> np.ndarray:
        order = np.argsort(-self.skeleton.reach[of], kind="stable")
        sums = np.cumsum(np.concatenate([np.zeros_like(values[:1]), values[order]]), axis=0)
        places = np.append(np.zeros(6, int), self.places)
        return sums[np.searchsorted(-self.skeleton.reach[of][order], -places, side="right")]
