"""How fast this machine folds, learnt from its own runs."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..network import device
from ..network.blocks import BLOCKS
from ..network.remembered import recall, remember
from ..network.seam import Compute

# Before a first run: the share of the device's matrix-product rate that the network reaches.
# The GPU's are those of ColabFold's published times on an A100.
_CPU_SHARES = {"float32": 0.7, "bfloat16": 0.5}
_GPU_SHARES = {"fused": 0.3, "plain": 0.05, "interpreted": 0.01}


class Pace:
    def __init__(self, compute: Compute, residues: int, cards: int) -> None:
        self._compute, self._residues, self._cards = compute, residues, cards
        self._subject = "pace", compute, cards, BLOCKS
        self._lock, self._lanes_at_work = threading.Lock(), 0
        self._operations = self._seconds = 0.0

    def operations_per_second(self) -> float:
        """That of the nearest length so far, since short chains fill a device less well."""
        if rates := recall(self._subject, device.current_device()):
            return rates[min(rates, key=lambda known: abs(math.log(int(known) / self._residues)))]
        kernels, dtype, _, padded = self._compute
        share = _GPU_SHARES[kernels] * self._cards if padded else _CPU_SHARES[dtype]
        return share * device.product_rates()[dtype]

    @contextmanager
    def working(self, operations: float) -> Iterator[None]:
        """The clock runs while any lane works, and so not while they all wait for the compiler."""
        with self._lock:
            self._seconds -= 0 if self._lanes_at_work else time.monotonic()
            self._lanes_at_work += 1
        try:
            yield
        finally:
            with self._lock:
                self._lanes_at_work -= 1
                self._seconds += 0 if self._lanes_at_work else time.monotonic()
                self._operations += operations

    def keep(self) -> None:
        if self._seconds > 0:
            on, rate = device.current_device(), self._operations / self._seconds
            rates = (recall(self._subject, on) or {}) | {str(self._residues): rate}
            remember(self._subject, on, rates)
