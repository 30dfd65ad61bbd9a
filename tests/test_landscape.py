"""Principal components, against SciPy's SVD of the plain distances."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import svd
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from foldstates.states.landscape import PrincipalComponents
from foldstates.structures.reading import read_chain
from foldstates.structures.superposition import superposed

from .support.inputs import CLOSED_KINASE, OPEN_KINASE

STRETCH = np.arange(105, 165)
OPEN = read_chain(OPEN_KINASE).select(STRETCH)
CLOSED = superposed(read_chain(CLOSED_KINASE).select(STRETCH), OPEN)


def between(share, seed):
    """Part of the way to the closed form, shaken, and turned at random."""
    noise = np.random.default_rng(seed).normal(0, 0.3, (len(OPEN), 1, 3))
    positions = OPEN.positions + share * (CLOSED.positions - OPEN.positions) + noise
    return replace(OPEN, positions=positions @ Rotation.random(rng=seed).as_matrix())


def project(samples, crystals=()):
    components = PrincipalComponents(crystals)
    for number, sample in enumerate(samples, 1):
        components.add(number, sample)
    return components.project()


def test_they_are_those_of_the_distances():
    samples = [between(share, seed) for seed, share in enumerate(np.linspace(0, 1, 15))]
    distances = np.array([pdist(sample.alpha_carbons) for sample in samples])
    left, sizes, _ = svd(distances - distances.mean(axis=0), full_matrices=False)
    projection = project(samples)
    expected = left[:, :2] * sizes[:2] / np.sqrt(distances.shape[1])
    np.testing.assert_allclose(np.abs([*projection.samples.values()]), np.abs(expected), atol=0.002)
    assert projection.shares == pytest.approx(sizes[:2] ** 2 / (sizes**2).sum(), abs=0.001)
    assert project(samples[:2]) is None


def test_a_crystal_with_a_missing_loop_lies_by_its_kind():
    samples = [between(seed % 2, seed) for seed in range(10)]
    gapped = CLOSED.select(np.r_[:20, 28:60])
    projection = project(samples, [OPEN, gapped])
    apart = abs(projection.samples[1][0] - projection.samples[2][0])
    for crystal, sample in zip(projection.crystals, (1, 2), strict=True):
        assert abs(crystal[0] - projection.samples[sample][0]) < 0.1 * apart


def test_a_floppy_tail_does_not_take_the_first_axis():
    samples = [between(seed % 2, seed) for seed in range(12)]
    for seed, sample in enumerate(samples):
        sample.positions[:8] += np.random.default_rng(seed).normal(0, 6, 3)
    plddt = np.r_[np.full(8, 25.0), np.full(52, 90.0)]
    places = project([replace(sample, plddt=plddt) for sample in samples]).samples
    assert [places[n][0] * places[1][0] > 0 for n in places] == [True, False] * 6
