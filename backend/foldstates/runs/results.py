"""A run's states and scores: as tables in its folder, and as events for viewers."""

import csv
import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float

from foldstates_client.settings import IMPORTED
from foldstates_client.text import found_by_text

from ..errors import FoldStatesError
from ..events import Event
from ..states.clustering import Grouping, State
from ..states.comparison import Score, region_score, relation, score
from ..states.landscape import PrincipalComponents
from ..structures.chain import Chain
from ..structures.editing import laid_on
from ..structures.models import model_from_frames
from ..structures.residues import CA
from ..structures.superposition import displacements
from ..torsion.repair import Geometry
from .folder import RunFolder
from .tables import (
    REGION,
    Standing,
    measures_in,
    read_table,
    standing_columns,
    standings_in,
    write_table,
)

_FAILED = "failed: "
MOST_STATES_FINISHED, _MOST_MEMBERS_COMPARED = 20, 50
REPAIR_COLUMNS = (
    "repair",
    *(f"{measure}_{when}" for when in ("before", "after") for measure in Geometry._fields),
    "repair_shift",
)


def model_entry(frames: list[Chain], anchor: Chain) -> dict[str, Any]:
    """A model for a viewer, with how far each residue gets from the anchor."""
    model = model_from_frames(frames).to_message()
    return {"model": model, "displacement": displacements(frames, anchor)}


