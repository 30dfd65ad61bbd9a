"""Rigid frames, and the placing of all heavy atoms from torsion angles (Algorithm 24)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from ..structures.residues import HAS_ATOM, IDEAL_ATOMS, SLOT, IdealAtom

_GROUPS = ("backbone", "omega", "phi", "psi", "chi1", "chi2", "chi3", "chi4")
_CHI2 = _GROUPS.index("chi2")


class Frames(NamedTuple):
    rotation: Float[Array, "residues 3 3"]
    origin: Float[Array, "residues 3"]

    # Sums of products, not matrix products: a GPU would round those to ten bits.
    def to_global(self, points: Float[Array, "residues n 3"]) -> Float[Array, "residues n 3"]:
        return (self.rotation[:, None] * points[:, :, None]).sum(axis=-1) + self.origin[:, None]

    def to_local(self, points: Float[Array, "residues n 3"]) -> Float[Array, "residues n 3"]:
        return (self.rotation[:, None] * (points - self.origin[:, None])[..., None]).sum(axis=-2)

    def then(self, inner: "Frames") -> "Frames":
        """The frames that lie at `inner` as seen from these."""
        rotation = (self.rotation[..., None] * inner.rotation[:, None]).sum(axis=-2)
        return Frames(rotation, self.to_global(inner.origin[:, None])[:, 0])


def rotation_from_vector(vector: Float[Array, "residues 3"]) -> Float[Array, "residues 3 3"]:
    """The rotation whose quaternion is (1, *vector), normalised (Algorithm 23)."""
    cross = jnp.cross(jnp.eye(3)[None], vector[:, None])
    squared = jnp.square(vector).sum(axis=-1)[:, None, None]
    outer = vector[:, :, None] * vector[:, None]
    return ((1 - squared) * jnp.eye(3)[None] + 2 * outer + 2 * cross) / (1 + squared)


def _rest_frames(atoms: dict[str, IdealAtom]) -> Float[np.ndarray, "8 3 4"]:
    """Each group's axes and origin in its parent group, with its torsion angle at zero."""
    at = {name: np.array(atom.position) for name, atom in atoms.items()}
    frames = np.tile(np.eye(3, 4), (len(_GROUPS), 1, 1))
    for group in _GROUPS[_GROUPS.index("psi") :]:
        members = [atom for atom in atoms.values() if atom.group == group]
        if not members:
            continue
        # The torsion's bond starts at the parent group's origin and ends at this group's.
        origin = at[members[0].bonded_to[0]]
        towards_y = {"psi": -at["N"], "chi1": at["N"]}.get(group, np.array([-1.0, 0, 0]))
        x, z = origin, np.cross(origin, towards_y)
        axes = [axis / np.linalg.norm(axis) for axis in (x, np.cross(z, x), z)]
        frames[_GROUPS.index(group)] = np.column_stack([*axes, origin])
    return frames


_REST_FRAMES = np.array([_rest_frames(atoms) for atoms in IDEAL_ATOMS], np.float32)
_ATOM_GROUP = np.zeros(HAS_ATOM.shape, np.int32)
_ATOM_POSITION = np.zeros((*HAS_ATOM.shape, 3), np.float32)
for _type, _atoms in enumerate(IDEAL_ATOMS):
    for _atom in _atoms.values():
        _ATOM_GROUP[_type, SLOT[_atom.name]] = _GROUPS.index(_atom.group)
        _ATOM_POSITION[_type, SLOT[_atom.name]] = _atom.position


def place_atoms(
    residue_types: Int[Array, " residues"],
    backbone: Frames,
    sines_and_cosines: Float[Array, "residues 7 2"],
) -> Float[Array, "residues 37 3"]:
    rest = jnp.asarray(_REST_FRAMES)[residue_types]
    groups = [backbone]
    for group in range(1, len(_GROUPS)):
        sine, cosine = sines_and_cosines[:, group - 1, :, None].swapaxes(0, 1)
        x, y, z, origin = jnp.moveaxis(rest[:, group], -1, 0)
        turned = jnp.stack([x, cosine * y + sine * z, cosine * z - sine * y], axis=-1)
        parent = groups[-1] if group >= _CHI2 else backbone
        groups.append(parent.then(Frames(turned, origin)))

    local = jnp.asarray(_ATOM_POSITION)[residue_types]
    in_each_group = jnp.stack([frames.to_global(local) for frames in groups])
    own_group = jnp.asarray(_ATOM_GROUP)[residue_types][None, :, :, None]
    positions = jnp.take_along_axis(in_each_group, own_group, axis=0)[0]
    return jnp.where(jnp.asarray(HAS_ATOM)[residue_types][..., None], positions, 0)
