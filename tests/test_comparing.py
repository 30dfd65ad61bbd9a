"""Scores, rigid domains, the kind of change, and telling distances."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tmtools
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import foldstates
from foldstates.cli.main import main
from foldstates.states.comparison import compare_chains
from foldstates.states.motion import motion_between
from foldstates.structures.region import region_text, residues_in
from foldstates.structures.tm_score import tm_score
from foldstates_client.settings import Settings

from .support.ensembles import CLOSED, OPEN
from .support.inputs import CLOSED_KINASE, OPEN_KINASE, read_tsv

KINDS = dict.fromkeys(("adk", "mbp", "cystine_bp", "bpgm"), "hinge")
KINDS |= dict.fromkeys(("kaib", "rfah", "xcl1", "mad2"), "fold switch")


def test_the_command_names_adenylate_kinases_core_and_two_moving_domains(capsys):
    arguments = ["compare", str(OPEN_KINASE), str(CLOSED_KINASE), "--region", "122-159"]
    assert main([*arguments, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["motion"], found["paired_residues"], found["identity"]) == ("hinge", 214, 1)
    assert [found["tm_score"], found["tm_align"]] == pytest.approx([0.684, 0.682], abs=0.002)
    assert found["rmsd"] == pytest.approx(7.13, abs=0.01)
    assert found["region_rmsd"] < 1 < 10 < found["displacement"]["149"]
    core, *moving = (residues_in(OPEN, domain["residues"]) for domain in found["domains"])
    assert core[[10, 90, 200]].all()
    assert sorted(part[[44, 139]].tolist() for part in moving) == [[False, True], [True, False]]
    assert all(40 < domain["rotation"] < 60 for domain in found["domains"][1:])
    assert main(arguments) == 0
    assert "Domain 3" in capsys.readouterr().out


def test_telling_pairs_have_the_distances_that_they_state():
    pairs = foldstates.compare(OPEN_KINASE, CLOSED_KINASE).pairs
    assert {method for pair in pairs for method in pair.suits} == {"cross-link", "DEER", "FRET"}
    for pair in pairs:
        one, other = (OPEN.labels.index(label) for label in pair.residues)
        true = [
            np.linalg.norm(c.alpha_carbons[one] - c.alpha_carbons[other]) for c in (OPEN, CLOSED)
        ]
        assert pair.distances == pytest.approx(true, abs=0.06)
        assert abs(true[0] - true[1]) > 10


@given(st.integers(0, 10**6), st.floats(25, 150), st.integers(130, 170))
@settings(max_examples=15)
def test_a_known_turn_is_recovered(seed, degrees, cut):
    random = np.random.default_rng(seed)
    axis, pivot = Rotation.random(random_state=seed).apply([0, 0, 1]), OPEN.alpha_carbons[cut]
    turn, positions = Rotation.from_rotvec(degrees * axis, degrees=True), OPEN.positions.copy()
    positions[cut:] = (positions[cut:] - pivot) @ turn.as_matrix().T + pivot
    elsewhere = positions @ Rotation.random(random_state=seed + 1).as_matrix() + 30
    noisy = elsewhere + random.normal(0, 0.1, (214, 1, 3))
    motion = motion_between(OPEN, replace(OPEN, positions=noisy))
    _, moving = motion.domains
    assert moving.rotation == pytest.approx(degrees, abs=2)
    assert np.dot(moving.axis, axis) > 0.99
    assert np.linalg.norm(np.cross(pivot - moving.axis_point, axis)) < 1
    assert np.abs(np.flatnonzero(motion.hinges) - cut).max() < 10


@given(st.integers(0, 10**6), st.integers(20, 214), st.floats(0, 2))
@settings(max_examples=25)
def test_the_tm_score_is_tm_aligns_for_a_fixed_pairing(seed, length, noise):
    random = np.random.default_rng(seed)
    start = random.integers(215 - length)
    points, targets = (chain.alpha_carbons[start : start + length] for chain in (OPEN, CLOSED))
    points, letters = points + random.normal(0, noise, points.shape), "A" * length
    theirs = tmtools.tm_align(points, targets, letters, letters, alignment=[letters, letters])
    assert tm_score(points, targets) == pytest.approx(theirs.tm_norm_chain1, abs=0.005)


def test_numbering_tags_gaps_and_mutations_do_not_matter():
    kept = CLOSED.select(np.r_[3:80, 90:214])
    other = replace(
        kept,
        sequence=kept.sequence[:20] + "W" + kept.sequence[21:],
        residue_ids=[(number + 1000, "") for number in range(len(kept))],
    )
    found, _ = compare_chains([OPEN], [other])
    assert (found.paired_residues, found.motion, found.identity) == (201, "hinge", 0.995)
    assert "85" not in found.displacement
    assert compare_chains([OPEN], [OPEN])[0].motion == "none"


def test_a_homologue_shows_its_identity_and_a_stranger_is_refused():
    def variant(share):
        random = np.random.default_rng(0)
        letters = (
            random.choice(list("ADEKLS")) if random.random() < share else a for a in OPEN.sequence
        )
        return replace(CLOSED, sequence="".join(letters))

    assert compare_chains([OPEN], [variant(0.6)])[0].identity == pytest.approx(0.45, abs=0.08)
    with pytest.raises(foldstates.FoldStatesError, match="not the same protein"):
        compare_chains([OPEN], [variant(0.95)])


@given(st.sets(st.integers(0, 213), min_size=5))
def test_a_region_reads_back_as_it_is_written(places):
    inside = np.isin(range(214), list(places))
    np.testing.assert_array_equal(residues_in(OPEN, region_text(OPEN, inside)), inside)


def test_regions_as_people_type_them():
    for text in ("-3-10,20-30", " -3 – 10, 20 - 30", "-3:10+20-30"):
        assert Settings.parse({"region": text}).region == "-3-10,20-30"
    for text, problem in (("155-118", "region must be"), ("300-400", "is numbered 1-214")):
        with pytest.raises(foldstates.FoldStatesError, match=problem):
            foldstates.compare(OPEN_KINASE, CLOSED_KINASE, region=text)


def test_real_pairs_have_the_recorded_scores_and_kinds(real_data):
    for row in read_tsv(real_data / "pairs.tsv"):
        found = foldstates.compare(
            *(f"{real_data / row[f'file{n}']}:{row[f'chain{n}']}" for n in "12")
        )
        best = max(float(row["tmalign_norm1"]), float(row["tmalign_norm2"]))
        assert found.tm_align == pytest.approx(best, abs=0.005), row
        if found.paired_residues == int(row["n_seq_matched"]):
            expected = float(row["tm_fixed_seq_alignment_norm_matched"])
            assert found.tm_score == pytest.approx(expected, abs=0.005), row
            assert found.rmsd == pytest.approx(float(row["ca_rmsd_seq_matched"]), abs=0.02), row
        assert found.motion == KINDS.get(row["protein"], found.motion), row
        assert found.motion != "fold switch" or row["protein"] in KINDS, row
