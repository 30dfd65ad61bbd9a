"""The error that users see, and the kinds of it that a run can get past."""

from foldstates_client.errors import FoldStatesError

__all__ = ["Crashed", "FoldStatesError", "OutOfMemory", "SampleFailed"]


class Crashed(FoldStatesError):
    """A process died, or its kernels failed. A fresh try may work."""


class OutOfMemory(Crashed):
    pass


class SampleFailed(FoldStatesError):
    """This sample cannot be made, though others may."""
