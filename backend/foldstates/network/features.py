"""The network's inputs, from an alignment and a draw (Jumper et al. 2021, supplement 1.2.9)."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ..msa.alignment import Alignment
from ..msa.draw import Draw
from ..msa.tokens import GAP, TOKEN_COUNT
from ..structures.residues import residue_types

CENTRE_CHANNELS = 2 * TOKEN_COUNT + 3
_LETTERS_PER_CHUNK = 2**15


class Features(NamedTuple):
    """Only real rows: nothing is padded, so the network needs no masks."""

    residue_types: Int[np.ndarray, " residues"]
    centres: Float[np.ndarray, "centres residues 49"]
    extra_tokens: Int[np.ndarray, "extra residues"]
    extra_deletions: Int[np.ndarray, "extra residues"]


def make_features(alignment: Alignment, draw: Draw) -> Features:
    deletions = alignment.deletions[draw.centre_rows]
    profile, mean_deletions = _cluster_means(alignment, draw)
    channels = [
        np.eye(TOKEN_COUNT, dtype=np.float32)[draw.masked_centres],
        np.minimum(deletions, 1),
        _squash(deletions),
        profile,
        _squash(mean_deletions),
    ]
    return Features(
        residue_types=residue_types(alignment.query).astype(np.int32),
        centres=np.concatenate([np.atleast_3d(part) for part in channels], -1, dtype=np.float32),
        extra_tokens=alignment.tokens[draw.extra_rows],
        extra_deletions=alignment.deletions[draw.extra_rows],
    )


def _squash(deletions: np.ndarray) -> np.ndarray:
    return np.arctan(deletions / 3) * (2 / np.pi)


def _cluster_means(
    alignment: Alignment, draw: Draw
) -> tuple[Float[np.ndarray, "centres residues 23"], Float[np.ndarray, "centres residues"]]:
    """Each centre's profile and mean deletions, over itself and every row nearest to it."""
    count, length = draw.masked_centres.shape
    others = np.setdiff1d(np.arange(alignment.depth), draw.centre_rows)
    other_tokens = alignment.tokens[others]
    cluster = np.append(np.arange(count), _nearest_centres(other_tokens, draw.masked_centres))
    tokens = np.concatenate([draw.masked_centres, other_tokens])
    deletions = alignment.deletions[np.append(draw.centre_rows, others)]

    sizes = np.bincount(cluster)[:, None] + 1e-6
    cells = cluster[:, None] * length + np.arange(length)
    letters = np.bincount(
        (cells * TOKEN_COUNT + tokens).ravel(), minlength=count * length * TOKEN_COUNT
    )
    deletion_sums = np.bincount(cells.ravel(), deletions.ravel()).reshape(count, length)
    return letters.reshape(count, length, TOKEN_COUNT) / sizes[..., None], deletion_sums / sizes


def _nearest_centres(
    rows: Int[np.ndarray, "rows residues"], centres: Int[np.ndarray, "centres residues"]
) -> Int[np.ndarray, " rows"]:
    """The centre that shares most letters with each row. Gaps and masks score nothing."""
    one_hot = np.eye(TOKEN_COUNT, GAP, dtype=np.float32)
    centre_letters = one_hot[centres].reshape(len(centres), -1).T
    nearest = np.empty(len(rows), int)
    step = max(1, _LETTERS_PER_CHUNK // rows.shape[1])
    for start in range(0, len(rows), step):
        letters = one_hot.take(rows[start : start + step], axis=0)
        shared = letters.reshape(len(letters), -1) @ centre_letters
        nearest[start : start + step] = shared.argmax(axis=1)
    return nearest
