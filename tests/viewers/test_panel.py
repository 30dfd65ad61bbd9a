"""The panel in each viewer's own Qt binding, off screen, worked by mouse and key events."""

from importlib import import_module

import pytest

from ..support.msa_server import msa_server
from .driver import CLOSED_KINASE, KINASE, write_piece


class Hands:
    def __init__(self, viewer, monkeypatch):
        self.viewer = viewer
        self.widgets, self.test, self.core = (
            import_module(f"{viewer.qt}.Qt{part}") for part in ("Widgets", "Test", "Core")
        )
        self.application = self.widgets.QApplication.instance() or self.widgets.QApplication([])
        # As in a viewer with a window, all work is done on this thread.
        monkeypatch.setattr(viewer.workspace.viewer, "keep_calling", lambda step: None)
        monkeypatch.setattr(viewer.workspace, "_is_called", False)
        monkeypatch.setattr(viewer, "redraw", self.redraw)
        monkeypatch.setattr(viewer.workspace, "health", {"checks": []})
        self.panel = viewer.plugin("client.panel.panel").Panel(viewer.workspace)
        self.panel.resize(self.panel.minimumWidth(), 540)
        self.panel.show()
        self.run, self.states = self.panel.run_page, self.panel.states_page
        self.settle()

    def redraw(self):
        self.viewer.workspace.step()
        self.application.processEvents()

    def settle(self):
        for _ in range(2):  # A refresh may ask the backend something.
            self.panel.refresh()
            self.viewer.until(lambda: not self.viewer.workspace.tasks)
        self.panel.refresh()
        self.redraw()

    def click(self, widget, point=None, settle=True):
        qt = self.core.Qt
        point = point or widget.rect().center()
        self.test.QTest.mouseClick(
            widget, qt.MouseButton.LeftButton, qt.KeyboardModifier.NoModifier, point
        )
        if settle:
            self.settle()

    def choose(self, menu, title):
        index = next(i for i in range(menu.count()) if menu.itemText(i).startswith(title))
        menu.setCurrentIndex(index)
        menu.activated.emit(index)
        self.settle()

    def click_row(self, row):
        table = self.states.table
        self.click(table.viewport(), table.visualItemRect(table.item(row, 1)).center())

    def bend(self, samples, settle=True):
        self.choose(self.run.engine, "Normal modes")
        self.run.advanced.fields["samples"].setText(str(samples))
        self.click(self.run.run, settle=settle)

    def marks(self):
        text = self.run.sequence.text
        return [selection.cursor.selectedText() for selection in text.extraSelections()]

    def answer(self, button_text, questions):
        def press():
            box = self.application.activeModalWidget()
            questions.append(box.text())
            next(b for b in box.buttons() if button_text in b.text()).click()

        self.core.QTimer.singleShot(50, press)


@pytest.fixture
def hands(viewer, monkeypatch):
    failures = []
    monkeypatch.setattr("sys.excepthook", lambda *error: failures.append(error))
    made = Hands(viewer, monkeypatch)
    yield made
    made.panel.close()
    viewer.clear()
    viewer.until(lambda: not viewer.workspace.tasks)
    viewer.workspace._is_called = False
    assert failures == []


