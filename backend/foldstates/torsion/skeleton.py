"""A chain's atoms in internal coordinates: a bond length, a bond angle and a dihedral each."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from ..structures.chain import Chain
from ..structures.residues import CA, PARENT, C, N
from .vectors import axes_of

LENGTH, ANGLE, DIHEDRAL = range(3)

Atoms = Float[np.ndarray, "... atoms 3"]
Internal = Float[np.ndarray, "... atoms 3"]


def step_matrices(internal: Float[np.ndarray, "*atoms 3"]) -> Float[np.ndarray, "*atoms 4 4"]:
    """From the frame at one atom to the frame at the next."""
    length, angle, dihedral = np.moveaxis(internal, -1, 0)
    along, across = -np.cos(angle), np.sin(angle)
    cosine, sine = np.cos(dihedral), np.sin(dihedral)
    steps = np.zeros((*length.shape, 4, 4))
    steps[..., :3, 0] = np.stack([along, across * cosine, across * sine], -1)
    steps[..., :3, 1] = np.stack([-across, along * cosine, along * sine], -1)
    steps[..., 1, 2], steps[..., 2, 2], steps[..., 3, 3] = -sine, cosine, 1
    steps[..., :3, 3] = steps[..., :3, 0] * length[..., None]
    return steps


def _multiply_along(matrices: Float[np.ndarray, "... 4 4"]) -> None:
    """Running products, in place. Taken in pairs, they need log n array operations, not n."""
    if len(matrices) > 1:
        matrices[1::2] = matrices[:-1:2] @ matrices[1::2]
        _multiply_along(matrices[1::2])
        matrices[2::2] = matrices[1:-1:2] @ matrices[2::2]


class Skeleton:
    """The tree of a chain's present atoms. Its spine is the backbone, straight across any gap."""

    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.residues, self.slots = np.nonzero(chain.present)
        self.index = np.full(chain.present.shape, -1)
        self.index[chain.present] = np.arange(len(self.slots))
        self.on_spine = np.isin(self.slots, (N, CA, C))
        self.spine = np.flatnonzero(self.on_spine)
        self.alpha_carbons = self.index[chain.resolved, CA]

        # Each atom is placed from three others; the last is the one that it is bonded to.
        self.anchors = np.empty((len(self.slots), 3), int)
        self.anchors[self.spine] = np.column_stack([np.roll(self.spine, n) for n in (3, 2, 1)])
        # The last place on the spine whose dihedral moves each atom.
        self.reach = np.empty(len(self.slots), int)
        self.reach[self.spine] = np.arange(len(self.spine)) + 1
        self.generations = self._grow_branches()

    def atoms_of(self, chain: Chain) -> Atoms:
        return chain.positions[self.residues, self.slots]

    def chain_of(self, atoms: Atoms) -> Chain:
        positions = np.full_like(self.chain.positions, np.nan)
        positions[self.residues, self.slots] = atoms
        return replace(self.chain, positions=positions)

    def measure(self, atoms: Atoms) -> Internal:
        a, b, c = (atoms[..., anchor, :] for anchor in self.anchors.T)
        x, y, z = (np.einsum("...i,...i", axis, atoms - c) for axis in axes_of(a, b, c))
        across = np.hypot(y, z)
        return np.stack([np.hypot(x, across), np.arctan2(across, -x), np.arctan2(z, y)], -1)

    def build(self, internal: Internal) -> Atoms:
        """The inverse of `measure`, up to a rigid motion of the whole chain."""
        frames = step_matrices(internal[..., self.spine, :])
        _multiply_along(np.moveaxis(frames, -3, 0))
        atoms = np.empty_like(internal)
        atoms[..., self.spine, :] = frames[..., :3, 3]
        return self.with_branches(atoms, internal)

    def with_branches(self, atoms: Atoms, internal: Internal) -> Atoms:
        """Fill in, in place, all but the spine."""
        for generation in self.generations:
            a, b, c = (atoms[..., anchor, :] for anchor in self.anchors[generation].T)
            length, angle, dihedral = np.split(internal[..., generation, :], 3, axis=-1)
            x, y, z = axes_of(a, b, c)
            across = np.sin(angle) * (np.cos(dihedral) * y + np.sin(dihedral) * z)
            atoms[..., generation, :] = c + length * (across - np.cos(angle) * x)
        return atoms

    def _grow_branches(self) -> list[Int[np.ndarray, " atoms"]]:
        """Anchor the atoms off the spine; return them in groups that can be placed at once."""
        spine, on_spine, index = self.spine.tolist(), self.on_spine.tolist(), self.index.tolist()
        parent_slots = PARENT[self.chain.types].tolist()
        residues, slots = self.residues.tolist(), self.slots.tolist()
        anchors, reach = self.anchors.tolist(), self.reach.tolist()
        depth = [0 if is_on else -1 for is_on in on_spine]
        first_child: dict[int, int] = {}

        def grow(atom: int) -> None:
            residue = residues[atom]
            slot = parent_slots[residue][slots[atom]]
            while index[residue][slot] < 0:
                slot = parent_slots[residue][slot]
            parent = index[residue][slot]
            if depth[parent] < 0:
                grow(parent)
            if on_spine[parent]:
                place = reach[parent] - 1
                before = spine[place - 1 if place else 2]
                guide = spine[place + 1 if place + 1 < len(spine) else place - 2]
            else:
                guide, before = anchors[parent][1:]
            # Measured from its sibling, an atom keeps its handedness as their bond turns.
            if first_child.setdefault(parent, atom) != atom:
                guide = first_child[parent]
            anchors[atom], reach[atom] = [guide, before, parent], reach[parent]
            depth[atom] = max(depth[guide], depth[parent]) + 1

        for atom in range(len(slots)):
            if depth[atom] < 0:
                grow(atom)
        self.anchors, self.reach = np.array(anchors), np.array(reach)
        return [np.flatnonzero(np.equal(depth, level)) for level in range(1, max(depth) + 1)]
