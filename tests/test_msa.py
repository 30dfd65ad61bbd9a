"""Reading alignments, fitting them to a chain, and drawing from them."""

import codecs
import gzip

import numpy as np
import pytest
from alphafold.data import parsers
from hypothesis import given
from hypothesis import strategies as st

from foldstates import FoldStatesError
from foldstates.files import text_content
from foldstates.msa.draw import draw_rows
from foldstates.msa.fitting import fit_to_chain
from foldstates.msa.reading import parse_msa
from foldstates.msa.tokens import GAP, MASK
from foldstates.structures.chain import Chain
from foldstates.structures.reading import read_chain

from .support.inputs import OPEN_KINASE, mutant_a3m

CLEAN = b">query\nMKVLAT\n>a\nMKggV-AT\n>b\n-RVLcAS\n"
KINASE = read_chain(OPEN_KINASE)
KINASE_MSA = parse_msa(mutant_a3m(KINASE.sequence, rows=60), "msa")


@given(st.integers(0, 10**6), st.integers(1, 30))
def test_deletions_agree_with_alphafolds_parser(seed, rows):
    text = mutant_a3m("ACDEFGHIKLMNPQRSTVWY", rows, seed)
    theirs, ours = parsers.parse_a3m(text.decode()), parse_msa(text, "msa")
    first_rows = sorted({theirs.sequences.index(row) for row in theirs.sequences})
    np.testing.assert_array_equal(ours.deletions, np.array(theirs.deletion_matrix)[first_rows])


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        codecs.BOM_UTF8 + CLEAN,
        b"#6\t1\n" + CLEAN + b"\0",
        b">ss_pred\nCCHHHC\n>ss_conf\n999999\n" + CLEAN,
        CLEAN.replace(b"MKgg", b"MK\ng.g ").rstrip(),
        CLEAN + b"\n\n>repeat\nMKVaLAT\n",
    ],
)
def test_files_as_saved_read_like_the_clean_one(saved):
    for content, name in ((saved, "x.a3m"), (gzip.compress(saved), "x.a3m.gz")):
        assert parse_msa(text_content(content, name), name).to_a3m() == CLEAN


def test_gaps_in_an_aligned_fasta_query_become_insertions():
    msa = parse_msa(b">q\n-MK--VL-\n>a\nAMKGGV-C\n>b\n-MR-AVL-\n", "x.afa")
    assert msa.rows == [b"MKVL", b"MKggV-", b"MRaVL"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "holds no sequence"),
        (b"MKVLAT\n", "begins with 'MKVLAT'"),
        (CLEAN.decode().encode("utf-16"), "as plain text"),
        (b">q\n\n", "no residue"),
        (b">q\n---\n", "all gaps"),
        (CLEAN + b">short\nMKV\n", r"sequence 4 \('short'\) has 3 aligned columns"),
        (CLEAN + b">odd\nMKV?AT\n", r"holds '\?'"),
        (b"# STOCKHOLM 1.0\nq MKV\n", "cut short"),
    ],
)
def test_a_bad_file_is_explained(text, message):
    with pytest.raises(FoldStatesError, match=message):
        parse_msa(text, "x.a3m")


@given(st.integers(0, 40), st.integers(150, 214))
def test_an_msa_of_a_stretch_of_the_chain_stays_in_one_piece(start, end):
    msa = parse_msa(mutant_a3m(KINASE.sequence[start:end], rows=9), "msa")
    fitted, _, _ = fit_to_chain(msa, Chain.from_sequence("whole", KINASE.sequence))
    np.testing.assert_array_equal(fitted.tokens[:, start:end], msa.tokens)


@given(st.integers(0, 40), st.integers(120, 214), st.sampled_from(["", "HHHHHHHH"]))
def test_a_trimmed_or_tagged_chain_keeps_its_columns(start, end, tag):
    # Inside the query a tag has residues to pair with, so tags go on whole ends only.
    sequence = KINASE.sequence[start:end] + tag * (end == 214)
    fitted, chain, _ = fit_to_chain(KINASE_MSA, Chain.from_sequence("cut", sequence))
    assert fitted.query == chain.sequence == sequence
    np.testing.assert_array_equal(fitted.tokens[:, : end - start], KINASE_MSA.tokens[:, start:end])
    np.testing.assert_array_equal(
        fitted.deletions[:, 1 : end - start], KINASE_MSA.deletions[:, start + 1 : end]
    )
    assert (fitted.tokens[1:, end - start :] == GAP).all()


def test_tags_and_mutations_are_fitted_and_reported():
    sequence = "HHHHHH" + KINASE.sequence[:50] + "W" + KINASE.sequence[51:] + "WWW"
    fitted, _, (note,) = fit_to_chain(KINASE_MSA, Chain.from_sequence("tagged", sequence))
    np.testing.assert_array_equal(fitted.tokens[1:, 6:-3], KINASE_MSA.tokens[1:])
    assert "substitutions: 1; residues that the MSA does not cover: 9" in note


def test_a_missing_loop_is_filled_and_never_joined():
    broken = KINASE.select(np.r_[:120, 135:214])
    fitted, filled, (note,) = fit_to_chain(KINASE_MSA, broken)
    assert fitted.query == filled.sequence == KINASE.sequence
    assert filled.residue_ids == KINASE.residue_ids
    assert "15 residues missing between 120 and 136" in note
    with pytest.raises(FoldStatesError, match="lacks the residues between 120 and 136"):
        fit_to_chain(parse_msa(mutant_a3m(broken.sequence, 3), "msa"), broken)


def test_another_proteins_msa_is_refused():
    with pytest.raises(FoldStatesError, match="The MSA is not for"):
        fit_to_chain(KINASE_MSA, Chain.from_sequence("other", KINASE.sequence[::-1]))


@given(st.integers(1, 80), st.integers(0, 80), st.integers(0, 10**6))
def test_a_draw_starts_with_the_query_and_repeats_no_row(depth, extra_depth, seed):
    random = np.random.default_rng(seed)
    draw = draw_rows(
        KINASE_MSA, depth=depth, extra_depth=extra_depth, mask_fraction=0.0, random=random
    )
    rows = [*draw.centre_rows, *draw.extra_rows]
    assert rows[0] == 0
    assert len(draw.centre_rows) == min(depth, 60)
    assert len(set(rows)) == len(rows) == min(depth + extra_depth, 60)
    np.testing.assert_array_equal(draw.masked_centres, KINASE_MSA.tokens[draw.centre_rows])


def test_masking_has_the_published_shares():
    length = 40_000
    msa = parse_msa(b">q\n%s\n>gaps\n%s\n" % (b"A" * length, b"-" * length), "msa")
    draw = draw_rows(
        msa, depth=1, extra_depth=0, mask_fraction=0.5, random=np.random.default_rng(0)
    )
    shares = np.bincount(draw.masked_centres[0]) / (0.5 * length)
    assert shares[MASK] == pytest.approx(0.7, abs=0.01)
    assert shares[GAP] == pytest.approx(0.1 / 2, abs=0.005)  # from the profile, which is half gaps
    assert shares[1:20].sum() == pytest.approx(0.1 * 19 / 20, abs=0.005)
    assert (msa.tokens[0] == 0).all(), "the alignment itself is never masked"
