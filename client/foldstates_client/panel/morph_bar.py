"""Making a morph between two of a run's models, and playing it."""

from __future__ import annotations

from ..run import MORPH, Run
from ..task import Task
from .parts import Do, Menu, button, column, row
from .qt import Qt, QtCore, QtWidgets

_MS_PER_FRAME = 50


class MorphBar(QtWidgets.QWidget):
    def __init__(self, do: Do) -> None:
        super().__init__()
        self._do = do
        self._run: Run | None = None
        self._direction = 1
        self._showing: Task | None = None
        self._has_chosen = False
        self.start = Menu("Where the morph starts", lambda: setattr(self, "_has_chosen", True))
        self.end = Menu("Where the morph ends", lambda: setattr(self, "_has_chosen", True))
        self.make = button("Make", "A morph is an interpolation, not a pathway", self._make)
        self.play = button("Pause", "Play the morph, forth and back", self._toggle)
        self.slider = QtWidgets.QSlider(Qt.Orientation.Horizontal)
        self.slider.valueChanged.connect(self._go_to)
        self.place = QtWidgets.QLabel()
        self.place.setTextFormat(Qt.TextFormat.PlainText)
        self.place.setFixedWidth(self.fontMetrics().horizontalAdvance("sample 1000"))
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self._advance)
        layout = column(self, 0)
        layout.addLayout(row("Morph", self.start, "to", self.end, self.make))
        layout.addLayout(row(self.play, self.slider, self.place))

    def show_run(self, run: Run | None) -> None:
        self._run = run
        keys = run.keys_for(["crystals", "states"]) if run else []
        keys += [key for key in (run.record["shown"] if run else ()) if key.startswith("sample_")]
        for menu in (self.start, self.end):
            menu.offer({key: run.title_of(key) for key in keys} if run else {})
        if not self._has_chosen and len(keys) > 1:
            self.start.key, self.end.key = keys[:2]
        self.make.setEnabled(len(keys) > 1)
        self.play.setEnabled(self._has_morph())
        self.slider.setEnabled(self._has_morph())
        if not (run and self._has_morph() and run.is_wanted(MORPH)) and self._is_shown_yet():
            self._timer.stop()
        self._show_frame()

    def hideEvent(self, event: QtCore.QEvent) -> None:
        self._timer.stop()

    def _is_shown_yet(self) -> bool:
        return self._showing is None or self._showing.finished

    def _has_morph(self) -> bool:
        return self._run is not None and MORPH in self._run.group.contents()

    def _show_frame(self) -> None:
        frame, count = self._run.group.frame() if self._run and self._has_morph() else (1, 1)
        self.slider.blockSignals(True)
        self.slider.setRange(1, count)
        self.slider.setValue(frame)
        self.slider.blockSignals(False)
        stops = dict(self._run.record["stops"]) if self._run else {}
        self.place.setText(stops.get(frame, f"{frame} of {count}") if count > 1 else "")
        self.play.setText("Pause" if self._timer.isActive() else "Play")

    def _make(self) -> None:
        if self._run:
            self._do("crystals", shown=False, run=self._run.group.name)  # They would hide it.
            self._do("morph", start=self.start.key, end=self.end.key, run=self._run.group.name)

    def _toggle(self) -> None:
        if self._timer.isActive():
            self._timer.stop()
        else:
            self._timer.start(_MS_PER_FRAME)
            self._advance()
        self._show_frame()

    def _advance(self) -> None:
        if (
            not self.slider.minimum()
            <= self.slider.value() + self._direction
            <= self.slider.maximum()
        ):
            self._direction *= -1
        self.slider.setValue(self.slider.value() + self._direction)

    def _go_to(self, frame: int) -> None:
        if self._run and self._has_morph():
            if self._run.record["shown"] != [MORPH] and self._is_shown_yet():
                self._do("crystals", shown=False, run=self._run.group.name)
                self._showing = self._do("show", models=[MORPH], run=self._run.group.name)
            self._run.group.set_frame(frame)
        self._show_frame()
