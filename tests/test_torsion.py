"""Internal coordinates, morphs and the modes engine."""

from dataclasses import replace

import numpy as np
import pytest
from Bio.PDB.vectors import Vector, calc_dihedral
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from foldstates.engines.modes import ModesEngine
from foldstates.engines.plan import plan_samples
from foldstates.states.comparison import score
from foldstates.structures.bonds import bonds, disulfides
from foldstates.structures.reading import read_chain
from foldstates.structures.residues import CA, CB, C, N
from foldstates.structures.superposition import rmsd, superposed
from foldstates.torsion.morph import morph
from foldstates.torsion.skeleton import DIHEDRAL, Skeleton
from foldstates_client.settings import Settings

from .support.inputs import CLOSED_KINASE, OPEN_KINASE, bond_lengths

OPEN = read_chain(OPEN_KINASE)
CLOSED = superposed(read_chain(CLOSED_KINASE), OPEN)


def bend(chain, count, seed=0):
    engine = ModesEngine(chain)
    plan = plan_samples(Settings(engine="modes", samples=count, seed=seed))
    return [engine.sample(planned) for planned in plan]


def handedness(chain):
    n, c, beta = (chain.positions[:, slot] - chain.positions[:, CA] for slot in (N, C, CB))
    return np.sign((np.cross(n, c) * beta).sum(axis=1))


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_any_subset_of_atoms_is_rebuilt_from_its_internal_coordinates(seed, missing):
    random = np.random.default_rng(seed)
    chain = OPEN.select(np.sort(random.choice(40, 25, replace=False)))
    dropped = random.random(chain.present.shape) < missing
    dropped[:, CA] = False
    chain.positions[dropped] = np.nan
    skeleton = Skeleton(chain)
    atoms = skeleton.atoms_of(chain)
    assert rmsd(skeleton.build(skeleton.measure(atoms)), atoms) < 1e-6


def test_dihedrals_are_biopythons():
    skeleton = Skeleton(OPEN)
    atoms = skeleton.atoms_of(OPEN)
    spine = [Vector(*point) for point in atoms[skeleton.spine[:30]]]
    expected = [calc_dihedral(*spine[start : start + 4]) for start in range(27)]
    np.testing.assert_allclose(skeleton.measure(atoms)[skeleton.spine[3:30], DIHEDRAL], expected)


def test_a_morph_of_adenylate_kinase_is_smooth_and_whole():
    frames = morph([OPEN, CLOSED], 29)
    assert len(frames) == 30
    np.testing.assert_array_equal(frames[0].positions, OPEN.positions)
    np.testing.assert_array_equal(frames[-1].alpha_carbons, CLOSED.alpha_carbons)
    path = np.array([frame.alpha_carbons for frame in frames])
    assert np.linalg.norm(np.diff(path, axis=0), axis=-1).max() < 1.5
    assert min(pdist(points).min() for points in path) > 2.8
    for frame in frames:
        np.testing.assert_array_equal(handedness(frame), handedness(OPEN))

    pairs = bonds(frames)
    lengths = np.array([bond_lengths(frame, pairs) for frame in frames])
    ends = lengths[[0, -1]]
    error = np.maximum(lengths - ends.max(axis=0), ends.min(axis=0) - lengths).max(axis=0)
    # A proline ring that changes its pucker is the one thing that torsions cannot keep closed.
    residue = np.nonzero(frames[0].present)[0][pairs]
    in_proline = (np.array(list(OPEN.sequence))[residue] == "P").all(axis=1)
    assert error[~in_proline].max() < 0.02
    assert error[in_proline].max() < 0.4


def test_a_morph_spans_gaps_and_mutations():
    mutant = replace(CLOSED, sequence="W" + CLOSED.sequence[1:]).select(np.r_[:80, 90:214])
    frames = morph([OPEN, mutant], 4)
    assert [len(frame) for frame in frames] == [204] * 5
    assert frames[2].present[0].sum() == 5
    assert rmsd(frames[2].alpha_carbons, frames[0].alpha_carbons) == pytest.approx(3.6, abs=0.5)


def test_modes_keep_bonds_and_reach_towards_the_closed_state():
    samples = bend(OPEN, 10)
    for sample in samples:
        np.testing.assert_allclose(bond_lengths(sample), bond_lengths(OPEN), atol=1e-6)
        assert score(sample, OPEN).rmsd > 1.5
        assert pdist(sample.alpha_carbons).min() > 2.8
    assert max(score(sample, CLOSED).tm_score for sample in samples) > 0.73


def test_modes_repeat_with_a_seed_and_work_on_alpha_carbons_alone():
    trace = OPEN.select(np.arange(60))
    trace.positions[:, np.arange(37) != CA] = np.nan
    (first,), (again,), (other,) = bend(trace, 1), bend(trace, 1), bend(trace, 1, seed=1)
    np.testing.assert_array_equal(first.positions, again.positions)
    assert rmsd(first.alpha_carbons, other.alpha_carbons) > 0.1
    np.testing.assert_allclose(first.steps, trace.steps, atol=1e-6)


def test_modes_keep_disulfides(real_data):
    lysozyme = read_chain(real_data / "awkward/4lzt_NoNO3.pdb")
    assert len(disulfides([lysozyme])) == 4
    for sample in bend(lysozyme, 10):
        lengths = bond_lengths(sample, bonds([lysozyme]))
        np.testing.assert_allclose(lengths, bond_lengths(lysozyme), atol=0.1)
        assert score(sample, lysozyme).rmsd > 1
