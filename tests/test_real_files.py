"""Files as other programs write them."""

import io
import re
import tarfile

import numpy as np
import pytest
from alphafold.data import parsers
from Bio import AlignIO
from hypothesis import given
from hypothesis import strategies as st

import foldstates
from foldstates import FoldStatesError
from foldstates.files import read_text
from foldstates.msa.fitting import depth_notes, fit_to_chain
from foldstates.msa.reading import parse_msa, read_records
from foldstates.runs.job import job_from_files
from foldstates.structures.chain import Chain
from foldstates.structures.reading import read_chain
from foldstates_client.settings import Settings

from .support.awkward import first_chain
from .support.inputs import OPEN_KINASE, SMALL_MSA, mutant_a3m, read_tsv

KINASE = read_chain(OPEN_KINASE)
ATOMS = [line for line in OPEN_KINASE.read_text().splitlines() if line.startswith("ATOM")]
ALIGNED = b">q\nMK--VLAT\n>a\nMKGGV-AT\n>b\n-R--VLAS\n"


def recorded(real_data, folder):
    rows = read_tsv(real_data / "PROVENANCE.tsv")
    return {real_data / r["file"]: r["measured"] for r in rows if r["file"].startswith(folder)}


def test_every_awkward_structure_has_its_recorded_residues(real_data, tmp_path):
    for path, measured in recorded(real_data, "awkward/").items():
        count, first, last = re.match(r"(\d+) CA .*\((-?\d+)\.\.(\d+)\)", measured).groups()
        chain = first_chain(path)
        resolved = chain.select(np.flatnonzero(chain.resolved))
        assert (len(resolved), resolved.labels[0], resolved.labels[-1]) == (int(count), first, last)
        assert "X" not in chain.sequence
        source = f"{path}:{chain.chain_id}" if ":" in chain.name else path
        run = foldstates.sample(source, tmp_path / path.name, engine="modes", samples=1)
        assert read_chain(run.samples[0]).labels == chain.labels


def test_every_real_msa_has_its_recorded_depth(real_data):
    for path, measured in recorded(real_data, "msas/").items():
        length, depth, unique = map(int, re.findall(r"\d+", measured)[:3])
        text = read_text(path)
        if path.name.endswith(".tar.gz"):
            with tarfile.open(path) as archive:
                text = b"".join(archive.extractfile(m).read() for m in archive if "a3m" in m.name)
        msa = parse_msa(text, path.name)
        rows = [b"".join(letters.split()) for _, letters in read_records(text, path.name)]
        assert (len(msa.query), len(rows), len(set(rows))) == (length, depth, unique), path.name
        # Our depth can be lower: as in AlphaFold2, rows that differ only by insertions are repeats.
        columns = [row.translate(None, bytes(range(97, 123))) for row in rows]
        kept = np.frombuffer(columns[0], np.uint8) != ord("-")
        assert msa.depth == len({np.frombuffer(row, np.uint8)[kept].tobytes() for row in columns})


def test_real_msas_fit_their_structures_unless_they_are_another_proteins(real_data):
    for row in read_tsv(real_data / "msas.tsv"):
        if not row["msa"].endswith(".tar.gz"):
            msa = parse_msa(read_text(real_data / row["msa"]), "msa")
            chain = first_chain(next(real_data.rglob(f"{row['structure']}*")))
            if float(row["identity_pct"]) < 90:
                with pytest.raises(
                    FoldStatesError, match=r"first sequence, '.+', .* 7\d% identical"
                ):
                    fit_to_chain(msa, chain)
            else:
                fitted, filled, _ = fit_to_chain(msa, chain)
                assert fitted.query == filled.sequence


def test_stockholm_agrees_with_alphafolds_reader(real_data):
    text = read_text(real_data / "msas/format_jackhmmer_2q2k.sto")
    theirs, ours = parsers.parse_stockholm(text.decode()), parse_msa(text, "msa")
    assert [re.sub("[a-z]", "", row.decode()) for row in ours.rows] == theirs.sequences
    # What lies beyond the query's first residue is no insertion to us, and this file has none.
    np.testing.assert_array_equal(ours.deletions, theirs.deletion_matrix)


@pytest.mark.parametrize(
    "saved",
    [
        format(AlignIO.read(io.StringIO(ALIGNED.decode()), "fasta"), "stockholm").encode(),
        b"# STOCKHOLM 1.0\n#=GF ID x\nq MK..\na MKgg\n#=GR a PP 8899\nb -R..\n\n"
        b"q VLAT\na V-AT\nb VLAS\n#=GC RF xxxx\n//\n",
        ALIGNED.lower(),
        ALIGNED.replace(b"-", b"."),
        ALIGNED.replace(b"GGV-AT", b"GGV-at"),
        b">q\nMK..VLAT\n>a\nMKggV-AT\n>b\n-R..VLAS\n",
        b"\n \n; a comment\n" + ALIGNED.replace(b"T\n", b"T*\n"),
    ],
)
def test_one_alignment_in_many_spellings(saved):
    assert parse_msa(saved, "x").rows == [b"MKVLAT", b"MKggV-AT", b"-RVLAS"]


def test_a_sequence_whose_name_begins_like_an_annotation_is_kept():
    assert parse_msa(b">ss_pred\nCCH\n>aa_2931\nMKV\n>sa_12\nMRV\n", "x").rows == [b"MKV", b"MRV"]


