"""A chain with another sequence in place of its own."""

from dataclasses import replace

import numpy as np

from ..errors import FoldStatesError
from .chain import Chain
from .pairing import are_related, pair_resolved, pair_sequences
from .residues import CA, CB, SG, SIDE_CHAIN, C, N, possible_atoms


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


def laid_on(chain: Chain, subject: Chain) -> Chain:
    """`chain`'s coordinates on `subject`'s sequence and numbers. A mutated residue ends at Cβ."""
    if chain.sequence == subject.sequence:
        return replace(chain, residue_ids=subject.residue_ids)
    if not subject.resolved.any():
        subject = replace(subject, positions=np.zeros_like(subject.positions))
    in_subject, in_chain, _ = pair_resolved(subject, chain)
    positions, plddt = np.full_like(subject.positions, np.nan), np.zeros(len(subject))
    positions[in_subject] = chain.positions[in_chain]
    mutated = in_subject[subject.types[in_subject] != chain.types[in_chain]]
    positions[np.ix_(mutated, SIDE_CHAIN)] = np.nan
    positions[~possible_atoms(subject.sequence)] = np.nan
    if chain.plddt is None:
        return replace(subject, name=chain.name, positions=positions, plddt=None)
    plddt[in_subject] = chain.plddt[in_chain]
    return replace(subject, name=chain.name, positions=positions, plddt=plddt)


def main_chain(chain: Chain) -> Chain:
    """The atoms that decide the fold: the backbone, Cβ and cysteine's sulfur."""
    positions = np.full_like(chain.positions, np.nan)
    positions[:, [N, CA, C, CB, SG]] = chain.positions[:, [N, CA, C, CB, SG]]
    return replace(chain, positions=positions)
