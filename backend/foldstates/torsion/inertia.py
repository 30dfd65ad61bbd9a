"""Solving with a chain's inertia, in time that grows only with its length."""

import numpy as np
from jaxtyping import Float
from scipy.linalg import blas, lapack

_BLOCK = 96


class Inertia:
    """The Cholesky factor R of the symmetric matrix whose upper triangle is twists · momentaᵀ.

    Beside its diagonal blocks R has rank six too, so those parts are never written out.
    """

    def __init__(
        self,
        twists: Float[np.ndarray, "joints 6"],
        momenta: Float[np.ndarray, "joints 6"],
        diagonal: Float[np.ndarray, " joints"],
    ) -> None:
        self._blocks: list[tuple[slice, np.ndarray, np.ndarray, np.ndarray]] = []
        taken = np.zeros((6, 6))  # What the joints before a block have taken out of it.
        for start in range(0, len(twists), _BLOCK):
            rows = slice(start, start + _BLOCK)
            remaining = twists[rows] - momenta[rows] @ taken
            square = (momenta[rows] @ remaining.T).T + np.diag(diagonal[rows])
            factor, failed = lapack.dpotrf(square, clean=False, overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError("A chain's inertia is not positive definite.")
            coupling = blas.dtrsm(1.0, factor, remaining, trans_a=True)
            taken += coupling.T @ coupling
            self._blocks.append((rows, factor, coupling, momenta[rows]))

    def whitened(
        self, torques: Float[np.ndarray, "joints columns"]
    ) -> Float[np.ndarray, "joints columns"]:
        """Solves Rᵀ x = torques."""
        result, carried = np.empty_like(torques), np.zeros((6, torques.shape[1]))
        for rows, factor, coupling, momenta in self._blocks:
            result[rows] = blas.dtrsm(1.0, factor, torques[rows] - momenta @ carried, trans_a=True)
            carried += coupling.T @ result[rows]
        return result

    def turns(self, whitened: Float[np.ndarray, " joints"]) -> Float[np.ndarray, " joints"]:
        """Solves R x = whitened."""
        result, carried = np.empty_like(whitened), np.zeros(6)
        for rows, factor, coupling, momenta in reversed(self._blocks):
            result[rows] = blas.dtrsv(factor, whitened[rows] - coupling @ carried)
            carried += result[rows] @ momenta
        return result
