"""The one exception that users are meant to see, shared with the viewers."""

from foldstates_client.errors import FoldStatesError

__all__ = ["FoldStatesError"]
