"""What the pipeline asks of an engine."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

from ..structures.chain import Chain
from .plan import PlannedSample


class Setup(NamedTuple):
    """What made the samples, beyond the settings."""

    device: str
    precision: str
    weights: dict[str, str] | None  # name and sha256


@runtime_checkable
class Engine(Protocol):
    @property
    def setup(self) -> Setup: ...

    def estimated_seconds(self, planned: PlannedSample) -> float: ...

    def sample(self, planned: PlannedSample, progress: Callable[[float], None]) -> Chain:
        """Make one sample, calling `progress` on the way with the share of it that is done."""
