"""Getting the network ready: compiling it while its weights load and its MSA is searched for."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from foldstates_client.settings import Settings
from foldstates_weights import Checkpoint, checkpoint_for

from ..events import Report
from ..network import device
from ..network.choice import chosen_compute
from ..network.compiled import requested
from ..network.cost import bytes_needed, check_fit
from ..network.features import NearestCentres
from ..network.model import Form, Network
from ..network.packing import Packed, Packing, packed
from ..network.weights import load_weights
from ..places import cached_weights
from .plan import plan_samples
from .strategies import strategy_named, uses_dropout

_loading = threading.Lock()  # A run may start before its warm-up has ended.


class Loaded(NamedTuple):
    by_device: dict[Any, Packed]
    sha256: str


def start_compiling(network: Network, forms: Sequence[Form]) -> list[Any]:
    """The forms come in the order of their use. Returns the lanes that they can run in."""
    deepest = network.length, *max(forms, default=Form(1, 0, False))[:2]
    check_fit(*deepest, device.memory_bytes(), device.device_name())
    lanes = device.lanes(bytes_needed(*deepest))
    requested(NearestCentres.for_length(network.length), device.host())
    # A CPU's cores are better spent on the first sample than on the code for later ones.
    for form in list(dict.fromkeys(forms))[: None if network.compute.padded else 1]:
        for on in dict.fromkeys(lanes):
            requested(Packing(network.compute.dtype), on)
            network.programs(form, on)
    return lanes


def weights_path(settings: Settings) -> Path:
    checkpoint = checkpoint_for(settings.engine, settings.model)
    return Path(settings.weights).expanduser() if settings.weights else cached_weights(checkpoint)


def loaded_weights(network: Network, path: Path, lanes: Sequence[Any]) -> Loaded:
    changed = (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
    no_room = f"The {device.device_name()} has no room for the weights."
    with _loading, device.naming_lack_of_memory(no_room):
        return _loaded(network.checkpoint, path, network.compute.dtype, frozenset(lanes), changed)


@lru_cache(maxsize=1)
def _loaded(
    checkpoint: Checkpoint, path: Path, dtype: str, devices: frozenset[Any], _changed: object
) -> Loaded:
    """Kept until the file changes."""
    parameters, sha256 = load_weights(checkpoint, path)
    return Loaded({on: packed(parameters, dtype, on) for on in devices}, sha256)


def warm_up(residues: int, settings: Settings, report: Report) -> None:
    """All that can be done with no MSA, supposing that it will be a deep one."""
    checkpoint = checkpoint_for(settings.engine, settings.model)
    network = Network(residues, checkpoint, chosen_compute(settings.precision, report))
    # The sizes of families are not known yet, but they fall into the usual depths' buckets.
    usual = replace(settings, strategy=settings.strategy.replace("families", "clustering"))
    forms = []
    for _, _, depth, name, _ in plan_samples(usual):
        extra_rows = strategy_named(name).most_extra_rows(depth or 0, checkpoint.extra_rows)
        forms.append(network.form(depth or 0, extra_rows, uses_dropout(name)))
    lanes = start_compiling(network, forms)
    if (path := weights_path(settings)).is_file():
        loaded_weights(network, path, lanes)
