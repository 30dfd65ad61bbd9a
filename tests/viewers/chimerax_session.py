"""A session on the ChimeraX 1.7.1 library, which its makers publish as the wheel chimerax==0.1.71.

The wheel cannot start by itself. It lacks a text-mode UI and all its bundles' metadata, and its
top-level module imports every bundle. This supplies the three within a folder of its own.
"""

import collections
import collections.abc
import html
import importlib.util
import os
import site
import sys
import threading
import types
import zipfile
from pathlib import Path


def _commands(*names):
    return [f"Command :: {n} :: General :: {n}" for n in names]


def _format(name, nickname, suffix, category, extra=""):
    return [
        f"Provider :: {name} :: data formats :: category:{category} :: nicknames:{nickname}"
        f" :: suffixes:{suffix}{extra}"
    ]


def _io(name, open_options=""):
    return [
        f"Provider :: {name} :: open command{open_options}",
        f"Provider :: {name} :: save command",
    ]


# package -> (bundle name, has initialize(), extra classifiers)
BUNDLES = {
    "core": ("Core", False, []),
    "geometry": ("Geometry", False, []),
    "graphics": ("Graphics", False, []),
    "data_formats": ("DataFormats", False, ["Manager :: data formats"]),
    "open_command": ("OpenCommand", False, ["Manager :: open command", *_commands("open")]),
    "save_command": ("SaveCommand", False, ["Manager :: save command", *_commands("save")]),
    "surface": ("Surface", True, []),
    "atomic": (
        "Atomic",
        True,
        [f"Selector :: {s} :: {s}" for s in ("protein", "ligand", "solvent", "backbone")],
    ),
    "core_formats": (
        "CoreFormats",
        False,
        _format("ChimeraX session", "session", ".cxs", "Session")
        + _io("ChimeraX session", " :: want_path:true"),
    ),
    "pdb": (
        "PDB",
        False,
        _format("PDB", "pdb", ".pdb", "Structure", " :: encoding:utf-8") + _io("PDB"),
    ),
    "mmcif": (
        "mmCIF",
        False,
        _format("mmCIF", "mmcif", ".cif", "Structure", " :: encoding:utf-8")
        + _io("mmCIF", " :: want_path:true"),
    ),
    "dist_monitor": ("DistMonitor", True, _commands("distance")),
    "nucleotides": ("Nucleotides", False, []),
    "std_commands": (
        "StdCommands",
        False,
        [
            "Selector :: sel :: selection :: false",
            *_commands(
                "align",
                "cartoon",
                "close",
                "color",
                "coordset",
                "delete",
                "dssp",
                "hide",
                "rename",
                "rmsd",
                "select",
                "move",
                "turn",
                "setattr",
                "show",
                "style",
                "transparency",
                "view",
            ),
        ],
    ),
    "match_maker": ("MatchMaker", False, _commands("matchmaker")),
    "morph": ("Morph", False, _commands("morph")),
}


class HeadlessUI:
    is_gui = has_graphics = False

    def __init__(self, session):
        pass

    def thread_safe(self, function, *arguments, **named):
        assert threading.current_thread() is threading.main_thread()
        function(*arguments, **named)


def _describe_bundles(site_dir):
    previous = None
    for package, (name, custom_init, extra) in BUNDLES.items():
        info = site_dir / f"ChimeraX_{name}-1.7.1.dist-info"
        info.mkdir(exist_ok=True)
        head = f"Bundle :: General :: 1,9 :: chimerax.{package} ::  :: {str(custom_init).lower()}"
        lines = [
            "Metadata-Version: 2.1",
            f"Name: ChimeraX-{name}",
            "Version: 1.7.1",
            f"Summary: {name}",
        ]
        lines += [f"Classifier: ChimeraX :: {c}" for c in [head, *extra]]
        if previous:  # makes the toolshed initialise them in table order
            lines.append(f"Requires-Dist: ChimeraX-{previous}")
        previous = name
        (info / "METADATA").write_text("\n".join(lines) + "\n")
        (info / "RECORD").write_text(f"chimerax/{package}/__init__.py,,\n")


def start_session(work_dir):
    work = Path(work_dir).resolve()
    site_dir = work / "site"
    (site_dir / "chimerax").mkdir(parents=True, exist_ok=True)
    _describe_bundles(site_dir)
    site.USER_SITE = str(site_dir)
    collections.Mapping = (
        collections.abc.Mapping
    )  # grako, the atom-spec parser, predates Python 3.10

    top = types.ModuleType("chimerax")
    top.__path__ = [
        *importlib.util.find_spec("chimerax").submodule_search_locations,
        str(site_dir / "chimerax"),
    ]
    dirs = {
        f"{who}_{kind}_dir": str(work)
        for who in ("user", "site")
        for kind in ("data", "config", "cache")
    }
    top.app_dirs = top.app_dirs_unversioned = types.SimpleNamespace(
        appname="ChimeraX", appauthor="UCSF", version="1.7", **dirs
    )
    top.app_data_dir = top.app_bin_dir = top.app_lib_dir = str(work)
    sys.modules["chimerax"] = top
    nogui = types.ModuleType("chimerax.core.nogui")
    nogui.UI = HeadlessUI
    sys.modules[nogui.__name__] = nogui

    from chimerax.core import attributes, core_settings, logger, tools, toolshed, undo
    from chimerax.core.session import Session, register_misc_commands

    class Recorder(logger.HtmlLog):
        def log(self, level, msg, image_info, is_html):
            session.messages.append((level, msg if is_html else html.escape(msg)))
            return True

        def status(self, msg, color, secondary):
            return True

    session = Session("ChimeraX")
    session.messages = []  # (level, text); 0 info, 1 warning, 2 error, 3 bug
    session.logger.add_log(Recorder())
    core_settings.init(session)
    register_misc_commands(session)
    attributes.RegAttrManager(session)
    toolshed.init(session.logger, rebuild_cache=True, check_available=False, session=session)
    session.toolshed = toolshed.get_toolshed()
    session.toolshed.bootstrap_bundles(session, False)
    session.tools = tools.Tools(session, first=True)
    session.undo = undo.Undo(session, first=True)
    return session


def add_bundle(session, wheel):
    """Stand-in for `toolshed install`: unpack a built bundle and let the toolshed find it."""
    with zipfile.ZipFile(os.fspath(wheel)) as archive:
        archive.extractall(site.USER_SITE)
    importlib.invalidate_caches()
    session.toolshed.reload(session.logger, rebuild_cache=True)
