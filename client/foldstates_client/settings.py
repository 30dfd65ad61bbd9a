"""A run's options, declared once for the command line, the API, the protocol and the viewers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Callable, NamedTuple

from .errors import FoldStatesError
from .limits import MOST_SAMPLES

# Given in place of an MSA file, this is the user's consent to send the sequence away.
MSA_FROM_SERVER = "server"
MSA_SEARCHES = (MSA_FROM_SERVER, "jackhmmer", "hhblits")
PUBLIC_MSA_SERVER = "https://api.colabfold.com"
IMPORTED = "files"  # In place of an engine, for models that were made elsewhere.
GROUPING_OPTIONS = ("region", "cutoff")  # They change the states, and no sample.
USUAL_CUTOFF, CUTOFF_LIMITS = 2.5, (0.2, 20)


class Kind(NamedTuple):
    """How to read an option's text. `read` raises ValueError if the text is not `expected`."""

    read: Callable[[str], Any]
    expected: str
    placeholder: str
    choices: tuple[str, ...] = ()


def _one_of(*choices: str) -> Kind:
    def read(text: str) -> str:
        return choices[choices.index(text.lower())]

    return Kind(read, " or ".join(choices), "|".join(choices), choices)


def _between(number_type: Callable[[str], float], least: float, most: float) -> Kind:
    def read(text: str) -> float:
        if not least <= number_type(text) <= most:
            raise ValueError(text)
        return number_type(text)

    noun, placeholder = ("whole number", "N") if number_type is int else ("number", "F")
    return Kind(read, f"a {noun} from {least:,} to {most:,}", placeholder)


def whole_number(name: str, value: object, least: int, most: int) -> int:
    return int(_read(name, _between(int, least, most), value))


def _read(name: str, kind: Kind, value: object) -> Any:
    try:
        return kind.read(str(value).strip())
    except ValueError:
        raise FoldStatesError(f"{name} must be {kind.expected}, not {value!r}.") from None


def _read_yes_or_no(text: str) -> bool | None:
    return ("no", "false", "0", "yes", "true", "1").index(text.lower()) > 2 or None


YES_OR_NO = Kind(_read_yes_or_no, "yes or no", "yes|no", ("no", "yes"))


def _read_depths(text: str) -> tuple[int, ...]:
    # PyMOL users write lists as 16+32.
    parts = re.split(r"[,+\s]+", text.strip("()[], "))
    return tuple(_between(int, 1, 5120).read(part) for part in parts)


def region_ranges(text: str) -> list[tuple[int, int]]:
    ranges = []
    for part in re.split(r"[,+\s]+", re.sub(r"(?<=\d)\s*[-–—:]\s*", ":", text.strip("()[], "))):
        low, _, high = part.partition(":")
        ranges.append((int(low), int(high or low)))
    if any(low > high for low, high in ranges):
        raise ValueError(text)
    return ranges


def _read_region(text: str) -> str:
    return ",".join(
        f"{low}-{high}" if high > low else f"{low}" for low, high in region_ranges(text)
    )


def _read_strategies(text: str) -> str:
    """As in clustering,shallow+dropout. The start of a name will do, as it does in ChimeraX."""
    strategies = []
    for part in re.split(r"[,\s]+", re.sub(r"\s*\+\s*", "+", text.lower().strip("()[], "))):
        words = []
        for word in part.strip("'\"").split("+"):
            (match,) = (name for name in _STRATEGIES if word and name.startswith(word))
            words.append(match)
        name = "+".join(sorted(set(words), key=lambda word: word == "dropout"))
        if name not in _STRATEGY_CHOICES:
            raise ValueError(text)
        strategies.append(name)
    return ",".join(dict.fromkeys(strategies))


_STRATEGIES = ("clustering", "dropout", "columns", "shallow", "families")
_STRATEGY_CHOICES = (
    *_STRATEGIES,
    *(f"{name}+dropout" for name in _STRATEGIES if name != "dropout"),
)
STRATEGIES = Kind(
    _read_strategies,
    f"one or more of {', '.join(_STRATEGIES)}, as in clustering,shallow+dropout",
    "NAMES",
    (*_STRATEGY_CHOICES, ",".join(_STRATEGIES)),
)


