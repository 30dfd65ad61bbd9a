"""Builds the viewer plugins, each with its own copy of the shared client."""

import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def build_pymol_zip(folder: Path) -> Path:
    """A zip for PyMOL's Plugin Manager: one package, named apart from the backend's."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "foldstates_pymol.zip"
    parts = {
        "plugin_pymol": "foldstates_pymol",
        "client/foldstates_client": "foldstates_pymol/client",
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(ROOT / "LICENSE", "foldstates_pymol/LICENSE")
        for source, target in parts.items():
            for file in sorted((ROOT / source).glob("*.py")):
                archive.write(file, f"{target}/{file.name}")
    return path


if __name__ == "__main__":
    print(build_pymol_zip(Path(sys.argv[1])))
