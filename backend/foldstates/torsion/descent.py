"""Gradient descent on any energy of a chain's atoms, over all of its torsion angles."""

import numpy as np

from .joints import Joints
from .skeleton import DIHEDRAL, Internal
from .springs import Energy, minimised

_CHI_SCALE = 0.25


def descend(
    joints: Joints,
    internal: Internal,
    energy: Energy,
    prior: Energy,
    *,
    steps: int,
    firmness: float,
) -> Internal:
    """`energy` may not depend on where the whole chain lies. `prior` is on internal coordinates.

    A torsion in mid-chain swings half the protein, and one at the end hardly anything. So L-BFGS
    works in variables that each move the atoms by about as much, `firmness` being the energy of
    moving a residue by 1 Å.
    """
    skeleton, count = joints.skeleton, len(joints.places)
    atoms, every_atom = skeleton.build(internal), np.arange(len(internal))
    centred = atoms - atoms.mean(axis=0)
    inertia = joints.inertia(centred, skeleton.alpha_carbons, mass=firmness, damping=1e-3)
    rigid = np.zeros(6)  # With zeros for the rigid motions, the inertia has those taken out.

    def internal_at(variables: np.ndarray) -> Internal:
        turned = joints.turned(internal, inertia.turns(np.append(rigid, variables[:count]))[6:])
        turned[joints.chi_atoms, DIHEDRAL] += _CHI_SCALE * variables[count:]
        return turned

    def evaluate(variables: np.ndarray) -> tuple[float, np.ndarray]:
        turned = internal_at(variables)
        atoms = skeleton.build(turned)
        (value, gradient), (cost, slopes) = energy(atoms), prior(turned)
        by_joint = (
            joints.torques(atoms, every_atom, gradient)[6:] + slopes[joints.atoms, joints.kinds]
        )
        by_chi = joints.chi_torques(atoms, gradient) + slopes[joints.chi_atoms, DIHEDRAL]
        by_variable = inertia.whitened(np.append(rigid, by_joint)[:, None])[6:]
        return value + cost, np.append(by_variable, _CHI_SCALE * by_chi)

    return internal_at(minimised(evaluate, np.zeros(count + len(joints.chi_atoms)), steps))
