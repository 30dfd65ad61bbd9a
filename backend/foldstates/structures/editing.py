"""A chain with the sequence that the user wants in place of its own."""

import numpy as np

from ..errors import FoldStatesError
from .chain import Chain
from .pairing import are_related, pair_sequences
from .residues import SIDE_CHAIN, possible_atoms


def with_sequence(chain: Chain, sequence: str) -> Chain:
    """Trimmed, mutated or extended. Residues that remain keep their numbers and coordinates."""
    wanted = Chain.from_sequence(chain.name, sequence)
    # The shorter one goes first, where its ends may stop anywhere along the other.
    if len(wanted) < len(chain):
        in_wanted, in_chain, identical = pair_sequences(wanted, chain)
    else:
        in_chain, in_wanted, identical = pair_sequences(chain, wanted)
    if not are_related(identical, min(len(chain), len(wanted))):
        raise FoldStatesError(
            f"The sequence is not a variant of {chain.name}: only {identical} residues match."
        )
    edited = chain.select(in_chain).spread_over(sequence, in_wanted)
    mutated = in_wanted[chain.types[in_chain] != wanted.types[in_wanted]]
    edited.positions[np.ix_(mutated, SIDE_CHAIN)] = np.nan
    edited.positions[~possible_atoms(sequence)] = np.nan
    # A deletion is meant. Without this it would look like a missing loop, and be filled again.
    after_deletion = in_wanted[1:][(np.diff(in_chain) > 1) & (np.diff(in_wanted) == 1)]
    edited.positions[after_deletion] = np.nan
    return edited
