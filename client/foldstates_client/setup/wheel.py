"""Writing a pure-Python wheel, which takes no build tool."""

from __future__ import annotations

import base64
import hashlib
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path


def package_files(folder: Path, package: str) -> dict[str, bytes]:
    """A folder's files, by their names in an archive."""
    return {
        f"{package}/{path.relative_to(folder).as_posix()}": path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
    }


def write_wheel(
    folder: Path,
    name: str,
    version: str,
    files: Mapping[str, bytes],
    metadata: Sequence[str] = (),
    scripts: str = "",
) -> Path:
    stem = f"{name.replace('-', '_').lower()}-{version}"
    described = {
        "METADATA": ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata],
        "WHEEL": ["Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        **({"entry_points.txt": ["[console_scripts]", scripts]} if scripts else {}),
    }
    members = dict(files)
    for file, lines in described.items():
        members[f"{stem}.dist-info/{file}"] = "".join(f"{line}\n" for line in lines).encode()
    record = f"{stem}.dist-info/RECORD"
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        rows = []
        for member, content in members.items():
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            rows.append(f"{member},sha256={digest.decode()},{len(content)}\n")
            archive.writestr(member, content)
        archive.writestr(record, "".join([*rows, f"{record},,\n"]))
    return path