def _read_address(text: str) -> str:
    # An address is shown in logs and kept in run.json, so it may not hold a password.
    if not re.fullmatch(r"https?://[^\s@]+", text):
        raise ValueError(text)
    return text


def _option(default: Any, kind: Kind, meaning: str, *, network_only: bool = True) -> Any:
    metadata = {"kind": kind, "meaning": meaning, "network_only": network_only}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    engine: str = _option(
        "cfold",
        _one_of("cfold", "alphafold2", "modes"),
        "what makes the samples; modes needs no MSA, weights or GPU",
        network_only=False,
    )
    preset: str = _option(
        "standard",
        _one_of("quick", "standard", "paper"),
        "12, 78 or 104 samples",
        network_only=False,
    )
    samples: int | None = _option(
        None, _between(int, 1, MOST_SAMPLES), "how many samples to make in all", network_only=False
    )
    seed: int = _option(
        0, _between(int, 0, 2**32 - 1), "another seed gives other samples", network_only=False
    )
    region: str | None = _option(
        None,
        Kind(_read_region, "residue numbers, as in 118-155 or 30-60,120-160", "118-155"),
        "find the states by these residues alone, and score them on their own too",
        network_only=False,
    )
    cutoff: float | None = _option(
        None,
        _between(float, *CUTOFF_LIMITS),
        f"how unlike the samples of one state may be, in Å; {USUAL_CUTOFF} unless given",
        network_only=False,
    )
    strategy: str = _option(
        "clustering",
        STRATEGIES,
        "any of clustering, dropout, columns, shallow and families; add +dropout to combine",
    )
    depths: tuple[int, ...] | None = _option(
        None,
        Kind(_read_depths, "whole numbers from 1 to 5,120, as in 16,32", "16,32"),
        "the numbers of MSA rows to draw, in place of the preset's",
    )
    recycles: int = _option(3, _between(int, 0, 100), "passes through the network after the first")
    early_stop: float | None = _option(
        None,
        _between(float, 0.001, 10),
        "leave off recycling once a pass changes the Cα distances by less than this, in Å",
    )
    mask_fraction: float = _option(
        0.15, _between(float, 0, 1), "the share of drawn MSA letters that is masked"
    )
    precision: str | None = _option(
        None,
        _one_of("float32", "bfloat16"),
        "bfloat16 where the device is faster at it, unless given",
    )
    save_distograms: bool | None = _option(
        None, YES_OR_NO, "keep each sample's distogram, for `foldstates fold` and for repair"
    )
    weights: str | None = _option(
        None, Kind(str, "a file", "FILE"), "the engine's checkpoint, in place of the download"
    )
    model: int | None = _option(
        None, _between(int, 3, 5), "which of AlphaFold2's models 3, 4 and 5 to use; 5 unless given"
    )
    msa_server: str | None = _option(
        None,
        Kind(_read_address, "an http:// or https:// address without a password", "URL"),
        "the ColabFold server that msa server asks; api.colabfold.com unless given",
    )
    database: str | None = _option(
        None,
        Kind(str, "a path", "PATH"),
        "a FASTA file for msa jackhmmer to search, or an HH-suite database for msa hhblits",
    )

    def with_absolute_paths(self) -> Settings:
        """For a process with another working folder."""
        given = (self.weights, self.database)
        weights, database = (path and str(Path(path).expanduser().absolute()) for path in given)
        return replace(self, weights=weights, database=database)

    @classmethod
    def parse(cls, options: Mapping[str, object]) -> Settings:
        """Check options that are given as text or as values. None means the default."""
        values = {}
        for name, value in options.items():
            if name not in OPTIONS:
                raise FoldStatesError(f"There is no option {name!r}. Try {', '.join(OPTIONS)}.")
            if value is not None:
                values[name] = _read(name, OPTIONS[name].metadata["kind"], value)
        settings = cls(**values)
        if settings.model and settings.engine != "alphafold2":
            raise FoldStatesError("The model option belongs to the alphafold2 engine.")
        return settings


OPTIONS = {option.name: option for option in fields(Settings)}


def option_help(name: str) -> str:
    option = OPTIONS[name]
    default = "" if option.default is None else f" (default: {option.default})"
    return f"{option.metadata['meaning']}{default}"
