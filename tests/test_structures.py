"""Reading, writing and scoring chains."""

from dataclasses import replace

import numpy as np
import pytest
from Bio.PDB import MMCIFParser, PDBParser, Superimposer
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from foldstates import FoldStatesError
from foldstates.states.comparison import score
from foldstates.structures.chain import complete_numbering
from foldstates.structures.reading import read_chain, read_prediction
from foldstates.structures.residues import SLOT
from foldstates.structures.superposition import superposed
from foldstates.structures.writing import to_mmcif

from .support.inputs import CLOSED_KINASE, OPEN_KINASE, bond_lengths, read_tsv

OPEN, CLOSED = read_chain(OPEN_KINASE), read_chain(CLOSED_KINASE)


def test_biopython_reads_what_is_written(tmp_path):
    ids = [(-3, ""), (-3, "A"), *((number, "") for number in range(212))]
    chain = replace(OPEN, chain_id="Ax", residue_ids=ids, plddt=np.linspace(20, 90, 214))
    (tmp_path / "x.cif").write_bytes(to_mmcif([chain], {"engine": 'it\'s "quoted"\ntext'}))
    residues = list(MMCIFParser(QUIET=True).get_structure("x", tmp_path / "x.cif")[0]["Ax"])
    assert [(r.id[1], r.id[2].strip()) for r in residues] == ids
    assert sum(map(len, residues)) == chain.present.sum()
    for index, residue in enumerate(residues):
        for atom in residue:
            assert atom.coord == pytest.approx(chain.positions[index, SLOT[atom.id]], abs=1e-3)
            assert atom.bfactor == pytest.approx(chain.plddt[index], abs=0.01)
    np.testing.assert_allclose(read_prediction(tmp_path / "x.cif").plddt, chain.plddt, atol=0.01)


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_line_ends_do_not_matter(line_end, tmp_path):
    (tmp_path / "x.pdb").write_bytes(OPEN_KINASE.read_bytes().replace(b"\n", line_end))
    np.testing.assert_array_equal(read_chain(tmp_path / "x.pdb").positions, OPEN.positions)


def test_unresolved_residues_survive_a_file(tmp_path):
    resolved = np.r_[4:100, 110:210]
    chain = OPEN.select(resolved).spread_over(OPEN.sequence, resolved)
    (tmp_path / "x.cif").write_bytes(to_mmcif([chain]))
    again = read_chain(tmp_path / "x.cif")
    assert (again.sequence, again.residue_ids) == (OPEN.sequence, OPEN.residue_ids)
    np.testing.assert_array_equal(np.flatnonzero(again.resolved), resolved)


@given(st.dictionaries(st.integers(0, 79), st.integers(-5, 40), min_size=1))
def test_numbering_keeps_what_is_known_and_never_repeats(numbers):
    known = {place: (n, "") for n, place in {n: place for place, n in numbers.items()}.items()}
    ids = complete_numbering(known, 80)
    assert len(set(ids)) == 80
    assert all(ids[place] == residue_id for place, residue_id in known.items())


def test_the_bond_table_matches_a_crystal_structure():
    lengths = bond_lengths(CLOSED)
    rings = sum(CLOSED.sequence.count(code) for code in "PFYHWW")
    assert len(lengths) == CLOSED.present.sum() - 1 + rings
    assert 1.1 < lengths.min() < lengths.max() < 1.95


def test_a_choice_among_chains_is_an_error_that_lists_them(tmp_path):
    atoms = [line for line in OPEN_KINASE.read_text().splitlines() if line.startswith("ATOM")]
    as_b = [f"{line[:21]}B{line[22:]}" for line in atoms]
    path = tmp_path / "two.pdb"
    path.write_text("\n".join(atoms + as_b))
    assert read_chain(path).chain_id == "A"
    path.write_text("\n".join(atoms + [line for line in as_b if int(line[22:26]) <= 50]))
    assert len(read_chain(f"{path}:B")) == 50
    for argument in (path, f"{path}:C"):
        with pytest.raises(FoldStatesError, match=r"A \(214 residues\), B \(50 residues\)"):
            read_chain(argument)


def test_rmsd_covers_all_pairs_as_biopython_computes_it():
    fixed, moving = (
        [
            residue["CA"]
            for residue in PDBParser(QUIET=True).get_structure("x", path)[0]["A"]
            if "CA" in residue
        ]
        for path in (OPEN_KINASE, CLOSED_KINASE)
    )
    theirs = Superimposer()
    theirs.set_atoms(fixed, moving)
    assert score(OPEN, CLOSED) == pytest.approx((0.684, theirs.rms, 214), abs=0.001)


@given(st.integers(0, 10**6))
def test_a_moved_renumbered_piece_with_a_gap_still_matches(seed):
    random = np.random.default_rng(seed)
    start, gap = random.integers(30), random.integers(50, 150)
    kept = np.r_[start:gap, gap + 12 : 200]
    piece = OPEN.select(kept)
    moved = replace(
        piece,
        positions=piece.positions @ Rotation.random(rng=random).as_matrix() + 30,
        residue_ids=[(number, "") for number in range(len(kept))],
    )
    for pair in ((OPEN, moved), (moved, OPEN)):
        assert score(*pair) == pytest.approx((1, 0, len(kept)), abs=1e-4)
    np.testing.assert_allclose(superposed(moved, OPEN).positions, piece.positions, atol=1e-6)


def test_a_mirror_image_is_not_a_match():
    assert score(OPEN, replace(OPEN, positions=-OPEN.positions)).rmsd > 10


def test_scores_of_real_pairs(real_data):
    for row in read_tsv(real_data / "pairs.tsv"):
        first, second = (
            read_chain(f"{real_data / row['file' + n]}:{row['chain' + n]}") for n in "12"
        )
        ours = score(first, second)
        # The table's alignment pairs one end residue differently in KRAS and in Mad2.
        same_pairing = row["protein"] not in ("kras", "mad2")
        assert ours.tm_score == pytest.approx(
            float(row["tm_fixed_seq_alignment_norm_matched"]), abs=0.005
        )
        if same_pairing:
            assert ours.paired_residues == int(row["n_seq_matched"])
            assert ours.rmsd == pytest.approx(float(row["ca_rmsd_seq_matched"]), abs=0.02)
