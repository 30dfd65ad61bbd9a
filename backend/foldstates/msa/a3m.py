"""Reading A3M and FASTA text."""

import string

import numpy as np

from ..errors import FoldStatesError
from .alignment import LOWER_CASE, Alignment

# HH-suite puts secondary structure, accessibility and a consensus among the sequences.
_ANNOTATION_ROWS = (b"ss_", b"sa_", b"aa_")
_IGNORED_IN_ROWS = b"." + string.whitespace.encode()
_ALLOWED_IN_ROWS = b"-" + string.ascii_letters.encode()


def fasta_records(text: bytes, source: str) -> list[tuple[bytes, bytes]]:
    """The name and the raw letters of each record."""
    text = text.replace(b"\0", b"")
    if text.startswith(b"# STOCKHOLM"):
        raise FoldStatesError(f"{source} is a Stockholm file. Convert it to A3M first.")
    if b"\n#" in text:
        text = b"\n".join(line for line in text.split(b"\n") if not line.startswith(b"#"))
    _, *blocks = (b"\n" + text).split(b"\n>")
    records = [block.partition(b"\n")[::2] for block in blocks]
    records = [record for record in records if not record[0].startswith(_ANNOTATION_ROWS)]
    if not records:
        raise FoldStatesError(f"{source} holds no sequence: no line in it starts with '>'.")
    return records


def typed_sequence(letters: bytes, source: str) -> str:
    """A sequence as people paste it: in either case, with numbers, spaces or a final stop."""
    sequence = letters.translate(None, _IGNORED_IN_ROWS + string.digits.encode()).rstrip(b"*")
    if not sequence.isalpha():
        raise FoldStatesError(f"{source} should hold one protein sequence, in one-letter code.")
    return sequence.decode().upper()


def parse_a3m(text: bytes, source: str) -> Alignment:
    """An A3M or aligned FASTA file, without the rows that repeat an earlier one."""
    names: list[bytes] = []
    rows: list[bytes] = []
    width = 0
    for number, (name, letters) in enumerate(fasta_records(text, source), 1):
        row = letters.translate(None, _IGNORED_IN_ROWS)
        columns = len(row.translate(None, LOWER_CASE))
        width = width or columns
        problem = ""
        if strange := row.translate(None, _ALLOWED_IN_ROWS):
            problem = f"holds {chr(strange[0])!r}, which is neither a residue nor a gap"
        elif not width:
            problem = "is the query, but has no residue in capitals"
        elif columns != width:
            problem = f"has {columns} aligned columns, but the query has {width}"
        if problem:
            label = name[:40].decode(errors="replace")
            raise FoldStatesError(f"{source}: sequence {number} ({label!r}) {problem}.")
        names.append(name)
        rows.append(row)
    alignment = Alignment(names, rows)
    if "-" not in alignment.query:
        return alignment.without_repeats()
    residues = np.flatnonzero([letter != "-" for letter in alignment.query])
    if not residues.size:
        raise FoldStatesError(f"{source}: the query, its first sequence, is all gaps.")
    return alignment.with_query(alignment.query.replace("-", ""), residues)
