"""From a run's samples, as they arrive, to its states, their morph and the report."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from ..errors import FoldStatesError
from ..events import Report, notice
from ..states.clustering import Clusterer, Grouping, State
from ..structures.chain import Chain
from ..structures.editing import laid_on
from ..structures.superposition import rmsd, superposed
from ..torsion.distogram import read_distogram
from ..torsion.morph import morph
from ..torsion.repair import repair
from ..torsion.springs import one_thread
from .folder import RunFolder
from .report import write_report
from .results import MOST_STATES_FINISHED, REPAIR_COLUMNS, Results, model_entry

_FRAMES_PER_LEG = 15
_MOST_STATES_IN_MORPH = 8


class Analysis:
    """Follows a run folder as samples arrive, doing each sample's work once."""

    def __init__(self, run: RunFolder, earlier: Results | None = None) -> None:
        """`earlier` results lend their scores and the numbers of their states."""
        self._run = run
        whole = np.ones(len(run.chain), bool)
        self._clusterer = Clusterer(
            whole if run.region is None else run.region, run.cutoff, run.linkage
        )
        self._results = Results(run, scores=dict(earlier.scores) if earlier else {})
        self._earlier_states = earlier.state_of() if earlier else {}
        self._taken: list[int] = []
        self._shown: dict[int, tuple[int, Chain]] = {}  # by state: its sample and its model

    def take(self, number: int, sample: Chain, *, streaming: bool) -> None:
        self._taken.append(number)
        self._clusterer.add(self._results.measure(number, sample), streaming=streaming)

    @one_thread()
    def update(self, report: Report, *, final: bool = False) -> None:
        """Take in new samples, if there are any, and rewrite the states and tables."""
        finished = self._run.finished_samples()
        # In the plan's order, so that the states' numbers do not depend on which core was quicker.
        awaited = self._run.missing_samples()[:1] if not final else []
        ready = takewhile(lambda number: not awaited or number < awaited[0].number, finished)
        new = sorted(set(ready) - set(self._taken))
        for number in new:
            self.take(number, self._run.read_sample(number), streaming=True)
        if new or (final and self._taken):
            self._publish(report, final=final)

    def conclude(self, report: Report) -> None:
        """All that follows from samples that were given to `take`."""
        earlier = enumerate(map(self._earlier_states.get, self._taken))
        self._clusterer.inherit({place: state for place, state in earlier if state})
        self._run.remove_summaries()
        self._publish(report, final=True)
        self.finish(report)

    @one_thread()
    def finish(self, report: Report) -> None:
        """The work that waits for the last sample."""
        if not self._shown:  # This process has taken over from one that crashed.
            self.update(report, final=True)
        report(self._results.states_event(self._repair_states()))
        self._write_morph(report)
        self._results.relate_states()  # After all that there is to see, since TM-align is slow.
        self._results.write_tables()
        report(self._results.states_event({}))
        write_report(self._results)

    def _publish(self, report: Report, *, final: bool) -> None:
        results = self._results
        results.grouping = _renumbered(self._clusterer.group(final=final), self._taken)
        changed = self._write_state_models()
        results.write_tables()
        report(results.landscape_event())
        report(results.states_event(changed))

    def _repair_states(self) -> dict[int, Chain]:
        changed = {}
        for state in self._results.largest_states(MOST_STATES_FINISHED):
            sample, model = self._shown[state]
            saved = self._run.distogram_file(sample)
            try:
                mended, before, after, shift = repair(
                    model, read_distogram(saved) if saved.exists() else None
                )
            except FoldStatesError as error:
                self._results.repairs[sample] = {"repair": f"declined: {error}"}
                continue
            outcome = "not needed" if mended is model else "repaired"
            cells = zip(REPAIR_COLUMNS, (outcome, *before, *after, shift), strict=True)
            self._results.repairs[sample] = dict(cells)
            if mended is not model:
                placed = superposed(mended, self._run.anchor)
                changed[state] = self._show(state, sample, placed, repaired="yes")
        return changed

    def _show(self, state: int, sample: int, model: Chain, **details: str) -> Chain:
        self._shown[state] = sample, replace(model, name=f"state {state}")
        name = self._run.sample_file(sample).stem
        self._run.write_models(self._run.state_file(state), [model], sample=name, **details)
        return self._shown[state][1]

    def _write_morph(self, report: Report) -> None:
        """A tour of the largest states. A lone state is reached from the start structure."""
        largest = self._results.largest_states(_MOST_STATES_IN_MORPH)
        tour = _short_tour([laid_on(self._shown[state][1], self._run.chain) for state in largest])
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
            changed[number] = self._show(number, sample, model)
        # By what is on disk, not by what was shown: a resumed run finds its first part's states.
        for number in self._run.stored_states() - states.keys():
            self._shown.pop(number, None)
            self._run.state_file(number).unlink()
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
    shared = np.all([model.resolved for model in models], axis=0)
    if shared.sum() < 3:
        return []
    points = [model.alpha_carbons[shared] for model in models]
    distances = [[rmsd(one, other) for other in points] for one in points]
    order = sorted(range(len(models)), key=lambda index: -sum(distances[index]))[:1]
    while unvisited := [index for index in range(len(models)) if index not in order]:
        order.append(min(unvisited, key=distances[order[-1]].__getitem__))
    return [models[index] for index in order]
