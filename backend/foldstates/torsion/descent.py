"""Gradient descent on any energy of a chain's atoms, over all of its torsion angles."""

import numpy as np
import scipy.linalg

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
    inertia = firmness * joints.inertia(atoms - atoms.mean(axis=0), skeleton.alpha_carbons)
    inertia[np.diag_indices_from(inertia)] += np.append(np.full(6, 1e-3), joints.stiffness)
    # What is left of the factor after the six rigid motions is the inertia with those taken out.
    factor = np.asfortranarray(scipy.linalg.cholesky(inertia, check_finite=False)[6:, 6:])

    def solved(vector: np.ndarray, transposed: bool) -> np.ndarray:
        return scipy.linalg.blas.dtrsv(factor, vector, trans=transposed)

    def internal_at(variables: np.ndarray) -> Internal:
        turned = joints.turned(internal, solved(variables[:count], False))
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
        return value + cost, np.append(solved(by_joint, True), _CHI_SCALE * by_chi)

    return internal_at(minimised(evaluate, np.zeros(count + len(joints.chi_atoms)), steps))
