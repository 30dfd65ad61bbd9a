"""A run's states and scores: as tables in its folder, and as events for viewers."""

import csv
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..errors import FoldStatesError
from ..events import Event
from ..states.clustering import Grouping, State
from ..states.comparison import Score, score
from ..states.landscape import PrincipalComponents
from ..structures.chain import Chain
from ..structures.models import model_from_frames
from ..structures.superposition import displacements
from .folder import RunFolder
from .tables import read_table, score_columns, scores_in, write_table

_FAILED = "failed: "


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
                results.scores[number] = scores_in(row, run.crystal_names)
                members.setdefault(row["state"], []).append(number)
                if not row["state"]:
                    results.grouping.set_aside[number] = row["set_aside"]
            for row in read_table(run.path / "states.tsv"):
                representative = _sample_number(row["representative"])
                if representative not in results.scores:
                    raise ValueError(f"samples.tsv lacks {row['representative']}")
                results.grouping.states[int(row["state"])] = State(
                    members.get(row["state"], []), representative, row["reliable"] == "yes"
                )
        except (KeyError, ValueError, TypeError, AttributeError, csv.Error) as error:
            raise FoldStatesError(f"The tables in {run.path} cannot be read: {error}") from error
        return results

    def measure(self, number: int, sample: Chain) -> None:
        """Take in a sample. Scores that it already has are kept."""
        known = self.scores.get(number, {})
        self.scores[number] = {
            crystal.name: known.get(crystal.name) or score(sample, crystal)
            for crystal in self.run.crystals
        }
        self.mean_plddt[number] = None if sample.plddt is None else round(sample.plddt.mean(), 1)
        self._components.add(number, sample)

    def states_event(self, changed: dict[int, Chain]) -> Event:
        return {
            "type": "states",
            "samples": len(self.scores),
            "set_aside": len(self.grouping.set_aside),
            "states": [self._summary(*item) for item in self.grouping.states.items()],
            "models": [
                {"state": state, **model_entry([model], self.run.anchor)}
                for state, model in changed.items()
            ],
        }

    def landscape_event(self) -> Event:
        projection, state_of = self._components.project(), self._state_of()
        samples = [
            {
                "sample": number,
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
        settings, state_of = self.run.settings, self._state_of()

        def measures(sample: int) -> dict[str, object]:
            scores = score_columns(self.scores[sample])
            return {"mean_plddt": self.mean_plddt[sample], **scores, **self.run.provenance}

        sample_rows = [
            {
                "sample": self.run.sample_file(sample).stem,
                "source": "modes" if settings.engine == "modes" else settings.strategy,
                "state": state_of.get(sample),
                "set_aside": self.grouping.set_aside.get(sample),
                "depth": self.run.plan[sample - 1].depth,
                **measures(sample),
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
                **measures(state.representative),
            }
            for number, state in self.grouping.states.items()
        ]
        write_table(self.run.path / "samples.tsv", sample_rows)
        write_table(self.run.path / "states.tsv", state_rows)

    @cached_property
    def _components(self) -> PrincipalComponents:
        return PrincipalComponents(self.run.crystals)

    @cached_property
    def _crystal_scores(self) -> list[dict[str, float]]:
        rows: list[dict[str, float]] = [{} for _ in self.run.crystals]
        for row, crystal in zip(rows, self.run.crystals, strict=True):
            for other in self.run.crystals:
                with suppress(FoldStatesError):  # Two of them may cover different domains.
                    row[other.name] = round(score(crystal, other).tm_score, 4)
        return rows

    def _state_of(self) -> dict[int, int]:
        states = self.grouping.states.items()
        return {sample: number for number, state in states for sample in state.members}

    def _summary(self, number: int, state: State) -> dict[str, Any]:
        scores = self.scores[state.representative]
        return {
            "state": number,
            "samples": len(state.members),
            "representative": self.run.sample_file(state.representative).stem,
            "mean_plddt": self.mean_plddt[state.representative],
            "reliable": state.reliable,
            "scores": {name: value._asdict() for name, value in scores.items()},
        }


def _sample_number(name: str) -> int:
    return int(name.removeprefix("sample_"))
