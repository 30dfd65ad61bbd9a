"""Where the backend keeps downloads and the runs that viewers start."""

from pathlib import Path

import platformdirs

from foldstates_client.home import chosen_home
from foldstates_weights import Checkpoint


def cache_folder() -> Path:
    home = chosen_home()
    return home / "cache" if home else platformdirs.user_cache_path("foldstates", appauthor=False)


def cached_weights(checkpoint: Checkpoint) -> Path:
    return cache_folder() / "weights" / checkpoint.file


def runs_folder() -> Path:
    return (chosen_home() or platformdirs.user_data_path("foldstates", appauthor=False)) / "runs"
