"""Internal coordinates, morphs and the modes engine."""

import shutil
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from Bio.PDB.vectors import Vector, calc_dihedral
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from foldstates.cli.main import main
from foldstates.engines.modes import ModesEngine
from foldstates.engines.plan import plan_samples
from foldstates.states.comparison import score
from foldstates.structures.bonds import bonds, disulfides
from foldstates.structures.reading import read_chain, read_frames
from foldstates.structures.residues import CA, CB, C, N
from foldstates.structures.superposition import rmsd, superposed
from foldstates.torsion.distogram import Distogram
from foldstates.torsion.joints import Joints
from foldstates.torsion.morph import morph
from foldstates.torsion.route import crossings
from foldstates.torsion.skeleton import DIHEDRAL, Skeleton
from foldstates.torsion.springs import dihedral_energy, total
from foldstates_client.settings import Settings

from .support.geometry import close_alpha_carbons, morph_faults, noisy_distogram
from .support.inputs import CLOSED_KINASE, OPEN_KINASE, bond_lengths, read_tsv

OPEN = read_chain(OPEN_KINASE)
CLOSED = superposed(read_chain(CLOSED_KINASE), OPEN)


def bend(chain, count, seed=0):
    engine = ModesEngine(chain, seed)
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


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(5, 214))
def test_the_inertia_is_that_of_a_jacobian_by_finite_differences(seed, residues):
    random, skeleton = np.random.default_rng(seed), Skeleton(OPEN.select(np.arange(residues)))
    joints = Joints(skeleton, random.random(residues - 1) < 0.95)
    internal, alphas = skeleton.measure(skeleton.atoms_of(OPEN)), skeleton.alpha_carbons
    atoms = skeleton.build(internal)
    step = random.standard_normal(6 + len(joints.places))
    turned = skeleton.build(joints.turned(internal, 1e-8 * step[6:]))
    moves = (turned - atoms)[alphas] / 1e-8 + np.cross(step[:3], atoms[alphas]) + step[3:6]
    torques = joints.torques(atoms, alphas, moves) + (1 + np.r_[[0] * 6, joints.stiffness]) * step
    inertia = joints.inertia(atoms, alphas, damping=1.0)
    solved = inertia.turns(inertia.whitened(torques[:, None])[:, 0])
    np.testing.assert_allclose(solved, step, atol=0.01)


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

    assert_sound(frames)


def assert_sound(frames, clashes=0):
    faults = morph_faults(frames)
    assert faults["bond"] < 0.05, faults
    assert faults["angle"] < 5, faults
    assert faults["step"] < 4, faults
    assert faults["clashes"] <= clashes, faults


def test_real_pairs_morph_soundly(real_data):
    for row in read_tsv(real_data / "pairs.tsv"):
        start, end = (read_chain(f"{real_data / row[f'file{n}']}:{row[f'chain{n}']}") for n in "12")
        frames = morph([start, superposed(end, start)], 29)
        refolds = int(row["kind_model_labelled"] == "fold switch")
        assert_sound(frames, clashes=refolds)
        route = np.array([frame.alpha_carbons for frame in frames])
        assert len(crossings(route, frames[0].steps < 4.5)) <= refolds
        hands = np.array([handedness(frame) for frame in frames])
        assert (hands == hands[0])[:, hands[0] == hands[-1]].all()


def test_a_link_that_passes_through_another_is_counted():
    chain = np.array([[-2, 0, 0], [2, 0, 0], [40, 0, 0], [40, 40, 0], [0, 2, 1], [0, -2, 1]], float)
    joined = np.array([True, False, False, False, True])
    for shift, count in (([0, 0, -2], 1), ([5, 0, -2], 0), ([0, 0, -0.5], 0)):
        moved = chain + np.outer(np.arange(6) > 3, shift)
        assert len(crossings(np.array([chain, moved]), joined)) == count


def test_the_morph_command_tours_its_stops_and_overwrites_no_other_file(tmp_path, capsys):
    stops = [str(OPEN_KINASE), str(CLOSED_KINASE), str(OPEN_KINASE)]
    for name in ("tour.cif", "tour.cif", "tour.pdb", "tour.pdb"):
        assert main(["morph", *stops, "--frames", "4", "--out", str(tmp_path / name)]) == 0
        assert len(gemmi.read_structure(str(tmp_path / name))) == 7
    frames = read_frames(tmp_path / "tour.cif")
    assert rmsd(frames[3].alpha_carbons, CLOSED.alpha_carbons) < 0.002
    shutil.copy(OPEN_KINASE, own := tmp_path / "own.pdb")
    assert main(["morph", *stops, "--out", str(own)]) == 1
    assert own.read_bytes() == OPEN_KINASE.read_bytes()
    assert main(["morph", *stops, "--frames", "1", "--out", str(tmp_path / "x.cif")]) == 1
    assert "frames must be a whole number from 2 to 250" in capsys.readouterr().err


@given(st.integers(0, 10**6))
@settings(max_examples=8)
def test_every_gradient_equals_a_finite_difference(seed):
    random, chain = np.random.default_rng(seed), OPEN.select(np.r_[3:15, 20:30])
    skeleton, joined = Skeleton(chain), chain.steps < 4.5
    joints, internal = (
        Joints(skeleton, joined, bend=True),
        skeleton.measure(skeleton.atoms_of(chain)),
    )
    energy = total(
        Distogram(**noisy_distogram(CLOSED.select(np.r_[33:55]), seed)).potential(skeleton),
        dihedral_energy(np.arange(3, 40, 4), random.uniform(-3, 3, 10), 2.0),
    )
    atoms = skeleton.build(internal)
    forces = energy(atoms)[1]
    turns, chis = (random.normal(0, 1e-6, len(x)) for x in (joints.places, joints.chi_atoms))
    # A length or an angle at a gap also carries the oxygen before it, which is left out.
    turns[joints.kinds != DIHEDRAL] = 0
    expected = joints.torques(atoms, np.arange(len(atoms)), forces)[6:] @ turns
    expected += joints.chi_torques(atoms, forces) @ chis
    moved = joints.turned(internal, turns)
    moved[joints.chi_atoms, DIHEDRAL] += chis
    assert energy(skeleton.build(moved))[0] - energy(atoms)[0] == pytest.approx(expected, rel=0.02)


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
        assert close_alpha_carbons(sample.alpha_carbons) == 0
    assert max(score(sample, CLOSED).tm_score for sample in samples) > 0.73


def test_modes_stop_short_of_a_clash_that_the_restraints_would_allow(monkeypatch):
    monkeypatch.setattr("foldstates.torsion.restraints._CONTACT_STIFFNESS", 1e-4)
    assert not any(close_alpha_carbons(sample.alpha_carbons) for sample in bend(CLOSED, 8))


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
