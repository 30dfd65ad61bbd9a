"""The `cfold` and `alphafold2` engines: the network, on random draws from an MSA."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import jax
import numpy as np

from foldstates_client.settings import Settings
from foldstates_weights import Checkpoint, checkpoint_for

from ..errors import Crashed, SampleFailed
from ..events import Report
from ..msa.alignment import Alignment
from ..msa.draw import draw_rows
from ..network import device
from ..network.cost import check_fit, operations_per_pass
from ..network.features import Features, make_features
from ..network.model import Network
from ..network.weights import fetch_weights, load_weights
from ..structures.chain import Chain
from ..structures.residues import HAS_ATOM
from .engine import Setup
from .plan import PlannedSample, plan_samples

# The share of a device's matrix-product rate that the network reaches. The GPU's is a guess.
_CPU_EFFICIENCY, _GPU_EFFICIENCY = 0.6, 0.1
_MOST_PROBLEMS_COMPILED = 3
_problems_compiled: set[tuple[int, int]] = set()


@lru_cache(maxsize=1)
def _warm_network(
    checkpoint: Checkpoint, path: Path, precision: str, _changed: tuple[int, int] | None
) -> tuple[Network, str]:
    """The network and its file's hash, kept for the next job unless the file changes."""
    parameters, sha256 = load_weights(checkpoint, path)
    return Network(parameters, checkpoint.recycling, precision), sha256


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
        deepest = max(plan_samples(settings), key=lambda planned: planned.depth or 0)
        check_fit(len(chain), *self._rows(deepest), device.memory_bytes(), device.device_name())
        precision = settings.precision or device.default_precision()
        if settings.weights:
            path = Path(settings.weights).expanduser()
        else:
            path = fetch_weights(self._checkpoint, report)
        changed = (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
        self._network, sha256 = _warm_network(self._checkpoint, path, precision, changed)
        self.setup = Setup(device.device_name(), precision, {"name": path.name, "sha256": sha256})

    def estimated_seconds(self, planned: PlannedSample) -> float:
        operations = operations_per_pass(len(self._chain), *self._rows(planned))
        efficiency = _CPU_EFFICIENCY if device.on_cpu() else _GPU_EFFICIENCY
        rate = efficiency * device.matrix_product_rate(self.setup.precision)
        return (self._settings.recycles + 1) * operations / rate

    def sample(self, planned: PlannedSample, progress: Callable[[float], None]) -> Chain:
        dropout_seed = planned.seed if self._settings.strategy == "dropout" else None
        passes = self._network.passes(self.features_by_pass(planned), dropout_seed)
        try:
            for done, prediction in enumerate(passes, 1):
                positions, plddt = prediction.positions, prediction.plddt
                if done <= self._settings.recycles:
                    progress(done / (self._settings.recycles + 1))
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            raise Crashed(
                f"The {self.setup.device} ran out of memory for {len(self._chain)} residues at "
                f"depth {planned.depth}. Choose smaller depths, or a part of the chain."
            ) from error
        if not (np.isfinite(positions).all() and np.isfinite(plddt).all()):
            raise SampleFailed(
                "Its coordinates are not numbers. Check the weights, and try precision float32."
            )
        exists = HAS_ATOM[self._chain.types][..., None]
        return replace(
            self._chain,
            positions=np.where(exists, np.asarray(positions, float), np.nan),
            plddt=np.asarray(plddt, float),
        )

    def features_by_pass(self, planned: PlannedSample) -> Iterator[Features]:
        assert planned.depth is not None
        random = np.random.default_rng(planned.seed)
        for index in range(self._settings.recycles + 1):
            if index == 0 or self._checkpoint.draw_each_pass:
                draw = draw_rows(
                    self._msa,
                    depth=planned.depth,
                    extra_depth=self._checkpoint.extra_rows,
                    mask_fraction=self._settings.mask_fraction,
                    random=random,
                )
                features = make_features(self._msa, draw)
            yield features

    def _rows(self, planned: PlannedSample) -> tuple[int, int]:
        """How many centres and extra rows the sample has."""
        centres = min(planned.depth or 0, self._msa.depth)
        return centres, min(self._checkpoint.extra_rows, self._msa.depth - centres)
