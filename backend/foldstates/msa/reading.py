"""Reading alignments (A3M, aligned FASTA, Stockholm) and single sequences."""

import re
import string

import numpy as np

from foldstates_client.limits import MOST_MSA_ROWS, check_length

from ..errors import FoldStatesError
from .alignment import LOWER_CASE, Alignment

Record = tuple[bytes, bytes]  # A name, and the letters as they stand in the file.

# HH-suite puts secondary structure and accessibility among the sequences.
_ANNOTATION_ROW = re.compile(rb"(ss|sa|aa)_(dssp|pred|conf|cons)\b")
_SPACE = string.whitespace.encode()
_ALLOWED_IN_ROWS = b"-" + string.ascii_letters.encode()
_AS_COLUMNS = bytes.maketrans(b".~" + LOWER_CASE, b"--" + LOWER_CASE.upper())


def read_records(text: bytes, source: str) -> list[Record]:
    text = text.replace(b"\0", b"").lstrip()
    is_stockholm = text.startswith(b"# STOCKHOLM")
    records = _stockholm_records(text, source) if is_stockholm else _fasta_records(text, source)
    if not records:
        raise FoldStatesError(f"{source} holds no sequence.")
    return records


def typed_sequence(letters: bytes, source: str) -> str:
    """A sequence as people paste it: in either case, with numbers, spaces or a final stop."""
    sequence = letters.translate(None, b"." + _SPACE + string.digits.encode()).rstrip(b"*")
    if not sequence.isalpha():
        raise FoldStatesError(f"{source} should hold one protein sequence, in one-letter code.")
    check_length(len(sequence), source)
    return sequence.decode().upper()


def parse_msa(text: bytes, source: str) -> Alignment:
    return alignment_of(read_records(text, source), source)


def alignment_of(records: list[Record], source: str) -> Alignment:
    """Without the rows that repeat an earlier one."""
    names = [name for name, _ in records]
    rows = [letters.translate(None, _SPACE).rstrip(b"*") for _, letters in records]
    as_a3m = [row.replace(b".", b"") for row in rows]
    problem = _first_problem(names, as_a3m)
    # In aligned FASTA, case and dots may mean nothing. Then every character is a column.
    as_columns = (row.translate(_AS_COLUMNS) for row in rows)
    if problem and len(set(map(len, rows))) == 1:
        as_a3m = list(as_columns)
        problem = _first_problem(names, as_a3m)
    if problem:
        raise FoldStatesError(f"{source}: {problem}.")
    alignment = Alignment(names, as_a3m)
    check_length(len(alignment.query) - alignment.query.count("-"), f"The query of {source}")
    if "-" not in alignment.query:
        return alignment.without_repeats()
    residues = np.flatnonzero(np.frombuffer(alignment.query.encode(), np.uint8) != ord("-"))
    if not residues.size:
        raise FoldStatesError(f"{source}: the query, its first sequence, is all gaps.")
    return alignment.with_query(alignment.query.replace("-", ""), residues)


def shown(name: bytes) -> str:
    return repr(name[:40].strip().decode(errors="replace"))


def _first_problem(names: list[bytes], rows: list[bytes]) -> str | None:
    width = len(rows[0].translate(None, LOWER_CASE))
    for number, (name, row) in enumerate(zip(names, rows, strict=True), 1):
        if strange := row.translate(None, _ALLOWED_IN_ROWS):
            problem = f"holds {chr(strange[0])!r}, which is neither a residue nor a gap"
        elif not width or (number == 1 and row.translate(None, b"-").islower()):
            problem = "is the query, but has no residue in capitals"
        elif (columns := len(row.translate(None, LOWER_CASE))) != width:
            problem = f"has {columns} aligned columns, but the query has {width}"
        else:
            continue
        return f"sequence {number} ({shown(name)}) {problem}"
    return None


def _check_rows(count: int, source: str) -> None:
    if count > MOST_MSA_ROWS:
        raise FoldStatesError(
            f"{source} has over {MOST_MSA_ROWS:,} sequences, the most that FoldStates reads. "
            "Thin it out first, as hhfilter does."
        )


def _fasta_records(text: bytes, source: str) -> list[Record]:
    _check_rows(text.count(b"\n>") + 1, source)
    if text.startswith((b"#", b";")) or b"\n#" in text or b"\n;" in text:
        text = re.sub(rb"(?m)^[#;].*", b"", text)
    before, *blocks = (b"\n" + text).split(b"\n>")
    if before.strip():  # It may be a damaged first record, and the next would pass for the query.
        raise FoldStatesError(
            f"{source} is not A3M, FASTA or Stockholm as plain text: it begins with "
            f"{shown(before.strip())}, not with '>' and a name."
        )
    records = (block.partition(b"\n")[::2] for block in blocks)
    return [record for record in records if not _ANNOTATION_ROW.match(record[0])]


def _stockholm_records(text: bytes, source: str) -> list[Record]:
    """The first alignment in the file. Its blocks may be interleaved."""
    pieces: dict[bytes, list[bytes]] = {}
    body, end, _ = text.partition(b"\n//")
    for line in re.finditer(rb"(?m)^([^#\s]\S*)(.*)", body):
        pieces.setdefault(line[1], []).append(line[2])
        _check_rows(len(pieces), source)
    if pieces and not end:
        raise FoldStatesError(f"{source} is cut short: a Stockholm file ends with //.")
    return [(name, b"".join(row).translate(_AS_COLUMNS)) for name, row in pieces.items()]
