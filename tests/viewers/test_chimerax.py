"""What is particular to ChimeraX: its syntax, help, log and bundle builder."""

import re
import shutil
import zipfile
from email import message_from_bytes

from foldstates_client.commands import COMMANDS
from tools.build_plugins import build_chimerax_wheel

from .driver import OPEN_KINASE, ROOT


def test_the_documented_lines(viewer):
    folder = viewer.type("foldstates #1/A engine modes compare #2/A samples 3 wait true")
    assert folder == viewer.run.record["folder"]
    assert (viewer.model("state_1"), viewer.model("morph")) == ("#3.1.1", "#3.2")
    viewer.select("#1:122-159")
    viewer.type("foldstates superpose sel")
    assert "Superposed on 38 residues" in viewer.log()
    viewer.type("foldstates morph #3.1.2 to #2/A frames 5 run #3; coordset #3.2 5")
    assert viewer.run.group.frame() == (5, 5)
    viewer.type("foldstates #1 engine modes samples 1 compare #2 compare #3.1.1 maskFraction 0")
    assert list(viewer.run.crystals.values()) == ["4ake:A", "1ake:A", "state 1:A"]


def test_the_logs_links_work_and_names_stay_text(viewer):
    viewer.type('rename #2 "<b>x</b>"')
    viewer.type("foldstates #1 engine modes compare #2 samples 3")
    assert "<th>TM-score to &lt;b&gt;x&lt;/b&gt;:A</th>" in viewer.log()
    links = re.findall(r'href="cxcmd:(foldstates [^"]+)"', viewer.log())
    viewer.type(links[0])
    assert viewer.shown() == ["state_1"]
    for link in links:
        viewer.type(link)
    assert viewer.run.record["colouring"] == "displacement"


def test_structures_with_one_name_stay_apart(viewer):
    viewer.load(OPEN_KINASE)
    names = [chain.name for chain in viewer.workspace.viewer.chains()]
    assert names == ["4ake #1:A", "1ake:A", "4ake #3:A"]


def test_usage_and_the_help_page_cover_every_command(viewer):
    from chimerax.core.commands.cli import usage

    page = (ROOT / "plugin_chimerax/docs/user/commands/foldstates.html").read_text("utf-8")
    for command, declared in COMMANDS.items():
        name = "foldstates" if command == "sample" else f"foldstates {command}"
        text = usage(viewer.session, name, show_subcommands=False)
        assert declared.summary in text
        assert f"<b>{name}</b>" in page
        for argument in declared.keywords:
            typed = re.sub("_(.)", lambda letter: letter[1].upper(), argument.name)
            assert f"[{typed} " in text
            assert f"<b>{typed}</b>" in page


def test_devel_build_makes_the_same_bundle(viewer, tmp_path):
    from chimerax.bundle_builder.bundle_builder import BundleBuilder

    left_out = shutil.ignore_patterns(".*", "build", "dist", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "checkout", ignore=left_out)
    BundleBuilder(viewer.session.logger, str(source)).make_wheel()

    def described(path):
        wheel = zipfile.ZipFile(path)
        metadata = message_from_bytes(wheel.read(next(n for n in wheel.namelist() if "META" in n)))
        offers = [" ".join(line.split()) for line in metadata.get_all("Classifier")]
        packed = (name for name in wheel.namelist() if re.match(r"chimerax/.*\.", name))
        return {name: wheel.read(name) for name in packed}, {
            o for o in offers if o[:8] == "ChimeraX"
        }

    assert described(next(source.glob("dist/*.whl"))) == described(build_chimerax_wheel(tmp_path))
