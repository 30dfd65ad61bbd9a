"""From what a viewer sends to the chain that is folded."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foldstates.msa.fitting import fit_to_chain
from foldstates.msa.reading import parse_msa
from foldstates.structures.editing import with_sequence
from foldstates.structures.models import model_from_frames, selected_span
from foldstates.structures.reading import read_chain
from foldstates.structures.residues import HAS_ATOM, RESIDUE_NAMES

from .support.inputs import OPEN_KINASE, mutant_a3m

KINASE = read_chain(OPEN_KINASE)
starts, stops = st.integers(0, 60), st.integers(150, 214)


@given(starts, stops, st.dictionaries(st.integers(70, 140), st.sampled_from("GAWP"), max_size=4))
def test_a_trimmed_mutant_keeps_its_numbers_and_backbone(start, stop, mutations):
    letters = [mutations.get(index, letter) for index, letter in enumerate(KINASE.sequence)]
    edited = with_sequence(KINASE, "".join(letters[start:stop]))
    assert edited.residue_ids == KINASE.residue_ids[start:stop]
    np.testing.assert_array_equal(edited.alpha_carbons, KINASE.alpha_carbons[start:stop])
    assert not (edited.present & ~HAS_ATOM[edited.types])[:, :-1].any()


def test_a_deletion_is_not_filled_from_the_msa_and_a_tag_is_numbered():
    sequence = f"HHHHHH{KINASE.sequence[:120]}{KINASE.sequence[160:]}"
    msa = parse_msa(mutant_a3m(KINASE.sequence, rows=3), "msa")
    _, fitted, _ = fit_to_chain(msa, with_sequence(KINASE, sequence))
    assert (fitted.sequence, fitted.labels[0], fitted.labels[-1]) == (sequence, "-5", "214")


@given(starts, stops, st.integers(70, 130), st.integers(1, 12))
def test_the_deposited_sequence_comes_back_whatever_is_unresolved(start, stop, loop, length):
    model = model_from_frames([KINASE.select(np.r_[start:loop, loop + length : stop])])
    model = replace(model, deposited=["ACE", *(RESIDUE_NAMES[kind] for kind in KINASE.types)])
    whole = selected_span(model)
    assert (whole.sequence, whole.residue_ids) == (KINASE.sequence, KINASE.residue_ids)
    np.testing.assert_array_equal(whole.resolved[start:loop], True)

    ends = selected_span(replace(model, selected=[2, len(model.residues) - 3]))
    assert (ends.sequence, ends.resolved.sum()) == (KINASE.sequence[start + 2 : stop - 2], 2)
