"""What the pipeline asks of an engine."""

from collections.abc import Generator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from ..errors import SampleFailed
from ..structures.chain import Chain
from ..torsion.distogram import Distogram
from .plan import PlannedSample


class Setup(NamedTuple):
    """What made the samples, beyond the settings."""

    device: str
    precision: str
    weights: dict[str, str] | None  # name and sha256
    kernels: str | None = None  # The network's: plain, fused or interpreted.


class Advance(NamedTuple):
    planned: PlannedSample
    share: float  # Of this sample's work.
    outcome: Chain | SampleFailed | None = None
    distogram: Distogram | None = None


@runtime_checkable
class Engine(Protocol):
    @property
    def setup(self) -> Setup: ...

    def estimated_seconds(self, planned: PlannedSample) -> float: ...

    def samples(self, wanted: Sequence[PlannedSample]) -> Generator[list[Advance], None, None]:
        """Make the samples, in any order. Each ends with an advance that has its outcome.

        Advances that happen at one moment come in one list.
        """
