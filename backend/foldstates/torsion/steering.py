"""Turning a chain's joints until some of its atoms follow a guide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ..structures.superposition import fit
from .joints import Joints, Turns
from .skeleton import DIHEDRAL, Atoms, Internal
from .springs import Springs, distances
from .vectors import cross, lengths, unit, wrapped

_FIRST_DAMPING = 1.0
_WORTHWHILE_GAIN, _SLIGHT_PER_ATOM = 0.03, 0.001
_LONGEST_DRIFT, _LEAST_SHARE = 8.0, 1 / 100
_NONE = Springs.of(np.zeros((0, 2), int), 0.0, 0.0, 0.0)

Guide = Float[np.ndarray, "guided 3"]


class Pose(NamedTuple):
    atoms: Atoms  # laid on the guide
    turns: Turns
    springs: Springs
    excess: Float[np.ndarray, " springs"]
    cost: float

    @property
    def worst_strain(self) -> float:
        return float((self.springs.stiffness * self.excess**2).max(initial=0))


@dataclass(frozen=True)
class Steering:
    joints: Joints
    guided: Int[np.ndarray, " guided"]
    restraints: Callable[[Atoms], Springs] = lambda atoms: _NONE
    most_tries: int = 20

    def steer(self, rest: Internal, turns: Turns, guide: Guide) -> Pose:
        """Levenberg-Marquardt, starting from `rest` plus `turns`."""
        pose, damping = self._pose(rest, turns, guide), _FIRST_DAMPING
        for _ in range(self.most_tries):
            step, expected = self._step(pose, guide, damping)
            tried = self._pose(rest, pose.turns + step, guide)
            gain = pose.cost - tried.cost
            pose, damping = (tried, damping / 3) if gain > 0 else (pose, damping * 10)
            # A step that gains what its linear model promised has reached that model's minimum.
            slight = _WORTHWHILE_GAIN * pose.cost + _SLIGHT_PER_ATOM * len(guide)
            if abs(gain - expected) < slight and (
                damping <= _FIRST_DAMPING or expected < slight / 3
            ):
                break
        return pose

    def ease(self, start: Internal, rest: Internal, guide: Guide) -> Pose:
        """From a chain that lies on the guide, whatever its geometry, to the geometry of `rest`.

        In one leap the far end would swing away, and the chain might not find its way back.
        """
        change = rest - start
        change[:, DIHEDRAL] = wrapped(change[:, DIHEDRAL])
        pose, done, share = self._pose(start, np.zeros(len(self.joints.places)), guide), 0.0, 1 / 4
        while done < 1:
            tried = self._pose(start + change * min(1, done + share), pose.turns, guide)
            drift = lengths(tried.atoms[self.guided] - pose.atoms[self.guided]).max()
            if drift > _LONGEST_DRIFT and share > _LEAST_SHARE:
                share /= 2
            else:
                done, share = min(1, done + share), 1.5 * share
                pose = self.steer(start + change * done, pose.turns, guide)
        return pose

    def _pose(self, rest: Internal, turns: Turns, guide: Guide) -> Pose:
        atoms = self.joints.skeleton.build(self.joints.turned(rest, turns))
        atoms = fit(atoms[self.guided], guide, np.ones(len(guide)))(atoms)
        springs = self.restraints(atoms)
        excess = springs.excess(distances(atoms, springs.pairs))
        cost = np.square(atoms[self.guided] - guide).sum() + self.joints.stiffness @ turns**2
        return Pose(atoms, turns, springs, excess, float(cost + springs.stiffness @ excess**2))

    def _step(self, pose: Pose, guide: Guide, damping: float) -> tuple[Turns, float]:
        """The step, and what it would gain if the atoms moved in straight lines."""
        joints, centre = self.joints, guide.mean(axis=0)
        atoms, (pairs, *_, stiffness) = pose.atoms - centre, pose.springs
        inertia = joints.inertia(atoms, self.guided, damping=damping)
        pull = joints.torques(atoms, self.guided, guide - pose.atoms[self.guided])
        pull[6:] -= joints.stiffness * pose.turns
        slopes = np.zeros((len(pull), len(pairs)))
        if len(pairs):
            directions = unit(atoms[pairs[:, 1]] - atoms[pairs[:, 0]])
            moved = (joints.places[:, None, None] <= joints.skeleton.reach[pairs]).astype(np.int8)
            wrenches = np.hstack([cross(atoms[pairs[:, 1]], directions), directions])
            slopes[6:] = joints.twists(atoms) @ wrenches.T * (moved[..., 1] - moved[..., 0])
            pull -= slopes @ (stiffness * pose.excess)
        # The strained springs are few, so they correct the bare chain's step (Woodbury's identity).
        bare, held = np.hsplit(inertia.whitened(np.column_stack([pull, slopes])), [1])
        yielding = np.linalg.solve(held.T @ held + np.diag(1 / stiffness), held.T @ bare)
        step = inertia.turns((bare - held @ yielding)[:, 0])
        return step[6:], float(step @ pull + damping * step @ step)
