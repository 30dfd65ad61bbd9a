"""What a report shows, gathered from a run."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from foldstates_client import palette

from ...states.comparison import Comparison, compare_chains
from ...states.motion import Motion
from ...structures.chain import Chain
from ...structures.editing import laid_on
from ...structures.secondary import secondary_structure
from ...structures.superposition import superposed
from ..results import Results

_MOST_STATES_DESCRIBED = 8


class Change(NamedTuple):
    comparison: Comparison
    motion: Motion
    ends: tuple[Chain, Chain]
    colour: str

    @property
    def title(self) -> str:
        return f"{self.comparison.first} → {self.comparison.second}"


@dataclass(frozen=True)
class Findings:
    results: Results
    states: dict[int, Chain]  # The largest first, on the run's own sequence.
    changes: list[Change]

    @classmethod
    def of(cls, results: Results) -> "Findings":
        """The largest state is set against the others or, if it is alone, against the crystals."""
        run = results.run
        members = {n: results.members(n) for n in results.largest_states(_MOST_STATES_DESCRIBED)}
        main, *others = members
        sides = [(members[number], state_colour(number)) for number in others] or [
            ([crystal], state_colour(place)) for place, crystal in enumerate(run.crystals, main + 1)
        ]
        changes = [
            Change(
                *compare_chains(members[main], side, with_tm_align=False),
                ends=(members[main][0], laid_on(side[0], members[main][0])),
                colour=colour,
            )
            for side, colour in sides
        ]
        return cls(results, {number: chains[0] for number, chains in members.items()}, changes)

    def residue_rows(self) -> list[dict[str, object]]:
        chain = self.results.run.chain
        columns: dict[str, Any] = {"residue": chain.labels, "amino_acid": chain.sequence}
        for number, state in self.states.items():
            if state.plddt is not None:
                columns[f"plddt_state_{number}"] = state.plddt.round(1)
        for comparison, *_ in self.changes:
            moves = map(comparison.displacement.get, chain.labels)
            columns[f"displacement_to_{' '.join(comparison.second.split())}"] = moves
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def domain_rows(self) -> list[dict[str, object]]:
        return [
            {
                "change": comparison_name(comparison),
                "motion": comparison.motion,
                "hinges": f"residues {comparison.hinges}" * bool(comparison.hinges),
                "domain": number,
                "residues": f"residues {domain.residues}",  # Or a spreadsheet would see a date.
                "rmsd": domain.rmsd,
                "rotation": domain.rotation,
                "translation": domain.translation,
                **dict(zip(("axis_x", "axis_y", "axis_z"), domain.axis or (), strict=False)),
                **dict(
                    zip(("point_x", "point_y", "point_z"), domain.axis_point or (), strict=False)
                ),
            }
            for comparison, *_ in self.changes
            for number, domain in enumerate(comparison.domains, 1)
        ]

    def pair_rows(self) -> list[dict[str, object]]:
        return [
            {
                "change": comparison_name(comparison),
                **{
                    f"{name}_{side}": value
                    for name, values in (
                        ("residue", pair.residues),
                        ("distance", pair.distances),
                        ("spread", pair.spreads),
                    )
                    for side, value in enumerate(values, 1)
                },
                "suits": ", ".join(pair.suits),
            }
            for comparison, *_ in self.changes
            for pair in comparison.pairs
        ]

    def scene(self) -> dict[str, Any]:
        """What the page's 3D view draws. Coordinates are in tenths of an Å."""
        run = self.results.run

        def model(name: str, colour: str, frames: list[Chain]) -> dict[str, Any]:
            kept = frames[0].resolved
            broken = np.diff(np.flatnonzero(kept)) > 1
            if frames[0].plddt is None:
                broken |= frames[0].select(np.flatnonzero(kept)).breaks
            return {
                "name": name,
                "colour": colour,
                "breaks": np.flatnonzero(broken).tolist(),
                "kinds": ["".join(map(str, secondary_structure(f)[kept])) for f in frames],
                "frames": [
                    (10 * f.alpha_carbons[kept]).round().astype(int).tolist() for f in frames
                ],
            }

        models = [model(one.name, state_colour(n), [one]) for n, one in self.states.items()]
        grey = palette.css(palette.NEUTRAL)
        models += [model(one.name, grey, [superposed(one, run.anchor)]) for one in run.crystals]
        scene: dict[str, Any] = {"models": models, "morph": None}
        if stored := run.read_morph():
            frames, stops = stored
            colours = {one["name"]: one["colour"] for one in models}
            marks = [(frame - 1, name, colours.get(name, grey)) for frame, name in stops]
            scene["morph"] = {**model("morph", grey, frames), "stops": marks}
        return scene


def comparison_name(comparison: Comparison) -> str:
    return f"{comparison.first} to {comparison.second}"


def state_colour(state: int | None) -> str:
    return palette.css(palette.state_colour(state))
