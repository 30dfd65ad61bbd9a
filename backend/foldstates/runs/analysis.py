"""From a run's samples, as they arrive, to its states and their morph."""

from dataclasses import replace

from ..events import Report, notice
from ..states.clustering import Clusterer, Grouping, State
from ..structures.chain import Chain
from ..structures.superposition import rmsd, superposed
from ..torsion.morph import morph
from .folder import RunFolder
from .results import Results, model_entry

_FRAMES_PER_LEG = 15
_MOST_STATES_IN_MORPH = 8


class Analysis:
    """Follows a run folder as samples arrive, doing each sample's work once."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._clusterer = Clusterer()
        self._results = Results(run)
        self._shown: dict[int, tuple[int, Chain]] = {}  # by state: its sample and its model

    def update(self, report: Report, *, final: bool = False) -> None:
        """Take in new samples, if there are any, and rewrite the states and tables."""
        results = self._results
        new = [number for number in self._run.finished_samples() if number not in results.scores]
        if not new and not (final and results.scores):
            return
        for number in new:
            sample = self._run.read_sample(number)
            results.measure(number, sample)
            self._clusterer.add(sample)
        results.grouping = _renumbered(self._clusterer.group(final=final), list(results.scores))
        changed = self._write_state_models()
        results.write_tables()
        report(results.landscape_event())
        report(results.states_event(changed))

    def write_morph(self, report: Report) -> None:
        """A tour of the largest states. A lone state is reached from the start structure."""
        if not self._shown:  # This process has taken over from one that crashed.
            self.update(report, final=True)
        states = self._results.grouping.states
        largest = sorted(states, key=lambda number: -len(states[number].members))
        tour = _short_tour([self._shown[number][1] for number in largest[:_MOST_STATES_IN_MORPH]])
        if len(tour) == 1 and self._run.chain.resolved.any():
            tour.insert(0, self._run.chain)
        if len(tour) < 2:
            return
        report(notice(f"Making a morph through {', '.join(stop.name for stop in tour)}."))
        frames = morph(tour, _FRAMES_PER_LEG)
        stops = [(index * _FRAMES_PER_LEG + 1, stop.name) for index, stop in enumerate(tour)]
        self._run.write_morph(frames, stops)
        report({"type": "morph", "stops": stops, **model_entry(frames, self._run.anchor)})

    def _write_state_models(self) -> dict[int, Chain]:
        states, changed = self._results.grouping.states, {}
        for number, (_, sample, _) in states.items():
            if number in self._shown and self._shown[number][0] == sample:
                continue
            model = superposed(self._run.read_sample(sample), self._run.anchor)
            changed[number] = replace(model, name=f"state {number}")
            self._shown[number] = sample, changed[number]
            name = self._run.sample_file(sample).stem
            self._run.write_models(self._run.state_file(number), [model], sample=name)
        # By number, not by what was shown: a resumed run finds the states of its first part.
        for number in range(1, len(self._results.scores) + 1):
            if number not in states:
                self._shown.pop(number, None)
                self._run.state_file(number).unlink(missing_ok=True)
        return changed


def _renumbered(grouping: Grouping, numbers: list[int]) -> Grouping:
    """From the order of arrival to the samples' own numbers."""
    return Grouping(
        {
            state: State([numbers[sample] for sample in members], numbers[central], reliable)
            for state, (members, central, reliable) in grouping.states.items()
        },
        {numbers[sample]: reason for sample, reason in grouping.set_aside.items()},
    )


def _short_tour(models: list[Chain]) -> list[Chain]:
    """From the most outlying model, on to the nearest one not yet visited."""
    points = [model.alpha_carbons[model.resolved] for model in models]
    distances = [[rmsd(one, other) for other in points] for one in points]
    order = sorted(range(len(models)), key=lambda index: -sum(distances[index]))[:1]
    while unvisited := [index for index in range(len(models)) if index not in order]:
        order.append(min(unvisited, key=distances[order[-1]].__getitem__))
    return [models[index] for index in order]
