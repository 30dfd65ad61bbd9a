"""Fitting an alignment to a chain whose sequence is not exactly its query."""

from collections.abc import Iterable

import numpy as np

from ..errors import FoldStatesError
from ..structures.chain import Chain
from ..structures.pairing import pair_sequences
from .alignment import Alignment
from .reading import shown

_LEAST_IDENTITY = 0.9
_LEAST_COVERAGE = 0.5
# AlphaFold2 loses accuracy below about 30 sequences (Jumper et al., 2021).
_FEWEST_ROWS_TO_FOLD, _LONG_STRETCH = 30, 5


def fit_to_chain(alignment: Alignment, chain: Chain) -> tuple[Alignment, Chain, list[str]]:
    """An alignment and a chain with the same sequence, and notes on what that took."""
    query = Chain.from_sequence("query", alignment.query)
    in_chain, in_query, identical = pair_sequences(chain, query)
    pairs = max(1, len(in_chain))
    if identical / pairs < _LEAST_IDENTITY or pairs / len(chain) < _LEAST_COVERAGE:
        raise FoldStatesError(
            f"The MSA is not for {chain.name}. Its first sequence, {shown(alignment.names[0])}, "
            f"covers {len(in_chain)} of the "
            f"chain's {len(chain)} residues, and is {identical / pairs:.0%} identical to them."
        )

    notes = []
    column_of = dict(zip(in_chain.tolist(), in_query.tolist(), strict=True))
    broken_after = np.append(chain.breaks, False)
    letters, columns, places = "", [], []
    for index, letter in enumerate(chain.sequence):
        places.append(len(letters))
        columns.append(column_of.get(index, -1))
        letters += query.sequence[columns[-1]] if letter == "X" and index in column_of else letter
        if not broken_after[index]:
            continue
        before, after = (chain.residue_ids[index + step][0] for step in (0, 1))
        missing = range(column_of.get(index, len(query)) + 1, column_of.get(index + 1, 0))
        if missing:
            columns += missing
            letters += query.sequence[missing.start : missing.stop]
            notes.append(
                f"The {len(missing)} residues missing between {before} and {after} "
                "were taken from the MSA's first sequence."
            )
        elif after - before > 1:
            raise FoldStatesError(
                f"{chain.name} lacks the residues between {before} and {after}, and so does the "
                "MSA's first sequence. Make the MSA from the protein's full sequence."
            )
        else:
            notes.append(
                f"{chain.name} is broken between {before} and {after}, but neither its numbering "
                "nor the MSA has anything there. The two residues are taken to be neighbours."
            )

    filled = chain.spread_over(letters, np.array(places))
    if letters == query.sequence:
        return alignment, filled, notes
    notes.append(
        f"The MSA's first sequence differs from {chain.name}, so the MSA was fitted to the chain "
        f"(substitutions: {len(in_chain) - identical}; residues that the MSA does not cover: "
        f"{columns.count(-1)}; columns left out: {len(query) - len(columns) + columns.count(-1)})."
    )
    return alignment.with_query(letters, np.array(columns)), filled, notes


def depth_notes(alignment: Alignment, chain: Chain, depths: Iterable[int]) -> list[str]:
    """How much the alignment has to go on, for a chain that it has been fitted to."""
    coverage = alignment.coverage
    notes = [
        f"The MSA has {alignment.depth:,} distinct sequences, which cover "
        f"{coverage.mean() / alignment.depth:.0%} of the chain on average."
    ]
    thin = coverage < min(_FEWEST_ROWS_TO_FOLD, alignment.depth / 2)
    edges = np.flatnonzero(np.diff(np.r_[False, thin, False])).reshape(-1, 2)
    labels = chain.labels
    if stretches := [f"{labels[a]} to {labels[b - 1]}" for a, b in edges if b - a >= _LONG_STRETCH]:
        notes[0] += f" Few of them reach residues {', '.join(stretches)}."
    if too_deep := sorted({depth for depth in depths if depth > alignment.depth}):
        notes.append(
            f"The MSA is too shallow for depth {', '.join(map(str, too_deep))}. Those samples all "
            "use the whole of it, so they will vary little."
        )
    return notes
