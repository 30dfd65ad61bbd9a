"""Which files in a prediction program's output are its models."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from .errors import FoldStatesError
from .limits import check_file_size

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
_STRUCTURE = re.compile(r"(?i)\.(pdb\d?|ent|cif|mmcif)(\.gz)?$")


def is_structure_file(name: str) -> bool:
    return _STRUCTURE.search(name) is not None


def model_files(path: Path) -> list[Path]:
    """A file itself, or the models in and below a folder. A run's are its samples."""
    if (path / "run.json").is_file() and (path / "samples").is_dir():
        path = path / "samples"
    if path.is_file():
        files = [path]
    elif path.is_dir():
        names = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
        archives = sorted(name for name in names if name.lower().endswith(ARCHIVES))
        files = [path / name for name in wanted_models(names) or archives]
        if not files:
            raise FoldStatesError(f"{path} holds no PDB or mmCIF file.")
    else:
        raise FoldStatesError(f"There is no file or folder {path}.")
    for file in files:
        check_file_size(file.stat().st_size, file)
    return files


def wanted_models(names: Iterable[str]) -> list[str]:
    """Without templates, hidden files, second copies and FoldStates' own results."""
    paths = {PurePosixPath(name): name for name in names}
    runs = {path.parent for path in paths if path.name == "run.json"} - {PurePosixPath()}
    # AlphaFold 3 copies its best sample beside the samples' folders.
    jobs = {p.parent.parent for p in paths if re.match(r"seed-\d+_sample-\d+$", p.parent.name)}

    def is_wanted(path: PurePosixPath) -> bool:
        relaxed = path.with_name(path.name.replace("unrelaxed_", "relaxed_"))
        is_ranked_copy = (
            path.name.startswith("ranked_") and path.parent / "ranking_debug.json" in paths
        )
        return not (
            any(part.startswith((".", "__MACOSX")) for part in path.parts)
            or any(re.fullmatch(r"templates(_\d+)?", folder) for folder in path.parts[:-1])
            or (relaxed != path and relaxed in paths)
            or (path.parent in jobs and path.name.endswith("_model.cif"))
            or is_ranked_copy
            or runs.intersection(path.parents)
        )

    wanted = [name for path, name in paths.items() if is_structure_file(name) and is_wanted(path)]
    return sorted(wanted, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(12), name))
