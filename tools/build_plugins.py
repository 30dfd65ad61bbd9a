"""Builds both plugins as bundle_info.xml describes them, on any system and without ChimeraX."""

import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from foldstates_client.setup.wheel import package_files, write_wheel

ROOT = Path(__file__).resolve().parent.parent
_BUNDLE = ElementTree.parse(ROOT / "bundle_info.xml").getroot()


def _plugin_files(own_folder: str, package: str) -> dict[str, bytes]:
    """A plugin's own files, with the client and the backend's source inside."""
    files = {f"{package}/{name}": (ROOT / name).read_bytes() for name in ("LICENSE", "NOTICE")}
    for entry in _BUNDLE.iter("Package"):
        inner = entry.attrib["name"].removeprefix(_BUNDLE.attrib["package"]).replace(".", "/")
        folder = entry.attrib["folder"] if inner else own_folder
        files |= package_files(ROOT / folder, package + inner)
    return files


def build_pymol_zip(folder: Path) -> Path:
    """A zip for PyMOL's Plugin Manager: one package, named apart from the backend's."""
    path = folder / "foldstates_pymol.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in _plugin_files("plugin_pymol", "foldstates_pymol").items():
            archive.writestr(name, content)
    return path


def build_chimerax_wheel(folder: Path) -> Path:
    """For `toolshed install`. ChimeraX finds a bundle's tools and commands in its classifiers."""
    about = _BUNDLE.attrib
    bundle = (
        "Bundle",
        ",".join(category.attrib["name"] for category in _BUNDLE.iter("Category")),
        f"{about['minSessionVersion']},{about['maxSessionVersion']}",
        about["package"],
        "",
        about["customInit"],
    )
    offers = [" ".join(str(entry.text).split()) for entry in _BUNDLE.iter("ChimeraXClassifier")]
    metadata = [
        f"Summary: {_BUNDLE.findtext('Synopsis')}",
        f"Author: {_BUNDLE.findtext('Author')}",
        f"License: {_BUNDLE.findtext('License')}",
        "Classifier: Framework :: ChimeraX",
        *(f"Classifier: ChimeraX :: {entry}" for entry in (" :: ".join(bundle), *offers)),
        *(
            "Requires-Dist: {name}{version}".format_map(d.attrib)
            for d in _BUNDLE.iter("Dependency")
        ),
    ]
    files = _plugin_files("plugin_chimerax", about["package"].replace(".", "/"))
    return write_wheel(folder, about["name"], about["version"], files, metadata)


if __name__ == "__main__":
    destination = Path(sys.argv[1])
    destination.mkdir(parents=True, exist_ok=True)
    print(build_pymol_zip(destination), build_chimerax_wheel(destination), sep="\n")
