"""A chain's atoms in internal coordinates: a bond length, a bond angle and a dihedral each."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from foldstates_client.model import LONGEST_CA_STEP

from ..structures.chain import Chain
from ..structures.residues import CA, LETTERS, PARENT, C, N

LENGTH, ANGLE, DIHEDRAL = range(3)

Atoms = Float[np.ndarray, "atoms 3"]
Internal = Float[np.ndarray, "atoms 3"]


def _unit(vectors: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "n 3"]:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def _axes(a: Atoms, b: Atoms, c: Atoms) -> Float[np.ndarray, "n 3 3"]:
    """Rows x, y, z: x runs from b to c, and y leans towards a."""
    x = _unit(c - b)
    z = _unit(np.cross(x, a - b))
    return np.stack([x, np.cross(z, x), z], axis=1)


class Skeleton:
    """The tree of a chain's present atoms. Its spine is the backbone, straight across any gap."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self.residues, self.slots = np.nonzero(chain.present)
        self.index = np.full(chain.present.shape, -1)
        self.index[chain.present] = np.arange(len(self.slots))
        on_spine = np.isin(self.slots, (N, CA, C))
        self.spine = np.flatnonzero(on_spine)
        self.alpha_carbons = self.index[chain.resolved, CA]

        # Each atom is placed from three others; the last is the one that it is bonded to.
        self._anchors = np.empty((len(self.slots), 3), int)
        self._anchors[self.spine] = np.column_stack([np.roll(self.spine, n) for n in (3, 2, 1)])
        # The last place on the spine whose dihedral moves each atom.
        self.reach = np.empty(len(self.slots), int)
        self.reach[self.spine] = np.arange(len(self.spine)) + 1
        self._generations = self._grow_branches(on_spine)

        spine_slots, spine_residues = self.slots[self.spine], self.residues[self.spine]
        after_peptide = np.append(False, chain.steps < LONGEST_CA_STEP)[spine_residues]
        omega = (spine_slots == CA) & (np.roll(spine_slots, 1) == N) & after_peptide
        proline_phi = (spine_slots == C) & (chain.types[spine_residues] == LETTERS.index("P"))
        self.free_places = np.flatnonzero(~(omega | proline_phi))
        self.free_places = self.free_places[self.free_places >= 3]

    def atoms_of(self, chain: Chain) -> Atoms:
        return chain.positions[self.residues, self.slots]

    def chain_of(self, atoms: Atoms) -> Chain:
        positions = np.full_like(self._chain.positions, np.nan)
        positions[self.residues, self.slots] = atoms
        return replace(self._chain, positions=positions)

    def measure(self, atoms: Atoms) -> Internal:
        a, b, c = atoms[self._anchors.T]
        x, y, z = np.einsum("nij,nj->in", _axes(a, b, c), atoms - c)
        across = np.hypot(y, z)
        return np.column_stack([np.hypot(x, across), np.arctan2(across, -x), np.arctan2(z, y)])

    def build(self, internal: Internal) -> Atoms:
        """The inverse of `measure`, up to a rigid motion of the whole chain."""
        length, angle, dihedral = internal.T
        along, across = -np.cos(angle), np.sin(angle)
        cosine, sine = np.cos(dihedral), np.sin(dihedral)
        steps = np.zeros((len(internal), 4, 4))
        steps[:, :3, 0] = np.column_stack([along, across * cosine, across * sine])
        steps[:, :3, 1] = np.column_stack([-across, along * cosine, along * sine])
        steps[:, 1:3, 2] = np.column_stack([-sine, cosine])
        steps[:, :3, 3] = steps[:, :3, 0] * length[:, None]
        steps[:, 3, 3] = 1

        # Running products by doubling take log n array operations, not n.
        frames = steps[self.spine]
        for stride in 2 ** np.arange(len(frames).bit_length()):
            frames[stride:] = frames[:-stride] @ frames[stride:]
        atoms = np.empty_like(internal)
        atoms[self.spine] = frames[:, :3, 3]
        for generation in self._generations:
            a, b, c = atoms[self._anchors[generation].T]
            atoms[generation] = c + np.einsum(
                "ni,nij->nj", steps[generation, :3, 3], _axes(a, b, c)
            )
        return atoms

    def _grow_branches(self, on_spine: np.ndarray) -> list[Int[np.ndarray, " atoms"]]:
        """Anchor the atoms off the spine; return them in groups that can be placed at once."""
        spine, parent_slots = self.spine, PARENT[self._chain.types]
        depth = np.where(on_spine, 0, -1)
        first_child: dict[int, int] = {}

        def grow(atom: int) -> None:
            residue = self.residues[atom]
            slot = parent_slots[residue, self.slots[atom]]
            while self.index[residue, slot] < 0:
                slot = parent_slots[residue, slot]
            parent = int(self.index[residue, slot])
            if depth[parent] < 0:
                grow(parent)
            if on_spine[parent]:
                place = self.reach[parent] - 1
                before = spine[place - 1 if place else 2]
                guide = spine[place + 1 if place + 1 < len(spine) else place - 2]
            else:
                guide, before = self._anchors[parent, 1:]
            # Measured from its sibling, an atom keeps its handedness as their bond turns.
            if first_child.setdefault(parent, atom) != atom:
                guide = first_child[parent]
            self._anchors[atom] = guide, before, parent
            self.reach[atom] = self.reach[parent]
            depth[atom] = max(depth[guide], depth[parent]) + 1

        for atom in np.flatnonzero(~on_spine).tolist():
            if depth[atom] < 0:
                grow(atom)
        return [np.flatnonzero(depth == level) for level in range(1, depth.max() + 1)]
