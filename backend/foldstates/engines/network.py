"""The `cfold` and `alphafold2` engines: the network, on random draws from an MSA."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain as joined
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from foldstates_client.settings import Settings
from foldstates_weights import Checkpoint, checkpoint_for

from ..errors import Crashed, SampleFailed
from ..events import Report
from ..msa.alignment import Alignment
from ..msa.draw import draw_rows
from ..network import device
from ..network.cost import batch_size, bytes_needed, check_fit, operations_per_pass
from ..network.features import Features, make_features
from ..network.heads import DISTOGRAM_EDGES
from ..network.model import Network, Prediction
from ..network.weights import fetch_weights, load_weights
from ..structures.chain import Chain
from ..structures.residues import HAS_ATOM
from ..torsion.distogram import Distogram
from .engine import Advance, Setup
from .lanes import in_lanes
from .plan import PlannedSample, plan_samples
from .strategies import strategy_named, uses_dropout

# The share of a device's matrix-product rate that the network reaches. The GPU's is a guess.
_CPU_EFFICIENCY, _GPU_EFFICIENCY = 0.65, 0.1
_MOST_PROBLEMS_COMPILED = 3
_problems_compiled: set[tuple[int, int]] = set()


@lru_cache(maxsize=1)
def _warm_networks(
    checkpoint: Checkpoint, path: Path, precision: str, _changed: tuple[int, int] | None
) -> tuple[Callable[[Any], Network], str]:
    """The network for any device and its file's hash, kept until the file changes."""
    parameters, sha256 = load_weights(checkpoint, path)
    return cache(lambda on: Network(parameters, checkpoint.recycling, precision, on)), sha256


def _make_room_for(problem: tuple[int, int]) -> None:
    """Each size of problem leaves 35 MB or more of compiled code. The disk keeps it too."""
    if problem not in _problems_compiled and len(_problems_compiled) == _MOST_PROBLEMS_COMPILED:
        _problems_compiled.clear()
        jax.clear_caches()
    _problems_compiled.add(problem)


