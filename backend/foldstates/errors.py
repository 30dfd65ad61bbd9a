"""The error that users see, and the kinds of it that a run can get past."""

from foldstates_client.errors import FoldStatesError

__all__ = ["Crashed", "FoldStatesError", "SampleFailed"]


class Crashed(FoldStatesError):
    """A process died or ran out of memory. A fresh try may work."""


class SampleFailed(FoldStatesError):
    """This sample cannot be made, though others may."""
