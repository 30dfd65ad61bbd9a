"""The `cfold` and `alphafold2` engines: the network, on random draws from an MSA."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import chain as joined
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import pdist
from scipy.special import softmax

from foldstates_client.settings import Settings
from foldstates_weights import checkpoint_for

from ..errors import Crashed, FoldStatesError, OutOfMemory, SampleFailed
from ..events import Report, notice
from ..msa.alignment import Alignment
from ..msa.draw import draw_rows
from ..network import device
from ..network.choice import chosen_compute
from ..network.cost import operations_per_pass
from ..network.features import Features, make_features
from ..network.heads import DISTOGRAM_EDGES
from ..network.model import Folding, Form, Network, Prediction
from ..network.weights import fetch_weights, require_file
from ..structures.chain import Chain
from ..structures.residues import CA, HAS_ATOM
from ..torsion.distogram import Distogram
from .engine import Advance, Setup
from .lanes import in_lanes
from .pace import Pace
from .plan import PlannedSample, plan_samples
from .preparing import loaded_weights, start_compiling, weights_path
from .strategies import strategy_named, uses_dropout

_FEATURE_THREADS = 4
Batch = list[PlannedSample]


class NetworkEngine:
    def __init__(
        self,
        chain: Chain,
        msa: Alignment,
        settings: Settings,
        report: Report,
        wanted: Sequence[PlannedSample] | None = None,
        *,
        crashed: bool = False,
    ) -> None:
        """It starts compiling for the `wanted` samples: all that are planned, unless given."""
        self._chain, self._msa, self._settings, self._report = chain, msa, settings, report
        checkpoint, path = checkpoint_for(settings.engine, settings.model), weights_path(settings)
        if settings.weights:
            require_file(path)
        compute = chosen_compute(settings.precision, report, crashed=crashed)
        self._network = Network(len(chain), checkpoint, compute)
        wanted = plan_samples(settings, msa) if wanted is None else wanted
        self._lanes = start_compiling(self._network, list(map(self._form, wanted)))
        if not settings.weights:
            fetch_weights(checkpoint, report)
        self._weights, sha256 = loaded_weights(self._network, path, self._lanes)
        weights = {"name": path.name, "sha256": sha256}
        self.setup = Setup(device.device_name(), compute.dtype, weights, compute.kernels)
        self._pace = Pace(compute, len(chain), cards=len(self._weights))
        self._rate = self._pace.operations_per_second()
        self._begun, self._batched, self._halvings = False, False, 0

    def estimated_seconds(self, planned: PlannedSample) -> float:
        return (self._settings.recycles + 1) * self._operations(planned) / self._rate

    def samples(self, wanted: Sequence[PlannedSample]) -> Generator[list[Advance], None, None]:
        left = dict.fromkeys(wanted)
        while left:
            # The first batch has the device to itself, so that there is soon something to see.
            head_start, self._begun = not self._begun, True
            lanes = in_lanes(self._batches(list(left)), self._lanes, self._prepare, head_start)
            try:
                for advances in lanes:
                    for ended in (one for one in advances if one.outcome is not None):
                        del left[ended.planned]
                    yield advances
            except OutOfMemory:
                if not self._take_less_memory():
                    raise
            except FoldStatesError:
                raise
            except Exception as error:
                if self.setup.kernels == "plain":
                    raise
                raise Crashed(f"The fast kernels failed: {str(error)[:300]}.") from error
            finally:
                lanes.close()
        self._pace.keep()

    def features_by_pass(self, planned: PlannedSample) -> Iterator[Features]:
        random, strategy = np.random.default_rng(planned.seed), strategy_named(planned.strategy)
        source = strategy.source(self._msa, planned.turn, random)
        centres, extra_rows = self._rows(planned)
        for index in range(self._settings.recycles + 1):
            if index == 0 or self._network.checkpoint.draw_each_pass:
                draw = draw_rows(
                    source,
                    depth=centres,
                    extra_depth=extra_rows,
                    mask_fraction=self._settings.mask_fraction,
                    random=random,
                )
                features = make_features(source, draw, self._network.length)
            yield features

    def embeddings(
        self, planned: PlannedSample
    ) -> tuple[Float[np.ndarray, "residues 384"], Float[np.ndarray, "residues residues 128"]]:
        """The single and pair representations from which a sample's structure was made."""
        folding = self._folding(planned, self._lanes[0])
        deque(self._passes(folding, {planned: self.features_by_pass(planned)}), maxlen=0)
        return folding.representations(planned.seed)

    def _batches(self, wanted: Sequence[PlannedSample]) -> Iterator[Batch]:
        """Samples of one form, in the plan's order as far as their code is compiled."""
        waiting: dict[Form, deque[PlannedSample]] = {}
        for planned in wanted:
            waiting.setdefault(self._form(planned), deque()).append(planned)
        while waiting:
            in_turn = sorted(waiting, key=lambda form: waiting[form][0].number)
            padded = self._network.compute.padded
            form, size = self._first_compiled(in_turn) if padded else (in_turn[0], 1)
            batch = [waiting[form].popleft() for _ in range(min(size, len(waiting[form])))]
            if not waiting[form]:
                del waiting[form]
            yield batch

    def _first_compiled(self, forms: list[Form]) -> tuple[Form, int]:
        """With the size of its batches, which is the Evoformer's."""
        programs = {
            form: self._network.programs(form, self._lanes[0], self._halvings) for form in forms
        }
        while True:
            pending = {one for own in programs.values() for one in own if not one.done()}
            for form, own in programs.items():
                if pending.isdisjoint(own):
                    with self._naming_lack_of_memory(form):
                        sizes = [one.result().batch for one in own]
                    self._batched |= max(sizes) > 1
                    return form, sizes[1]
            wait(pending, return_when=FIRST_COMPLETED)

    def _take_less_memory(self) -> bool:
        """False if one sample at a time is too much already."""
        lanes = list(dict.fromkeys(self._lanes))
        if not self._batched and lanes == self._lanes:
            return False
        self._lanes, self._batched, self._halvings = lanes, False, self._halvings + 1
        self._report(notice("Memory ran out. Going on with fewer samples at a time."))
        return True

    def _prepare(self, batch: Batch) -> Callable[[Any], Iterator[list[Advance]]]:
        by_pass = [self.features_by_pass(planned) for planned in batch]
        with ThreadPoolExecutor(_FEATURE_THREADS) as pool:
            firsts = list(pool.map(next, by_pass))
        features = {
            planned: joined([first], later)
            for planned, first, later in zip(batch, firsts, by_pass, strict=True)
        }

        def fold(lane: Any) -> Iterator[list[Advance]]:
            with self._naming_lack_of_memory(self._form(batch[0])):
                yield from self._passes(self._folding(batch[0], lane), dict(features))

        return fold

    def _folding(self, planned: PlannedSample, on: Any) -> Folding:
        return Folding(self._network, self._form(planned), self._weights[on], on, self._halvings)

    def _passes(
        self, folding: Folding, going: dict[PlannedSample, Iterator[Features]]
    ) -> Iterator[list[Advance]]:
        passes, before = self._settings.recycles + 1, None
        for done in range(1, passes + 1):
            with self._pace.working(sum(map(self._operations, going))):
                now = folding.next_pass({one.seed: next(own) for one, own in going.items()})
            advances = []
            for planned in list(going):
                seed = planned.seed
                if done == passes or (before and self._has_settled(before[seed], now[seed])):
                    advances.append(self._ended(planned, folding, now[seed]))
                    del going[planned]
                else:
                    advances.append(Advance(planned, done / passes))
            yield advances
            if not going:
                return
            before = now

    def _has_settled(self, before: Prediction, now: Prediction) -> bool:
        if not self._settings.early_stop:
            return False
        changes = pdist(now.positions[:, CA]) - pdist(before.positions[:, CA])
        return bool(np.sqrt(np.square(changes).mean()) < self._settings.early_stop)

    def _ended(self, planned: PlannedSample, folding: Folding, prediction: Prediction) -> Advance:
        positions, plddt = (np.asarray(array, float) for array in prediction)
        if not (np.isfinite(positions).all() and np.isfinite(plddt).all()):
            if self.setup.kernels != "plain":
                raise Crashed("The fast kernels gave coordinates that are not numbers.")
            text = "Its coordinates are not numbers. Check the weights, and try precision float32."
            return Advance(planned, 1.0, SampleFailed(text))
        exists, distogram = HAS_ATOM[self._chain.types][..., None], None
        if self._settings.save_distograms:
            chances = softmax(folding.distogram_logits(planned.seed), axis=-1)
            distogram = Distogram(self._chain.sequence, chances, DISTOGRAM_EDGES)
        made = replace(self._chain, positions=np.where(exists, positions, np.nan), plddt=plddt)
        return Advance(planned, 1.0, made, distogram)

    def _naming_lack_of_memory(self, form: Form) -> Any:
        return device.naming_lack_of_memory(
            f"The {self.setup.device} ran out of memory for {len(self._chain)} residues "
            f"at depth {form.centres}. Choose smaller depths, or a part of the chain."
        )

    def _rows(self, planned: PlannedSample) -> tuple[int, int]:
        """How many centres and extra rows the sample has."""
        strategy, usual = strategy_named(planned.strategy), self._network.checkpoint.extra_rows
        at_hand = strategy.rows_at_hand(self._msa, planned.turn)
        centres = min(planned.depth or 0, at_hand)
        return centres, min(strategy.most_extra_rows(centres, usual), at_hand - centres)

    def _form(self, planned: PlannedSample) -> Form:
        return self._network.form(*self._rows(planned), uses_dropout(planned.strategy))

    def _operations(self, planned: PlannedSample) -> float:
        return operations_per_pass(len(self._chain), *self._rows(planned))