def test_clicks_alone_run_show_colour_superpose_and_morph(viewer, hands):
    assert hands.run.sequence.letters == KINASE
    assert hands.run.references.item(0).text() == "1ake:A  (with AP5)"
    hands.bend(12)
    run, page = viewer.run, hands.states
    assert hands.panel.tabs.currentWidget() is page
    assert page.table.rowCount() == len(run.states)
    assert page.table.item(0, 2).text() == f"{run.states[0]['scores']['1ake:A']['tm_score']:.3f}"
    assert len(page.plot.plot.marks) == 12 + 2
    assert viewer.shown() == viewer.present("state")

    page.table.sortByColumn(3, hands.core.Qt.SortOrder.AscendingOrder)
    hands.click_row(0)
    nearest = min(run.states, key=lambda state: state["scores"]["1ake:A"]["rmsd"])
    assert viewer.shown() == [f"state_{nearest['state']}"]
    hands.click(page.members)
    assert len(viewer.shown()) == 1 + nearest["samples"]

    hands.choose(page.axes, "Principal")
    mark = next(mark for mark in page.plot.plot.marks if mark.key.startswith("sample"))
    at = hands.core.QPoint(round(mark.x), round(mark.y))
    hands.click(page.plot, at)
    assert viewer.shown() == [page.plot._mark_at(at).key]

    hands.choose(page.colouring, "Displacement")
    assert len(set(viewer.colours(viewer.model("state_1")))) > 20
    hands.click(page.selection)
    assert "Select some residues" in hands.panel.status.text()
    viewer.select(viewer.residues(viewer.open, 122, 159))
    hands.click(page.selection)
    assert hands.panel.status.text() == "Superposed on 38 residues of 4ake:A."

    hands.click(page.morph.make)
    assert (viewer.shown(), viewer.is_displayed(viewer.open)) == (["morph"], False)
    hands.click(page.morph.play)
    viewer.until(lambda: run.group.frame()[0] > 2)
    hands.click(page.morph.play)
    page.morph.slider.setValue(30)
    assert (run.group.frame(), page.morph.place.text()) == ((30, 30), "1ake:A")
    hands.click(page.crystals, hands.core.QPoint(6, page.crystals.height() // 2))
    assert viewer.is_displayed(viewer.open)


def test_it_fits_a_laptop_and_a_reference_can_be_added_afterwards(viewer, hands):
    viewer.delete(viewer.closed)
    hands.settle()
    hands.bend(3)
    assert not hands.states.compare.isEnabled()
    viewer.load(CLOSED_KINASE)
    hands.settle()
    hands.choose(hands.states.compare, "1ake:A  (with AP5)")
    assert hands.states.table.columnCount() == 6
    assert hands.states.axes.currentText() == "TM-scores to 4ake:A and 1ake:A"
    assert hands.panel.height() == 540
    for area in hands.states.findChildren(hands.widgets.QScrollArea):
        assert area.verticalScrollBar().maximum() == 0


def test_the_sequence_is_marked_and_a_gap_is_pointed_out(viewer, hands, tmp_path):
    kept = {*range(4, 40), *range(48, 81)}
    viewer.load(write_piece(tmp_path / "whole.pdb", kept, seqres=80))
    viewer.load(write_piece(tmp_path / "gapped.pdb", kept))
    hands.settle()
    box = hands.run.sequence
    hands.choose(hands.run.chain, "whole")
    assert (box.letters, hands.marks()) == (KINASE[:80], [KINASE[:3], KINASE[39:47]])
    box.text.setPlainText(f">mutant\n{KINASE[5:55].lower()} w\n{KINASE[56:80]}")
    assert "Δ1–5, G56W" in box.summary.text()
    viewer.load(write_piece(tmp_path / "another.pdb", kept))
    hands.bend(1)
    assert viewer.run.record["provenance"]["sequence"] == f"{KINASE[5:55]}W{KINASE[56:80]}"

    hands.panel.tabs.setCurrentWidget(hands.run)
    hands.choose(hands.run.chain, "gapped")
    assert box.warning.isVisible()
    assert "broken between 39 and 48" in box.warning.text()
    box.text.setPlainText(KINASE[3:80])
    assert not box.warning.isVisible()


def test_modified_residues_are_named(viewer, hands, real_data):
    viewer.load(real_data / "awkward/1A8O.pdb")
    hands.settle()
    hands.choose(hands.run.chain, "1A8O")
    assert "MSE 151, MSE 185" in hands.run.sequence.summary.text()
    assert hands.marks() == ["M", "M", "MM"]


def test_it_asks_before_each_new_sequence_leaves(hands):
    questions = []
    with msa_server(b"", ["ERROR"]) as server:
        hands.run.advanced.fields["msa_server"].setText(server.url)
        hands.answer("Cancel", questions)
        hands.click(hands.run.run)
        assert questions[0].startswith("Send this sequence to 127.0.0.1?")
        assert server.submissions == []
        hands.answer("Send", questions)
        hands.click(hands.run.run)
        hands.click(hands.run.run)
        assert (len(questions), len(server.submissions)) == (2, 2)
        assert "the search failed" in hands.panel.status.text()
        hands.run.sequence.text.setPlainText(KINASE[1:])
        hands.answer("Cancel", questions)
        hands.click(hands.run.run)
        assert (len(questions), len(server.submissions)) == (3, 2)


def test_closing_the_panel_or_the_models_during_a_run_does_no_harm(viewer, hands):
    hands.bend(5000, settle=False)
    viewer.until(lambda: hands.states.table.rowCount() > 1 and hands.panel.cancel.isVisible())
    assert "of 5000 samples; about" in hands.panel.status.text()
    closed, seen = hands.panel, len(viewer.run.samples)
    hands.panel = viewer.plugin("client.panel.panel").Panel(viewer.workspace)
    hands.panel.show()
    closed.deleteLater()
    hands.application.sendPostedEvents(None, 52)  # Deferred deletions.
    viewer.until(lambda: len(viewer.run.samples) > seen + 3)
    assert hands.panel.states_page.table.rowCount() > 1
    viewer.clear()
    hands.settle()
    assert hands.panel.states_page.table.rowCount() == 0
    assert viewer.names() == []


def test_regrouping_and_the_motion_tab(hands, monkeypatch):
    hands.bend(12)
    viewer, motion, opened = hands.viewer, hands.panel.motion_page, []
    monkeypatch.setattr("webbrowser.open", opened.append)
    cutoff = viewer.run.record["summary"]["cutoff"]
    hands.click(hands.states.grouping.coarser)
    assert viewer.run.record["summary"]["cutoff"] == pytest.approx(1.4 * cutoff, abs=0.01)
    hands.click(hands.states.report)
    assert opened[0].endswith("report.html")

    hands.panel.tabs.setCurrentWidget(motion)
    hands.choose(motion.start, "4ake")
    hands.choose(motion.end, "1ake")
    hands.click(motion.describe)
    assert "hinge" in motion.findings.text()
    first_pair = motion.pairs.visualItemRect(motion.pairs.topLevelItem(0))
    hands.click(motion.pairs.viewport(), first_pair.center())
    assert len(motion.plot.plot.marks) == 12 + 2
