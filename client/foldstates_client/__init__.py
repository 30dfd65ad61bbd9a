"""What the viewer plugins share. Needs only Python 3.9, NumPy, pyzmq and the viewer's own Qt.

Each plugin carries its own copy of this package, so imports within it are relative.
"""

VERSION = "0.4.0"


def is_older(version: str) -> bool:
    """A newer backend serves this plugin too, for as long as the protocol's version stays."""
    return [*map(int, version.split("."))] < [*map(int, VERSION.split("."))]
