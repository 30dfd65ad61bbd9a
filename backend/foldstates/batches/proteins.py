"""Reading a list of proteins: a FASTA file, a folder, a table or a benchmark's folder."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from foldstates_client.model_files import is_structure_file
from foldstates_client.settings import MSA_SEARCHES

from ..errors import FoldStatesError
from ..files import read_text
from ..msa.reading import read_records
from ..runs.job import ALIGNMENT_SUFFIXES, SEQUENCE_SUFFIXES, suffix_of
from ..structures.reading import short_name

_COLUMNS = ("name", "input", "sequence", "msa", "reference_1", "reference_2", "region", "run")
_MOST_TITLE_LINES = 20
_SYNONYMS = {"protein": "name", "ref1": "reference_1", "ref2": "reference_2", "models": "run"}
_SYNONYMS |= {"reference1": "reference_1", "reference2": "reference_2", "structure": "input"}


@dataclass(frozen=True)
class Protein:
    """Paths are absolute, and a structure's may end in its chain."""

    name: str
    input: str | None = None
    sequence: str | None = None
    msa: str | None = None
    references: Sequence[str] = ()
    region: str | None = None
    run: str | None = None  # Samples that already exist: a run, or models made elsewhere.


def read_proteins(source: Path, msa: str | None) -> list[Protein]:
    """`msa` serves those that have none: a search, or a folder of files named like them."""
    if (source / "references.csv").is_file():
        proteins = _benchmark(source)
    elif source.is_dir():
        proteins = _folder(source)
    elif suffix_of(source) in (".tsv", ".csv") or not read_text(source).lstrip().startswith(b">"):
        proteins = _table(source)
    else:
        records = read_records(read_text(source), str(source))
        headers = (name.decode(errors="replace").split() or ["protein"] for name, _ in records)
        proteins = [
            Protein(header[0], sequence=letters.decode(errors="replace"))
            for header, (_, letters) in zip(headers, records, strict=True)
        ]
    if not proteins:
        raise FoldStatesError(f"{source} lists no protein.")
    return _with_msas(_with_folder_names(proteins), msa)


def _column(heading: str) -> str:
    key = re.sub(r"[\s-]+", "_", heading.strip().strip('"').lower())
    return _SYNONYMS.get(key, key)


def _rows(path: Path) -> list[dict[str, str]]:
    lines = io.StringIO(read_text(path).decode(errors="replace").lstrip("\n")).readlines() or [""]
    # Spreadsheets often have a title above the headings.
    cells = (re.split("[\t,;]", line) for line in lines[:_MOST_TITLE_LINES])
    named = [len(set(map(_column, row)).intersection(_COLUMNS)) for row in cells]
    top = named.index(max(named))
    delimiter = max("\t,;", key=lines[top].count)
    try:
        headings, *rows = csv.reader(lines[top:], delimiter=delimiter)
    except csv.Error as error:
        raise FoldStatesError(f"{path} cannot be read as a table: {error}") from error
    keys = list(map(_column, headings))
    for line, row in enumerate(rows, top + 2):
        if any(cell.strip() for cell in row[len(keys) :]):
            raise FoldStatesError(f"Line {line} of {path} has more cells than there are headings.")
    return [
        {key: cell.strip() for key, cell in zip(keys, row, strict=False)}
        for row in rows
        if any(cell.strip() for cell in row)
    ]


def _table(path: Path) -> list[Protein]:
    def located(cell: str | None) -> str | None:
        return str(path.parent / Path(cell).expanduser()) if cell else None

    proteins = []
    for row in _rows(path):
        files = [row.get(key) for key in ("input", "msa", "run", "reference_1", "reference_2")]
        if not (row.get("sequence") or any(files)):
            raise FoldStatesError(
                f"{path} has a row with nothing to sample. Its headings name the columns, "
                f"from among: {', '.join(_COLUMNS)}."
            )
        proteins.append(
            Protein(
                name=row.get("name") or short_name(Path(next(filter(None, files), "protein"))),
                input=located(row.get("input")),
                sequence=row.get("sequence") or None,
                msa=row["msa"] if row.get("msa") in MSA_SEARCHES else located(row.get("msa")),
                references=[found for cell in files[3:] if (found := located(cell))],
                region=row.get("region") or None,
                run=located(row.get("run")),
            )
        )
    return proteins


def _folder(path: Path) -> list[Protein]:
    """A protein for each name. A structure or sequence and an MSA of one name belong together."""
    by_name: dict[str, list[Path]] = defaultdict(list)
    for file in sorted(path.iterdir()):
        is_input = (
            is_structure_file(file.name)
            or suffix_of(file) in ALIGNMENT_SUFFIXES + SEQUENCE_SUFFIXES
        )
        if is_input and file.is_file() and not file.name.startswith("."):
            by_name[short_name(file)].append(file)
    proteins = []
    for name, files in by_name.items():
        msa = next((str(file) for file in files if suffix_of(file) in ALIGNMENT_SUFFIXES), None)
        others = sorted(
            (f for f in files if str(f) != msa), key=lambda f: not is_structure_file(f.name)
        )
        proteins.append(Protein(name, input=str(others[0]) if others else None, msa=msa))
    return proteins


def _benchmark(path: Path) -> list[Protein]:
    """A two-state set of the bioemu-benchmarks package."""
    pairs, sequences = _rows(path / "references.csv"), _rows(path / "testcases.csv")
    if not all({"test_case", "pdbidchain_i", "pdbidchain_j"} <= row.keys() for row in pairs):
        raise FoldStatesError(f"{path} is not a set with two structures for each protein.")
    proteins = []
    for row in pairs:
        name, folder = row["test_case"], path / "reference" / row["test_case"]
        files = {file.stem.lower(): file for file in folder.glob("*.pdb")}  # Tables differ in case.
        stems = (row[f"pdbidchain_{side}"] for side in "ij")
        references = [str(files.get(stem.lower(), folder / f"{stem}.pdb")) for stem in stems]
        sequence = next(
            (one.get("sequence") for one in sequences if one.get("test_case") == name), None
        )
        proteins.append(Protein(name, sequence=sequence, references=references))
    return proteins


def _with_folder_names(proteins: Iterable[Protein]) -> list[Protein]:
    named: dict[str, Protein] = {}
    for protein in proteins:
        composed = unicodedata.normalize("NFC", protein.name)  # macOS splits accents off.
        stem = re.sub(r"[^\w.-]+", "_", composed).strip("._-")[:60] or "protein"
        names = (stem + f"_{number}" * (number > 1) for number in count(1))
        name = next(name for name in names if name.lower() not in named)
        named[name.lower()] = replace(protein, name=name)
    return list(named.values())


def _with_msas(proteins: list[Protein], msa: str | None) -> list[Protein]:
    if msa is None or msa in MSA_SEARCHES:
        return [replace(protein, msa=protein.msa or msa) for protein in proteins]
    folder = Path(msa).expanduser().absolute()
    if not folder.is_dir():
        raise FoldStatesError(
            f"--msa must be a folder of MSAs, or one of: {', '.join(MSA_SEARCHES)}."
        )
    files = {found.name: found.msa for found in _with_folder_names(_folder(folder))}
    return [replace(protein, msa=protein.msa or files.get(protein.name)) for protein in proteins]
