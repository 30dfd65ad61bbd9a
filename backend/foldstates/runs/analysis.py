"""All that derives from a run's samples: states, scores, tables and the morph."""

from dataclasses import replace
from typing import Any

from ..events import Event, Report, notice
from ..states.clustering import Clusterer, Grouping, State
from ..states.comparison import Score, score
from ..structures.chain import Chain
from ..structures.models import model_from_frames
from ..structures.superposition import rmsd, superposed
from ..torsion.morph import morph
from .folder import RunFolder
from .tables import score_columns, write_table

_FRAMES_PER_LEG = 15
_MOST_STATES_IN_MORPH = 8


class Analysis:
    """Follows a run folder as samples arrive, doing each sample's work once."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._clusterer = Clusterer()
        self._numbers: list[int] = []
        self._mean_plddt: list[float | None] = []
        self._scores: list[dict[str, Score]] = []
        self._anchor = run.chain if run.chain.resolved.any() else None
        self._grouping = Grouping({}, {})
        self._shown: dict[int, tuple[int, Chain]] = {}  # by state: its sample and its model

    def update(self, *, final: bool = False) -> Event | None:
        """Take in new samples and rewrite the states and tables. None if nothing is new."""
        new = sorted(set(self._run.finished_samples()) - set(self._numbers))
        if not new and not (final and self._numbers):
            return None
        for number in new:
            self._add(number)
        self._grouping = self._clusterer.group(final=final)
        changed = self._write_state_models()
        self._write_tables()
        return {
            "type": "states",
            "samples": len(self._numbers),
            "set_aside": len(self._grouping.set_aside),
            "states": [self._summary(*item) for item in self._grouping.states.items()],
            "models": [
                {"state": state, "model": model_from_frames([model]).to_message()}
                for state, model in changed.items()
            ],
        }

    def write_morph(self, report: Report) -> None:
        """A tour of the largest states. A lone state is reached from the start structure."""
        states = self._grouping.states
        largest = sorted(states, key=lambda number: -len(states[number].members))
        tour = _short_tour([self._shown[number][1] for number in largest[:_MOST_STATES_IN_MORPH]])
        if len(tour) == 1 and self._run.chain.resolved.any():
            tour.insert(0, self._run.chain)
        if len(tour) < 2:
            return
        report(notice(f"Making a morph through {', '.join(stop.name for stop in tour)}."))
        frames = morph(tour, _FRAMES_PER_LEG)
        stops = {index * _FRAMES_PER_LEG + 1: stop.name for index, stop in enumerate(tour)}
        listed = ", ".join(f"{name} at model {frame}" for frame, name in stops.items())
        self._run.write_models(self._run.path / "morph.cif", frames, stops=listed)
        model = model_from_frames(frames).to_message()
        report({"type": "morph", "model": model, "stops": list(stops.items())})

    def _add(self, number: int) -> None:
        sample = self._run.read_sample(number)
        self._anchor = self._anchor or sample
        self._scores.append({ref.name: score(sample, ref) for ref in self._run.references})
        self._mean_plddt.append(None if sample.plddt is None else round(sample.plddt.mean(), 1))
        self._clusterer.add(sample)
        self._numbers.append(number)

    def _sample_name(self, sample: int) -> str:
        return self._run.sample_file(self._numbers[sample]).stem

    def _write_state_models(self) -> dict[int, Chain]:
        assert self._anchor is not None
        changed = {}
        for number, state in self._grouping.states.items():
            sample = state.representative
            if number in self._shown and self._shown[number][0] == sample:
                continue
            model = superposed(self._run.read_sample(self._numbers[sample]), self._anchor)
            changed[number] = replace(model, name=f"state {number}")
            self._shown[number] = sample, changed[number]
            path = self._run.state_file(number)
            self._run.write_models(path, [model], sample=self._sample_name(sample))
        # By number, not by what was shown: a resumed run finds the states of its first part.
        for number in range(1, len(self._numbers) + 1):
            if number not in self._grouping.states:
                self._shown.pop(number, None)
                self._run.state_file(number).unlink(missing_ok=True)
        return changed

    def _summary(self, number: int, state: State) -> dict[str, Any]:
        scores = self._scores[state.representative]
        return {
            "state": number,
            "samples": len(state.members),
            "representative": self._sample_name(state.representative),
            "mean_plddt": self._mean_plddt[state.representative],
            "reliable": state.reliable,
            "scores": {name: value._asdict() for name, value in scores.items()},
        }

    def _write_tables(self) -> None:
        states, settings = self._grouping.states, self._run.settings

        def measures(sample: int) -> dict[str, object]:
            scores = score_columns(self._scores[sample])
            return {"mean_plddt": self._mean_plddt[sample], **scores, **self._run.provenance}

        state_of = {sample: number for number, state in states.items() for sample in state.members}
        sample_rows = [
            {
                "sample": self._sample_name(sample),
                "source": "modes" if settings.engine == "modes" else settings.strategy,
                "state": state_of.get(sample),
                "set_aside": self._grouping.set_aside.get(sample),
                "depth": self._run.plan[number - 1].depth,
                **measures(sample),
            }
            for sample, number in sorted(enumerate(self._numbers), key=lambda item: item[1])
        ]
        state_rows = [
            {
                "state": number,
                "samples": len(state.members),
                "representative": self._sample_name(state.representative),
                "reliable": "yes" if state.reliable else "no",
                **measures(state.representative),
            }
            for number, state in states.items()
        ]
        write_table(self._run.path / "samples.tsv", sample_rows)
        write_table(self._run.path / "states.tsv", state_rows)


def _short_tour(models: list[Chain]) -> list[Chain]:
    """From the most outlying model, on to the nearest one not yet visited."""
    points = [model.alpha_carbons[model.resolved] for model in models]
    distances = [[rmsd(one, other) for other in points] for one in points]
    order = sorted(range(len(models)), key=lambda index: -sum(distances[index]))[:1]
    while unvisited := [index for index in range(len(models)) if index not in order]:
        order.append(min(unvisited, key=distances[order[-1]].__getitem__))
    return [models[index] for index in order]
