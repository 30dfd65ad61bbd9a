"""Errors that are shown as a message, without a traceback."""


class FoldStatesError(Exception):
    """A problem that the user can put right. The message says how."""