@dataclass
class Results:
    """Samples are known by their numbers."""

    run: RunFolder
    grouping: Grouping = field(default_factory=lambda: Grouping({}, {}))
    mean_plddt: dict[int, float | None] = field(default_factory=dict)
    scores: dict[int, dict[str, Score]] = field(default_factory=dict)
    region_scores: dict[int, dict[str, Score]] = field(default_factory=dict)
    # By representative, for its state's model, which may have been repaired.
    standings: dict[int, dict[str, Standing]] = field(default_factory=dict)
    repairs: dict[int, dict[str, object]] = field(default_factory=dict)
    traces: dict[int, Float[np.ndarray, "residues 3"]] = field(default_factory=dict)

    @classmethod
    def read(cls, run: RunFolder) -> "Results":
        """The results as the tables hold them, whichever release wrote those."""
        results = cls(run)
        members: dict[str, list[int]] = {}
        try:
            for row in read_table(run.path / "samples.tsv"):
                if row["set_aside"].startswith(_FAILED):
                    continue
                number = _sample_number(row["sample"])
                results.mean_plddt[number] = float(row["mean_plddt"]) if row["mean_plddt"] else None
                results.scores[number] = measures_in(row, Score, run.crystal_names)
                results.region_scores[number] = measures_in(row, Score, run.crystal_names, REGION)
                members.setdefault(row["state"], []).append(number)
                if not row["state"]:
                    results.grouping.set_aside[number] = row["set_aside"]
            for row in read_table(run.path / "states.tsv"):
                representative = _sample_number(row["representative"])
                if representative not in results.scores:
                    raise ValueError(f"samples.tsv lacks {row['representative']}")
                results.standings[representative] = standings_in(row, run.crystal_names)
                if row.get("repair"):
                    results.repairs[representative] = {key: row.get(key) for key in REPAIR_COLUMNS}
                results.grouping.states[int(row["state"])] = State(
                    members.get(row["state"], []), representative, row["reliable"] == "yes"
                )
        except (KeyError, ValueError, TypeError, AttributeError, csv.Error) as error:
            raise FoldStatesError(f"The tables in {run.path} cannot be read: {error}") from error
        return results

    def measure(self, number: int, sample: Chain) -> Chain:
        """Take in a sample, and give it on the run's sequence. Scores that it has are kept."""
        run, known = self.run, self.scores.get(number, {})
        self.scores[number] = {
            crystal.name: known.get(crystal.name) or score(sample, crystal)
            for crystal in run.crystals
        }
        plddt = sample.plddt
        self.mean_plddt[number] = None if plddt is None else round(plddt[sample.resolved].mean(), 1)
        sample = laid_on(sample, run.chain)
        if run.region is not None:
            parts = {other.name: region_score(sample, other, run.region) for other in run.crystals}
            self.region_scores[number] = {name: part for name, part in parts.items() if part}
        self.traces[number] = sample.alpha_carbons.copy()
        self._components.add(number, sample)
        return sample

    def relate_states(self) -> None:
        for state in self.largest_states(MOST_STATES_FINISHED):
            known = self.standings.setdefault(self.grouping.states[state].representative, {})
            for crystal in self.run.crystals:
                if crystal.name not in known:
                    known[crystal.name] = self._standing(self.run.read_state(state), crystal)

    def _standing(self, model: Chain, crystal: Chain) -> Standing:
        region, part = self.run.region, None
        if region is not None:
            part = region_score(laid_on(model, self.run.chain), crystal, region)
        return Standing(score(model, crystal), part, relation(model, crystal))

    def _raw_standings(self, sample: int) -> dict[str, Standing]:
        parts = self.region_scores.get(sample, {})
        return {
            name: Standing(found, parts.get(name)) for name, found in self.scores[sample].items()
        }

    def _standings(self, representative: int) -> dict[str, Standing]:
        """Until its state is finished, the sample's own scores stand in."""
        return self._raw_standings(representative) | self.standings.get(representative, {})

    def state_scores(self, representative: int) -> dict[str, Score]:
        return {name: standing.whole for name, standing in self._standings(representative).items()}

    def largest_states(self, most: int) -> list[int]:
        states = self.grouping.states
        return sorted(states, key=lambda number: -len(states[number].members))[:most]

    def members(self, state: int) -> list[Chain]:
        """The state's model, then the Cα atoms of some other members, on the run's sequence."""
        if state not in self.grouping.states:
            raise FoldStatesError(f"This run has no state {state}.")
        members, representative, _ = self.grouping.states[state]
        others = [
            number for number in members if number != representative and number in self.traces
        ]
        chains = [laid_on(self.run.read_state(state), self.run.chain)]
        for number in others[:: len(others) // _MOST_MEMBERS_COMPARED + 1]:
            chains.append(replace(chains[0], positions=np.full_like(chains[0].positions, np.nan)))
            chains[-1].positions[:, CA] = self.traces[number]
        return chains

    def distances(
        self, first: str, second: str
    ) -> tuple[dict[int, float | None], dict[str, float | None]]:
        """Between two residues' Cα atoms, in each sample and each crystal that has both."""
        chain = self.run.chain
        for label in {first, second} - set(chain.labels):
            raise FoldStatesError(f"{chain.name} has no residue {label}.")

        def distance(points: Float[np.ndarray, "residues 3"]) -> float | None:
            length = math.dist(*(points[chain.labels.index(label)] for label in (first, second)))
            return round(length, 2) if math.isfinite(length) else None

        subject = Chain.from_sequence(chain.name, chain.sequence)
        return {number: distance(trace) for number, trace in self.traces.items()}, {
            other.name: distance(laid_on(other, subject).alpha_carbons)
            for other in self.run.crystals
        }

    def states_event(self, changed: dict[int, Chain]) -> Event:
        return {
            "type": "states",
            "samples": len(self.scores),
            "set_aside": len(self.grouping.set_aside),
            "cutoff": self.run.cutoff,
            "last_discovery": self._last_discovery(),
            "states": [self._summary(*item) for item in self.grouping.states.items()],
            "models": [
                {"state": state, **model_entry([model], self.run.anchor)}
                for state, model in changed.items()
            ],
        }

    def landscape_event(self, *, afresh: bool = False) -> Event:
        if afresh:
            self._components.forget_signs()
        projection, state_of = self._components.project(), self.state_of()
        samples = [
            {
                "sample": number,
                "strategy": self.run.plan[number - 1].strategy,
                "state": state_of.get(number),
                "set_aside": self.grouping.set_aside.get(number),
                "mean_plddt": self.mean_plddt[number],
                "tm_scores": {name: round(value.tm_score, 4) for name, value in scores.items()},
                "components": projection and projection.samples.get(number),
            }
            for number, scores in self.scores.items()
        ]
        crystals = [
            {
                "name": crystal.name,
                "tm_scores": self._crystal_scores[index],
                "components": projection and projection.crystals[index],
            }
            for index, crystal in enumerate(self.run.crystals)
        ]
        shares = projection and projection.shares
        return {"type": "landscape", "samples": samples, "crystals": crystals, "shares": shares}

    def write_tables(self) -> None:
        for name, rows in self.tables().items():
            write_table(self.run.path / f"{name}.tsv", rows)

    def tables(self) -> dict[str, list[dict[str, object]]]:
        state_of = self.state_of()

        def measures(sample: int, standings: dict[str, Standing]) -> dict[str, object]:
            columns = standing_columns(standings)
            return {"mean_plddt": self.mean_plddt[sample], **columns, **self.run.provenance}

        sample_rows = [
            {
                "sample": self.run.sample_file(sample).stem,
                "source": self.run.sources[sample - 1],
                "state": state_of.get(sample),
                "set_aside": self.grouping.set_aside.get(sample),
                "depth": self.run.plan[sample - 1].depth,
                **measures(sample, self._raw_standings(sample)),
            }
            for sample in sorted(self.scores)
        ]
        sample_rows += [
            {"sample": self.run.sample_file(number).stem, "set_aside": f"{_FAILED}{reason}"}
            for number, reason in self.run.failed_samples().items()
        ]
        state_rows = [
            {
                "state": number,
                "samples": len(state.members),
                "representative": self.run.sample_file(state.representative).stem,
                "reliable": "yes" if state.reliable else "no",
                "found_by": found_by_text(self._found_by(state)),
                **measures(state.representative, self._standings(state.representative)),
                **self.repairs.get(state.representative, {}),
            }
            for number, state in self.grouping.states.items()
        ]
        return {"samples": sample_rows, "states": state_rows}

    @cached_property
    def _components(self) -> PrincipalComponents:
        return PrincipalComponents(self.run.crystals, self.run.region)

    @cached_property
    def _crystal_scores(self) -> list[dict[str, float]]:
        rows: list[dict[str, float]] = [{} for _ in self.run.crystals]
        for row, crystal in zip(rows, self.run.crystals, strict=True):
            for other in self.run.crystals:
                with suppress(FoldStatesError):  # Two of them may cover different domains.
                    row[other.name] = round(score(crystal, other).tm_score, 4)
        return rows

    def state_of(self) -> dict[int, int]:
        states = self.grouping.states.items()
        return {sample: number for number, state in states for sample in state.members}

    def _last_discovery(self) -> int | None:
        """How many samples it took for every state to appear. Files come in no telling order."""
        if self.run.settings.engine == IMPORTED or not self.grouping.states:
            return None
        last = max(min(state.members, default=0) for state in self.grouping.states.values())
        return sum(number <= last for number in self.scores)

    def _found_by(self, state: State) -> dict[str, int]:
        """How many of the state's samples each of the run's strategies made."""
        counts = dict.fromkeys((planned.strategy for planned in self.run.plan), 0)
        return counts | Counter(self.run.plan[number - 1].strategy for number in state.members)

    def _summary(self, number: int, state: State) -> dict[str, Any]:
        scores = {name: one.measures for name, one in self._standings(state.representative).items()}
        return {
            "state": number,
            "samples": len(state.members),
            "representative": self.run.sample_file(state.representative).stem,
            "mean_plddt": self.mean_plddt[state.representative],
            "reliable": state.reliable,
            "found_by": self._found_by(state),
            "scores": scores,
            "repair": self.repairs.get(state.representative),
        }


def _sample_number(name: str) -> int:
    return int(name.removeprefix("sample_"))
