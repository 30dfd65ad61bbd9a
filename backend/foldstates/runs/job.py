"""What a user asks for, checked and made ready before anything is written."""

import hashlib
import platform
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from foldstates_client import VERSION
from foldstates_client.limits import FEWEST_RESIDUES, MOST_RESIDUES, check_length
from foldstates_client.settings import MSA_SEARCHES, OPTIONS, Settings

from ..engines.plan import plan_samples
from ..errors import FoldStatesError
from ..events import Report
from ..files import read_text
from ..msa.alignment import Alignment
from ..msa.fitting import depth_notes, fit_to_chain
from ..msa.reading import alignment_of, parse_msa, read_records, typed_sequence
from ..msa.search import find_msa
from ..structures.chain import Chain
from ..structures.pairing import pair_resolved
from ..structures.reading import read_chain, short_name
from ..structures.region import residues_in
from ..structures.writing import to_mmcif
from .tables import plain_path, table_bytes

ALIGNMENT_SUFFIXES = (".a3m", ".a2m", ".afa", ".sto", ".stk", ".sth", ".stockholm")
SEQUENCE_SUFFIXES = (".fasta", ".fa", ".faa", ".fas", ".fsa", ".mfa", ".seq", ".txt")


@dataclass(frozen=True)
class Job:
    chain: Chain
    msa: Alignment | None  # Its query is the chain's sequence.
    references: Sequence[Chain]
    settings: Settings
    notes: Sequence[str]
    models: Sequence[Chain] = ()  # Made elsewhere, and named for their files.

    @cached_property
    def input_files(self) -> dict[str, bytes]:
        files = {"chain.cif": to_mmcif([self.chain])} if self.chain.resolved.any() else {}
        if self.models:
            rows = [
                {"source": plain_path(model.name), "crc32": zlib.crc32(model.positions.tobytes())}
                for model in self.models
            ]
            files["sources.tsv"] = table_bytes(rows)
        return files if self.msa is None else {**files, "msa.a3m": self.msa.to_a3m()}

    @property
    def digest(self) -> str:
        """The same for jobs that would make the same samples."""
        weights = Path(self.settings.weights or "")
        changed = weights.is_file() and weights.stat().st_mtime_ns
        described = (self.chain.sequence, self.settings, changed, platform.node(), VERSION)
        content = b"".join([repr(described).encode(), *self.input_files.values()])
        return hashlib.sha256(content).hexdigest()[:8]


def make_job(
    chain: Chain, msa: Alignment | None, references: Sequence[Chain], settings: Settings
) -> Job:
    _check_length(chain)
    if settings.engine == "modes":
        notes = _check_for_modes(chain, msa, settings)
        msa = None
    elif msa is None:
        raise FoldStatesError(
            f"The {settings.engine} engine needs a multiple sequence alignment (MSA) of "
            f"{chain.name}. Give an A3M file with --msa FILE, or let --msa server send the "
            "sequence to ColabFold's server (in PyMOL: msa=FILE or msa=server; in ChimeraX: "
            "msa FILE or msa server). To search a database here, give jackhmmer or hhblits as the "
            "MSA. The modes engine needs none."
        )
    else:
        msa, chain, notes = fit_to_chain(msa, chain)
        notes += depth_notes(msa, chain, (one.depth or 0 for one in plan_samples(settings, msa)))
    check_job(chain, references, settings)
    return Job(chain, msa, references, settings, notes)


def sequence_to_search(chain: Chain, references: Sequence[Chain], settings: Settings) -> str | None:
    """What to search for: nothing for a job that needs no MSA or is bound to fail."""
    if settings.engine == "modes":
        return None
    check_job(chain, references, settings)
    for index in np.flatnonzero(chain.breaks).tolist():
        before, after = chain.residue_ids[index][0], chain.residue_ids[index + 1][0]
        if after - before > 1:
            raise FoldStatesError(
                f"{chain.name} lacks the residues between {before} and {after}, and its file does "
                "not say what they are. Use the entry's mmCIF file, the full sequence or its MSA."
            )
    return chain.sequence


def job_from_files(
    source: str | Path,
    msa_file: str | Path | None,
    reference_files: Sequence[str | Path],
    settings: Settings,
    report: Report = lambda event: None,
    on_search: Callable[[str], None] = lambda sequence: None,
) -> Job:
    """`source` is a structure, a sequence or an alignment."""
    path = Path(source).expanduser()
    suffix, msa = suffix_of(path), None
    if suffix in ALIGNMENT_SUFFIXES + SEQUENCE_SUFFIXES:
        text = read_text(path)
        is_bare = suffix in SEQUENCE_SUFFIXES and b">" not in text and b"STOCKHOLM" not in text
        records = [(b"", text)] if is_bare else read_records(text, str(path))
        if suffix in ALIGNMENT_SUFFIXES or len(records) > 1:
            msa = alignment_of(records, str(path))
        sequence = msa.query if msa else typed_sequence(records[0][1], str(path))
        chain = Chain.from_sequence(short_name(path), sequence)
    else:
        chain = read_chain(source)
    return job_for_chain(chain, msa_file or msa, reference_files, settings, report, on_search)


def job_for_chain(
    chain: Chain,
    msa_source: Alignment | str | Path | None,
    reference_files: Sequence[str | Path],
    settings: Settings,
    report: Report,
    on_search: Callable[[str], None] = lambda sequence: None,
) -> Job:
    references, msa = [read_chain(file) for file in reference_files], None
    if isinstance(msa_source, str) and msa_source in MSA_SEARCHES:
        if query := sequence_to_search(chain, references, settings):
            on_search(query)
            msa = parse_msa(find_msa(query, msa_source, settings, report), "the MSA that was found")
    elif isinstance(msa_source, str | Path):
        msa = parse_msa(read_text(Path(msa_source).expanduser()), str(msa_source))
    else:
        msa = msa_source
    return make_job(chain, msa, references, settings)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_job(chain: Chain, references: Sequence[Chain], settings: Settings) -> None:
    """Find out before sampling if the samples could not be grouped or scored."""
    _check_length(chain)
    if settings.region:
        residues_in(chain, settings.region)
    if settings.engine != "modes":  # A network gives every residue coordinates.
        chain = replace(chain, positions=np.zeros_like(chain.positions))
    for reference in references:
        pair_resolved(chain, reference)


def _check_length(chain: Chain) -> None:
    check_length(len(chain), chain.name, FEWEST_RESIDUES, MOST_RESIDUES)


def _check_for_modes(chain: Chain, msa: Alignment | None, settings: Settings) -> list[str]:
    if chain.resolved.sum() < FEWEST_RESIDUES:
        raise FoldStatesError(
            f"The modes engine bends a structure, and {chain.name} has {chain.resolved.sum()} "
            "residues with coordinates. Give it a PDB or mmCIF file."
        )
    unused = ["msa"] * (msa is not None) + [
        name
        for name, option in OPTIONS.items()
        if option.metadata["network_only"] and getattr(settings, name) != option.default
    ]
    return [f"The modes engine does not use: {', '.join(unused)}."] if unused else []
