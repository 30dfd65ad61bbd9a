"""The sequence that will be sent, editable, with what is special in it marked."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from html import escape
from itertools import groupby, takewhile

from .. import palette
from ..protocol import Message
from ..text import counted
from .parts import ALERT, button, column, note, row, swatch
from .qt import QtGui, QtWidgets

_COLOURS = {"unresolved": 0xD0D0D0, "modified": 0xFFD27F, "edited": 0xA5E0A5, "gap": 0xFF9C9C}
_LINES, _MOST_LISTED = 4, 4


class SequenceBox(QtWidgets.QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._chain: Message | None = None
        self.text = QtWidgets.QPlainTextEdit()
        font = QtGui.QFontDatabase.systemFont(QtGui.QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(self.font().pointSizeF())
        self.text.setFont(font)
        self.text.setWordWrapMode(QtGui.QTextOption.WrapMode.WrapAnywhere)
        self.text.setTabChangesFocus(True)
        self.text.setMinimumHeight(_LINES * self.text.fontMetrics().lineSpacing() + 12)
        self.text.setSizePolicy(*[QtWidgets.QSizePolicy.Policy.Ignored] * 2)
        self.text.setToolTip("The sequence that will be folded. Edit it to mutate or trim.")
        self.text.textChanged.connect(self._mark)
        self.text.cursorPositionChanged.connect(self._name_residue)
        self.summary, self.warning = note(rich=True), note()
        self.warning.setStyleSheet(f"color: {palette.css(ALERT)}")
        self.residue = QtWidgets.QLabel()
        self.reset = button("Reset", "Undo all edits", lambda: self.show_chain(self._chain))
        self._origins: dict[int, int] = {}  # From a place in the text to one in the chain.
        below = row(self.summary, self.residue, self.reset)
        below.setStretch(0, 1)
        layout = column(self, 0)
        layout.addWidget(self.text, 1)
        layout.addLayout(below)
        layout.addWidget(self.warning)
        self.show_chain(None)

    @property
    def letters(self) -> str:
        return "".join(self._typed().values())

    @property
    def edit(self) -> str | None:
        """The text as typed, if it is not the chain's own sequence. The backend judges it."""
        text = "".join(self._without_header().split())
        return None if self._chain is None or text == self._chain["sequence"] else text

    def show_chain(self, chain: Message | None) -> None:
        self._chain = chain
        self.text.setEnabled(chain is not None)
        self.text.setPlainText(chain["sequence"] if chain else "")
        self._mark()

    def _without_header(self) -> str:
        return re.sub(r"^\s*>.*", lambda found: " " * len(found[0]), self.text.toPlainText())

    def _typed(self) -> dict[int, str]:
        """The letters by their places. A pasted sequence may have numbers and spaces too."""
        return {m.start(): m[0].upper() for m in re.finditer("[A-Za-z]", self._without_header())}

    def _mark(self) -> None:
        self.reset.setVisible(self.edit is not None)
        self.warning.hide()
        if self._chain is None:
            self.summary.clear()
            return
        chain, places = self._chain, list(self._typed())
        origins, edits = _compare(chain, self.letters)
        self._origins = {places[index]: origin for index, origin in origins.items()}
        self._name_residue()
        unresolved, modified = set(chain["unresolved"]), dict(chain["modified"])
        kinds: dict[int, str] = {}
        for index, letter in enumerate(self.letters):
            origin = origins.get(index)
            if origin is None or chain["sequence"][origin] != letter:
                kinds[index] = "edited"
            elif origin in modified or origin in unresolved:
                kinds[index] = "modified" if origin in modified else "unresolved"
        gaps = [
            i for i, at in origins.items() if at in chain["gaps"] and origins.get(i + 1) == at + 1
        ]
        kinds.update({index + step: "gap" for index in gaps for step in (0, 1)})
        self._highlight({places[index]: kind for index, kind in kinds.items()})

        kept = set(origins.values())
        names = [f"{name} {chain['labels'][at]}" for at, name in modified.items() if at in kept]
        parts = [escape(counted(len(places), "residue"))]
        if count := len(unresolved & kept):
            parts.append(swatch(f"{count} unresolved", _COLOURS["unresolved"]))
        for kind, items in (("modified", names), ("edited", edits)):
            if items:
                parts.append(f"{swatch(kind, _COLOURS[kind])} {escape(_listed(items))}")
        self.summary.setText(" · ".join(parts))
        if gaps:
            ends = ["{} and {}".format(*chain["labels"][origins[i] : origins[i] + 2]) for i in gaps]
            self.warning.setText(
                f"The chain is broken between {_listed(ends)}, and its file does not say what is "
                "missing. Type the residues in, paste the full sequence, or give an MSA of it."
            )
            self.warning.show()

    def _highlight(self, kinds: dict[int, str]) -> None:
        selections = []
        stretches = groupby(enumerate(sorted(kinds)), lambda at: (at[1] - at[0], kinds[at[1]]))
        for (_, kind), stretch in stretches:
            places = [place for _, place in stretch]
            cursor, look = QtGui.QTextCursor(self.text.document()), QtGui.QTextCharFormat()
            cursor.setPosition(places[0])
            cursor.setPosition(places[-1] + 1, QtGui.QTextCursor.MoveMode.KeepAnchor)
            look.setBackground(QtGui.QColor(_COLOURS[kind]))
            look.setForeground(QtGui.QColor("black"))
            selections.append(QtWidgets.QTextEdit.ExtraSelection())
            selections[-1].cursor, selections[-1].format = cursor, look
        self.text.setExtraSelections(selections)

    def _name_residue(self) -> None:
        """Nobody should have to count letters to find residue 156."""
        origin = self._origins.get(self.text.textCursor().selectionStart())
        chain = self._chain if self.text.hasFocus() else None
        if chain and origin is not None and origin < len(chain["labels"]):
            self.residue.setText(f"Next: {chain['sequence'][origin]}{chain['labels'][origin]}")
        else:
            self.residue.clear()


def _compare(chain: Message, typed: str) -> tuple[dict[int, int], list[str]]:
    """Where each typed letter is in the chain, and the edits in words."""
    own, labels = chain["sequence"], chain["labels"]
    # The ends mostly agree, and leaving them out keeps typing quick in a long chain.
    head = _shared_start(own, typed)
    tail = _shared_start(own[head:][::-1], typed[head:][::-1])
    origins = {index: index for index in range(head)}
    origins.update({len(typed) - back: len(own) - back for back in range(1, tail + 1)})
    before, after = (text[head : len(text) - tail] for text in (own, typed))
    edits = []
    for kind, *ends in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        start, stop, typed_start, typed_stop = (head + end for end in ends)
        if stop - start == typed_stop - typed_start:
            pairs = dict(zip(range(typed_start, typed_stop), range(start, stop)))
            origins.update(pairs)
            edits += [
                f"{own[at]}{labels[at]}{typed[i]}" for i, at in pairs.items() if kind != "equal"
            ]
            continue
        if stop > start:
            edits.append(f"Δ{labels[start]}" + f"–{labels[stop - 1]}" * (stop - start > 1))
        if typed_stop > typed_start:
            edits.append(f"{typed_stop - typed_start} added")
    return origins, edits


def _shared_start(first: str, second: str) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second)))


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + f" and {more} more" * (more > 0)
