"""Whether the B-factor column of a file made elsewhere holds pLDDT."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from .chain import Chain

_EXPERIMENT = re.compile(
    rb"(?m)^(?:EXPDTA +(?!THEORETICAL)[A-Z]|REMARK   2 RESOLUTION\. +\d|REMARK   3   PROGRAM"
    rb"|_exptl\.method +['\"]?(?!THEORETICAL)[A-Z]|_refine\.ls_d_res_high +\d)"
)
_PREDICTION = re.compile(rb"(?m)^(?:_ma_qa_metric|_foldstates\.engine)")
_NEIGHBOURHOOD = 10.0
_MOST_MODELS_JUDGED = 30
# The least correlation with burial, if each residue has one value and if each atom has its own.
_LEAST_FOR_RESIDUES, _LEAST_FOR_ATOMS = -0.15, 0.15


class Origin(Enum):
    EXPERIMENT = auto()
    PREDICTION = auto()
    UNSTATED = auto()


class Column(NamedTuple):
    origin: Origin
    values: Float[np.ndarray, "residues 37"]  # NaN where an atom is absent

    @property
    def by_residue(self) -> Float[np.ndarray, " residues"]:
        known = np.isfinite(self.values)
        return np.where(known, self.values, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)


def stated_origin(header: bytes) -> Origin:
    if _PREDICTION.search(header):
        return Origin.PREDICTION
    return Origin.EXPERIMENT if _EXPERIMENT.search(header) else Origin.UNSTATED


def plddts(
    chains: Sequence[Chain], columns: Sequence[Column]
) -> list[Float[np.ndarray, " residues"] | None]:
    """Each model's pLDDT from 0 to 100, if it has one.

    Where a file does not say, the values do: pLDDT rises with burial, and a B-factor falls.
    Models with one value for each residue are judged together, as a misfolded one shows little.
    """

    def burial_trend(index: int) -> float:
        resolved = chains[index].resolved
        points = chains[index].alpha_carbons[resolved]
        burial = KDTree(points).query_ball_point(points, _NEIGHBOURHOOD, return_length=True)
        values = columns[index].by_residue[resolved]
        return float(np.corrcoef(burial, values)[0, 1]) if np.ptp(burial) * np.ptp(values) else 0.0

    believed, by_residue = set(), []
    for index, (origin, values) in enumerate(columns):
        least, most = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        if origin is Origin.EXPERIMENT or not 0 <= np.nanmin(least) < np.nanmax(most) <= 100:
            continue
        if origin is Origin.UNSTATED and np.nanmax(most - least) < 0.005:
            by_residue.append(index)
        elif origin is Origin.PREDICTION or burial_trend(index) > _LEAST_FOR_ATOMS:
            believed.add(index)
    judged = by_residue[:: len(by_residue) // _MOST_MODELS_JUDGED + 1]
    if judged and np.median([burial_trend(index) for index in judged]) > _LEAST_FOR_RESIDUES:
        believed.update(by_residue)
    scaled = (column.by_residue for column in columns)
    return [
        (values * (100 if values.max() <= 1 else 1)).round(2) if index in believed else None
        for index, values in enumerate(scaled)
    ]
