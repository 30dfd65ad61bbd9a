"""The largest inputs that are taken. docs/sampling.md states them."""

from .errors import FoldStatesError

FEWEST_RESIDUES, MOST_RESIDUES = 8, 3000  # In a chain that is sampled or morphed.
MOST_RESIDUES_FOLDED = 1500  # From a distogram.
MOST_RESIDUES_READ = 40_000  # In any sequence. Titin has 35,000.
MOST_MSA_ROWS = 1_000_000
MOST_FILE_BYTES = 300 * 10**6  # Once unpacked.
MOST_MESSAGE_BYTES, MOST_HEADER_BYTES = 320 * 10**6, 32 * 10**6
MOST_OPEN_JOBS = 100
MOST_FRAMES = 500
MOST_SAMPLES = 10_000


def check_file_size(size: int, name: object) -> None:
    if size > MOST_FILE_BYTES:
        raise FoldStatesError(
            f"{name} holds over {MOST_FILE_BYTES // 10**6} MB, the most that FoldStates reads."
        )


def check_length(length: int, name: str, fewest: int = 0, most: int = MOST_RESIDUES_READ) -> None:
    if not fewest <= length <= most:
        raise FoldStatesError(
            f"{name} has {length:,} residues. FoldStates takes from {FEWEST_RESIDUES} to "
            f"{MOST_RESIDUES:,}, and reads up to {MOST_RESIDUES_READ:,} to take them from."
        )