@given(
    st.lists(st.tuples(st.integers(0, 400), st.integers(0, 6), st.binary(max_size=4)), max_size=6)
)
def test_a_damaged_msa_is_read_soundly_or_refused(changes):
    stockholm = b"# STOCKHOLM 1.0\nq MK..VLAT\na MKggV-AT\nb -R..VLAS\n//\n"
    for clean in (mutant_a3m("MKVLATGGSAEEL", rows=8), ALIGNED, stockholm):
        text = bytearray(clean)
        for place, length, put in changes:
            text[place % len(text) : place % len(text) + length] = put or b">"
        try:
            msa = parse_msa(bytes(text), "x")
        except FoldStatesError:
            continue
        assert msa.query.isalpha()
        assert msa.tokens.shape == msa.deletions.shape == (msa.depth, len(msa.query))
        assert parse_msa(msa.to_a3m(), "x").rows == msa.rows


def test_depth_and_coverage_are_told():
    rows = mutant_a3m(KINASE.sequence[:180], rows=40)
    msa, chain, _ = fit_to_chain(parse_msa(rows, "x"), KINASE)
    summary, shallow = depth_notes(msa, chain, [16, 32, 64, 128])
    assert summary.startswith("The MSA has 40 distinct sequences, which cover 8")
    assert summary.endswith("Few of them reach residues 181 to 214.")
    assert "too shallow for depth 64, 128." in shallow


def test_a_sequence_needs_no_header(tmp_path):
    query = parse_msa(SMALL_MSA.read_bytes(), "x").query
    (tmp_path / "q.txt").write_text(f"  1 {query[:10].lower()}\r\n 11 {query[10:]}*")
    assert job_from_files(tmp_path / "q.txt", SMALL_MSA, [], Settings()).chain.sequence == query


def lines(first, last, *, chain="A", shift=0, segment=""):
    return [
        f"{line[:21]}{chain}{int(line[22:26]) + shift:4}{line[26:72]}{segment:4}"
        for line in ATOMS
        if first <= int(line[22:26]) <= last
    ]


def chain_of(tmp_path, *parts, which=""):
    (tmp_path / "x.pdb").write_text("\n".join(line for part in parts for line in part), "utf-8")
    return read_chain(f"{tmp_path / 'x.pdb'}{which}")


def test_names_of_four_letters_stay_in_their_chain(tmp_path):
    names = {"HIS A": "HISEA", "LYS A": "LYSHA", "MET A   1": "NMETA   1"}
    renamed = [re.sub("|".join(names), lambda found: names[found[0]], line) for line in ATOMS]
    np.testing.assert_array_equal(chain_of(tmp_path, renamed).positions, KINASE.positions)


def test_ter_at_a_missing_loop_does_not_end_the_chain(tmp_path):
    for name in "A ":
        chain = chain_of(tmp_path, lines(1, 30, chain=name), ["TER"], lines(41, 60, chain=name))
        assert (len(chain), chain.breaks.sum()) == (50, 1)


@pytest.mark.parametrize(
    ("second", "between", "name"),
    [({"segment": "PROB"}, [], "PROB"), ({"shift": -100}, ["TER"], "2")],
)
def test_chains_with_no_names_are_not_joined(second, between, name, tmp_path):
    parts = (lines(1, 30, chain=" "), between, lines(101, 120, chain=" ", **second))
    with pytest.raises(FoldStatesError, match=rf"1 \(30 residues\), {name} \(20 residues\)"):
        chain_of(tmp_path, *parts)
    assert chain_of(tmp_path, *parts, which=f":{name}").sequence == KINASE.sequence[100:120]


def test_ligands_that_look_like_residues_are_left_out(tmp_path):
    free = [f"HETATM{line[6:]}" for line in lines(156, 156, shift=300)]
    like_sam = [f"{line[:17]}SAM{line[20:]}" for line in lines(200, 200, shift=300)]
    calcium = ["ATOM   9999 CA    CA A 600      10.000  10.000  10.000  1.00 20.00          CA"]
    for end in ([], ["TER"]):
        chain = chain_of(tmp_path, lines(1, 30), end, free, like_sam, calcium)
        assert chain.sequence == KINASE.sequence[:30]


def test_numbering_places_a_gap_between_repeated_letters(tmp_path):
    names = [line[17:20] for line in ATOMS if line[12:16] == " CA "][:26]
    header = [f"SEQRES   {n + 1} A   26  {' '.join(names[13 * n : 13 * n + 13])}" for n in (0, 1)]
    for gap in range(3, 20):
        chain = chain_of(tmp_path, header, lines(1, gap), lines(gap + 2, 26))
        assert chain.labels == Chain.from_sequence("", "A" * 26).labels


def test_a_hard_space_among_the_atoms_is_an_error_that_names_the_line(tmp_path):
    with pytest.raises(FoldStatesError, match="line 3 has a character"):
        chain_of(tmp_path, ["REMARK Müller", ATOMS[0], ATOMS[1].replace(" ", "\xa0", 1)], ATOMS[2:])


def test_an_unknown_residue_does_not_cost_the_deposited_sequence(tmp_path):
    header = ["SEQRES   1 A   13  ACE MET ARG ILE ILE Q9Z LEU GLY ALA PRO GLY ALA GLY"]
    odd = [f"HETATM{line[6:17]}Q9Z{line[20:]}" for line in lines(5, 5)]
    assert chain_of(tmp_path, header, lines(1, 4), odd, lines(6, 9)).sequence == "MRIIXLGAPGAG"
