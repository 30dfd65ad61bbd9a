"""A sound chain's internal coordinates (Engh and Huber, Acta Cryst. A47, 392, 1991)."""

from dataclasses import replace
from functools import cache

import numpy as np
from jaxtyping import Bool, Float

from ..structures.residues import CA, HAS_ATOM, IDEAL_ATOMS, LETTERS, OXT, SLOT, C, N, O
from .skeleton import ANGLE, DIHEDRAL, LENGTH, Internal, Skeleton
from .vectors import axes_of

PEPTIDE_BOND = 1.329
ANGLE_AT_C, ANGLE_AT_N = np.radians([116.2, 121.7])
PROLINE_PHI = np.radians(-65)
# Side-chain torsions that are common, and for proline those that close its ring.
_CHIS = {
    "P": (25, -35), "V": (175,), "F": (-65, 95), "Y": (-65, 95), "W": (-65, 95), "H": (-65, -75),
    "D": (-70, -15), "N": (-70, -30), "E": (-65, 180, -20), "Q": (-65, 180, -30),
}  # fmt: skip


@cache
def ideal_residues() -> Float[np.ndarray, "21 37 3"]:
    """Each residue type in its own frame."""
    positions = np.full((*HAS_ATOM.shape, 3), np.nan)
    for letter, atoms, placed in zip(LETTERS, IDEAL_ATOMS, positions, strict=True):
        chis = iter(np.radians([*_CHIS.get(letter, (-65,)), 180, 180, 180]))
        frames = {"backbone": (np.eye(3), np.zeros(3))}
        for atom in atoms.values():
            if atom.group not in frames:
                head = atom.bonded_to[0]
                tail = atoms[head].bonded_to[0]
                before = atoms[tail].bonded_to[0]
                x, y, z = axes_of(*(placed[SLOT[name]] for name in (before, tail, head)))
                angle = 0 if atom.group == "psi" else next(chis)
                turned = (
                    np.cos(angle) * y + np.sin(angle) * z,
                    np.cos(angle) * z - np.sin(angle) * y,
                )
                frames[atom.group] = np.array([x, *turned]), placed[SLOT[head]]
            axes, origin = frames[atom.group]
            placed[SLOT[atom.name]] = origin + np.array(atom.position) @ axes
        placed[OXT] = placed[O] * [1, -1, 1]
    return positions


def ideal_internal(skeleton: Skeleton, joined: Bool[np.ndarray, " steps"]) -> Internal:
    """NaN stands where any value will do: for φ, ψ and all that spans a gap."""
    chain, residues, slots = skeleton.chain, skeleton.residues, skeleton.slots
    apart = replace(chain, positions=ideal_residues()[chain.types])
    internal = skeleton.measure(skeleton.atoms_of(apart))
    after, before = np.append(False, joined)[residues], np.append(joined, False)[residues]
    internal[np.isin(slots, (N, CA, C, O)), DIHEDRAL] = np.nan
    internal[slots == N] = internal[slots == CA, ANGLE] = np.nan
    internal[(slots == N) & after, LENGTH] = PEPTIDE_BOND
    internal[(slots == N) & after, ANGLE] = ANGLE_AT_C
    internal[(slots == CA) & after, ANGLE] = ANGLE_AT_N
    internal[(slots == O) & before, DIHEDRAL] = internal[(slots == CA) & after, DIHEDRAL] = np.pi
    internal[(slots == C) & after & (chain.types[residues] == LETTERS.index("P")), DIHEDRAL] = (
        PROLINE_PHI
    )
    return internal
