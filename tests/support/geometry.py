"""Judging frames and models without the product's own code for it."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr

from foldstates.structures.bonds import bonds
from foldstates.structures.residues import CA, CB, SG, C, N, O


def _beyond_the_ends(values):
    ends = values[[0, -1]]
    return float(np.maximum(values - ends.max(axis=0), ends.min(axis=0) - values).max())


def close_alpha_carbons(points):
    return sum(j - i > 2 for i, j in KDTree(points).query_pairs(3.0))


def morph_faults(frames):
    """The worst bond (Å) and angle (degrees) beyond their ends' range, step, and clash count."""
    atoms, pairs = np.array([frame.positions[frame.present] for frame in frames]), bonds(frames)
    partners = {}
    for one, other in pairs.tolist():
        partners.setdefault(one, []).append(other)
        partners.setdefault(other, []).append(one)
    a, b, c = np.array(
        [(a, b, c) for b, ends in partners.items() for a, c in combinations(ends, 2)]
    ).T
    arms = [atoms[:, end] - atoms[:, b] for end in (a, c)]
    cosines = (arms[0] * arms[1]).sum(-1) / np.prod(np.linalg.norm(arms, axis=-1), axis=0)
    trace = np.array([frame.alpha_carbons for frame in frames])
    return {
        "bond": _beyond_the_ends(
            np.linalg.norm(atoms[:, pairs[:, 0]] - atoms[:, pairs[:, 1]], axis=-1)
        ),
        "angle": _beyond_the_ends(np.degrees(np.arccos(cosines))),
        "step": float(np.linalg.norm(np.diff(trace, axis=0), axis=-1).max()),
        "clashes": max(map(close_alpha_carbons, trace)),
    }


def peptide_errors(chain, joined=None):
    lengths = np.linalg.norm(chain.positions[:-1, C] - chain.positions[1:, N], axis=1)
    return np.abs(lengths[np.isfinite(lengths) if joined is None else joined] - 1.33)


def clashes(chain):
    """Heavy atoms of different residues under 2.2 Å apart, other than a peptide's or a bridge's."""
    residues, slots = np.nonzero(chain.present)
    i, j = KDTree(chain.positions[chain.present]).query_pairs(2.2, output_type="ndarray").T
    linked = (residues[j] == residues[i] + 1) & (slots[j] == N) & np.isin(slots[i], (CA, C, O))
    linked |= (residues[j] == residues[i] + 1) & (slots[j] == CA) & (slots[i] == C)
    return int(
        ((residues[i] != residues[j]) & ~linked & ((slots[i] != SG) | (slots[j] != SG))).sum()
    )


def with_noise(chain, spread, seed=0):
    noise = np.random.default_rng(seed).normal(0, spread, chain.positions.shape)
    return replace(chain, positions=chain.positions + noise)


def noisy_distogram(chain, seed=0):
    """Cβ distances with 0.5 Å of noise, blurred by 1 Å into AlphaFold2's 64 bins."""
    points = np.where(chain.present[:, CB, None], chain.positions[:, CB], chain.alpha_carbons)
    noise = np.triu(np.random.default_rng(seed).normal(0, 0.5, (len(chain),) * 2), 1)
    distances = np.linalg.norm(points[:, None] - points, axis=-1) + noise + noise.T
    edges = np.linspace(2.3125, 21.6875, 63)
    chances = np.diff(ndtr(edges - distances[..., None]), prepend=0, append=1)
    return {"sequence": chain.sequence, "probabilities": chances, "edges": edges}