class NetworkEngine:
    def __init__(self, chain: Chain, msa: Alignment, settings: Settings, report: Report) -> None:
        self._chain, self._msa, self._settings = chain, msa, settings
        _make_room_for((len(chain), msa.depth))
        self._checkpoint = checkpoint_for(settings.engine, settings.model)
        self._plan, self._begun = plan_samples(settings, msa), False
        self._forms = Counter(map(self._form, self._plan))
        deepest = max(map(self._rows, self._plan))
        check_fit(len(chain), *deepest, device.memory_bytes(), device.device_name())
        self._lanes = device.lanes(bytes_needed(len(chain), *deepest))
        precision = settings.precision or device.default_precision()
        if settings.weights:
            path = Path(settings.weights).expanduser()
        else:
            path = fetch_weights(self._checkpoint, report)
        changed = (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
        self._network_on, sha256 = _warm_networks(self._checkpoint, path, precision, changed)
        self.setup = Setup(device.device_name(), precision, {"name": path.name, "sha256": sha256})

    def estimated_seconds(self, planned: PlannedSample) -> float:
        operations = operations_per_pass(len(self._chain), *self._rows(planned))
        efficiency = _CPU_EFFICIENCY if device.on_cpu() else _GPU_EFFICIENCY * len(self._lanes)
        rate = efficiency * device.matrix_product_rate(self.setup.precision)
        return (self._settings.recycles + 1) * operations / rate

    def samples(self, wanted: Sequence[PlannedSample]) -> Generator[Advance, None, None]:
        batches = self._batches(wanted)
        # The first has the whole CPU, so that there is soon something to look at.
        alone = 1 if device.on_cpu() and not self._begun else 0
        self._begun = True
        for part in (batches[:alone], batches[alone:]):
            yield from in_lanes(part, self._lanes, self._prepare)

    def features_by_pass(self, planned: PlannedSample) -> Iterator[Features]:
        random, strategy = np.random.default_rng(planned.seed), strategy_named(planned.strategy)
        source = strategy.source(self._msa, planned.turn, random)
        centres, extra_rows = self._rows(planned)
        for index in range(self._settings.recycles + 1):
            if index == 0 or self._checkpoint.draw_each_pass:
                draw = draw_rows(
                    source,
                    depth=centres,
                    extra_depth=extra_rows,
                    mask_fraction=self._settings.mask_fraction,
                    random=random,
                )
                features = make_features(source, draw)
            yield features

    def embeddings(
        self, planned: PlannedSample
    ) -> tuple[Float[np.ndarray, "residues 384"], Float[np.ndarray, "residues residues 128"]]:
        """The single and pair representations from which a sample's structure was made."""
        features = (Features.stacked([one]) for one in self.features_by_pass(planned))
        seeds = [planned.seed] if uses_dropout(planned.strategy) else None
        (last,) = deque(self._network_on(self._lanes[0]).passes(features, seeds), maxlen=1)
        return np.asarray(last.single[0], np.float32), np.asarray(last.pair[0], np.float32)

    def _batches(self, wanted: Sequence[PlannedSample]) -> list[list[PlannedSample]]:
        """Samples of one size that go through the network together, in the plan's order."""
        batches: list[list[PlannedSample]] = []
        filling: dict[object, list[PlannedSample]] = defaultdict(list)
        for planned in wanted:
            batch = filling[self._form(planned)]
            if not batch:
                batches.append(batch)
            batch.append(planned)
            if len(batch) == self._batch_size(planned):
                del filling[self._form(planned)]
        return batches

    def _batch_size(self, planned: PlannedSample) -> int:
        """It follows the whole plan, so that a resumed run computes as an unbroken one does."""
        if not device.gains_from_batches():
            return 1
        rows, alike = self._rows(planned), self._forms[self._form(planned)]
        memory = min(map(device.memory_bytes, self._lanes))
        return batch_size(len(self._chain), *rows, samples=alike, memory=memory)

    def _prepare(self, batch: list[PlannedSample]) -> Callable[[Any], Iterator[Advance]]:
        # A short batch is filled with repeats, which costs less than compiling for its size.
        filled = batch + batch[-1:] * (self._batch_size(batch[0]) - len(batch))
        features = map(Features.stacked, zip(*map(self.features_by_pass, filled), strict=True))
        ready = joined([next(features)], features)
        seeds = [planned.seed for planned in filled] if uses_dropout(batch[0].strategy) else None
        passes = self._settings.recycles + 1

        def fold(lane: Any) -> Iterator[Advance]:
            try:
                network = self._network_on(lane)
                for done, prediction in enumerate(network.passes(ready, seeds), 1):
                    if done == passes:
                        yield from self._outcomes(batch, network, prediction)
                    else:
                        yield from (Advance(planned, done / passes) for planned in batch)
            except jax.errors.JaxRuntimeError as error:
                if "RESOURCE_EXHAUSTED" not in str(error):
                    raise
                raise Crashed(
                    f"The {self.setup.device} ran out of memory for {len(self._chain)} residues "
                    f"at depth {batch[0].depth}. Choose smaller depths, or a part of the chain."
                ) from error

        return fold

    def _outcomes(
        self, batch: list[PlannedSample], network: Network, prediction: Prediction
    ) -> Iterator[Advance]:
        positions, plddt = (np.asarray(array, float) for array in prediction[:2])
        wanted = self._settings.save_distograms
        chances = softmax(network.distogram_logits(prediction), axis=-1) if wanted else None
        for place, planned in enumerate(batch):
            sequence, distogram = self._chain.sequence, None
            if chances is not None:
                distogram = Distogram(sequence, chances[place], DISTOGRAM_EDGES)
            yield Advance(planned, 1.0, self._made(positions[place], plddt[place]), distogram)

    def _made(
        self, positions: Float[np.ndarray, "residues 37 3"], plddt: Float[np.ndarray, " residues"]
    ) -> Chain | SampleFailed:
        if not (np.isfinite(positions).all() and np.isfinite(plddt).all()):
            return SampleFailed(
                "Its coordinates are not numbers. Check the weights, and try precision float32."
            )
        exists = HAS_ATOM[self._chain.types][..., None]
        return replace(self._chain, positions=np.where(exists, positions, np.nan), plddt=plddt)

    def _rows(self, planned: PlannedSample) -> tuple[int, int]:
        """How many centres and extra rows the sample has."""
        strategy = strategy_named(planned.strategy)
        at_hand = strategy.rows_at_hand(self._msa, planned.turn)
        centres = min(planned.depth or 0, at_hand)
        return centres, min(
            strategy.most_extra_rows(centres, self._checkpoint.extra_rows), at_hand - centres
        )

    def _form(self, planned: PlannedSample) -> tuple[int, int, bool]:
        """Samples of one form use the same compiled code."""
        return *self._rows(planned), uses_dropout(planned.strategy)
