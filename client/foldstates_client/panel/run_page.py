"""The Run tab: what to sample, against what, and how."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import urlsplit

from ..chains import selected_chain
from ..protocol import Message
from ..settings import MSA_FROM_SERVER, PUBLIC_MSA_SERVER, Settings
from ..task import Task, Work
from ..viewer import LoadedChain
from ..workspace import Workspace
from .advanced import AdvancedOptions
from .parts import Do, Menu, button, column, row, scrolling
from .qt import Qt, QtWidgets
from .references import inspect
from .sequence_box import SequenceBox

_ENGINES = {"cfold": "Cfold", "alphafold2": "AlphaFold2", "modes": "Normal modes (no MSA or GPU)"}
_PRESETS = {
    "quick": "Quick (12 samples)",
    "standard": "Standard (78 samples)",
    "paper": "As in the paper (104 samples)",
}
_BROWSE, _BROWSE_DATABASE = "file…", "database…"
_MOST_TICKED = 4
_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class RunPage(QtWidgets.QWidget):
    def __init__(self, workspace: Workspace, do: Do) -> None:
        super().__init__()
        self._workspace, self._do = workspace, do
        self._loaded: object = None
        self._chains: list[LoadedChain] = []
        self._offered: list[LoadedChain] = []
        self._reading: Message | None = None
        self._arrived: tuple[Message, dict[LoadedChain, str]] | None = None
        self._inspection: Task | None = None
        self._msa_file = ""
        self._has_chosen_preset = False
        self._agreed: set[tuple[str, str]] = set()  # Servers, and the sequences they may have.

        self.chain = Menu("The chain to sample", self._inspect)
        self.sequence = SequenceBox()
        self.references = QtWidgets.QListWidget()
        self.references.setToolTip("Loaded chains of the same protein. More can be added later.")
        self.references.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 18)
        self.references.setSelectionMode(self.references.SelectionMode.NoSelection)
        self.references.itemClicked.connect(self._toggle)
        self.engine = Menu("What makes the samples", self._offer_settings)
        self.engine.offer(_ENGINES)
        self.preset = Menu("How much to sample", lambda: setattr(self, "_has_chosen_preset", True))
        self.preset.offer(_PRESETS)
        self.preset.key = Settings.preset
        self.msa = Menu("Where the multiple sequence alignment comes from", self._choose_msa)
        self.advanced = AdvancedOptions(self._offer_settings)
        self.advanced.hide()
        self.show_advanced = QtWidgets.QCheckBox("Advanced")
        self.show_advanced.toggled.connect(self._unfold)
        self.run = button("Run", "Sample the chain's conformations", self._start, wide=True)

        content, form = QtWidgets.QWidget(), QtWidgets.QFormLayout()
        form.setFieldGrowthPolicy(form.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow("Compare with", self.references)
        form.addRow("Engine", self.engine)
        form.addRow("Preset", self.preset)
        form.addRow("MSA", self.msa)
        inner = column(content, 0)
        inner.addLayout(row("Chain", self.chain))
        inner.addWidget(self.sequence, 1)
        inner.addLayout(form)
        inner.addWidget(self.show_advanced)
        inner.addWidget(self.advanced)
        self._area = scrolling(content)
        layout = column(self)
        layout.addWidget(self._area)
        layout.addWidget(self.run)
        self._offer_settings()
        self._prefer_local_search()

    def refresh(self, is_ready: bool) -> None:
        loaded = (self._workspace.viewer.loaded(), is_ready)
        if loaded != self._loaded:
            self._loaded = loaded
            self._offer_chains()
            if is_ready:
                self._inspect()
        if self._arrived and self._arrived[0]["selection"] == self.chain.key:
            self._show(*self._arrived)
        self._arrived = None
        self.sequence.text.setPlaceholderText(
            "" if is_ready else "Install the backend under Setup."
        )
        self.run.setEnabled(is_ready and self._reading is not None and bool(self.sequence.letters))
        checks = self._workspace.health["checks"] if self._workspace.health else []
        on_cpu = any(check["name"] == "Device" and check["status"] != "ok" for check in checks)
        if not self._has_chosen_preset:
            is_slow = on_cpu and self.engine.key != "modes"
            self.preset.key = "quick" if is_slow else Settings.preset

    def choose_chain(self, selection: str) -> None:
        self._loaded = None
        self._offer_chains()
        structures = self._workspace.viewer.read(selection, trace=True)
        touched = [chain.name for chains in structures for chain in chains]
        self.chain.key = next((c.selection for c in self._chains if c.name in touched), None)

    def _offer_chains(self) -> None:
        self._chains = self._workspace.viewer.chains()
        titles = {chain.selection: chain.name for chain in self._chains}
        self.chain.offer(titles or {None: "Open a structure first"})

    def _inspect(self) -> None:
        selection, others = (
            self.chain.key,
            [c for c in self._chains if c.selection != self.chain.key],
        )

        def work(task: Task) -> Work:
            chain = selected_chain(task.viewer, selection)
            yield from inspect(task, {"chain": chain.to_message()}, others, show)

        def show(reading: Message, titles: dict[LoadedChain, str]) -> None:
            # The panel may be gone by now, so its widgets are left to the next refresh.
            self._arrived = {**reading, "selection": selection, "same_protein": None}, titles

        if self._reading is None or self._reading["selection"] != selection:
            self._show(None, {})
        if self._inspection:
            self._inspection.cancelled.set()
        self._inspection = self._workspace.start_quietly(work) if selection else None

    def _show(self, reading: Message | None, titles: dict[LoadedChain, str]) -> None:
        if reading != self._reading:  # Opening another structure must not undo the user's edits.
            self._reading = reading
            self.sequence.show_chain(reading)
        earlier = {chain: chain.selection in self._ticked() for chain in self._offered}
        self._offered = list(titles)
        self.references.clear()
        structures = {self.chain.currentText().rpartition(":")[0]}
        for chain, title in titles.items():
            structure = chain.name.rpartition(":")[0] or chain.name
            is_ticked = structure not in structures and len(structures) <= _MOST_TICKED
            structures.add(structure)
            item = QtWidgets.QListWidgetItem(title, self.references)
            item.setFlags(Qt.ItemFlag.ItemIsEnabled)  # The whole row is the check box.
            item.setCheckState(_TICKED if earlier.get(chain, is_ticked) else _UNTICKED)
        if reading and not titles:
            hint = QtWidgets.QListWidgetItem("No other structure of it is open.", self.references)
            hint.setFlags(Qt.ItemFlag.NoItemFlags)

    def _toggle(self, item: QtWidgets.QListWidgetItem) -> None:
        if self._offered:
            item.setCheckState(_UNTICKED if item.checkState() == _TICKED else _TICKED)

    def _ticked(self) -> list[str]:
        return [
            chain.selection
            for index, chain in enumerate(self._offered)
            if self.references.item(index).checkState() == _TICKED
        ]

    def _server(self) -> str:
        return self.advanced.text("msa_server") or PUBLIC_MSA_SERVER

    def _host(self) -> str:
        try:
            return urlsplit(self._server()).hostname or self._server()
        except ValueError:
            return self._server()

    def _offer_settings(self) -> None:
        self.advanced.set_engine(self.engine.key)
        self.msa.setEnabled(self.engine.key != "modes")
        sources = {MSA_FROM_SERVER: f"From {self._host()}"}
        if self._msa_file:
            sources[self._msa_file] = Path(self._msa_file).name
        if database := self.advanced.text("database"):
            is_fasta = Path(database).is_file() and not database.endswith((".ffdata", ".ffindex"))
            sources["jackhmmer" if is_fasta else "hhblits"] = f"Search {Path(database).name}"
        sources.update({_BROWSE: "Choose a file…", _BROWSE_DATABASE: "Search a database here…"})
        self.msa.offer(sources)
        self._workspace.revision += 1

    def _choose_msa(self) -> None:
        if self.msa.key == _BROWSE:
            kinds = "Alignments (*.a3m *.a2m *.afa *.sto *.fasta *.fa *.gz);;All files (*)"
            path, _ = QtWidgets.QFileDialog.getOpenFileName(self, "Choose the MSA", "", kinds)
            self._msa_file = path or self._msa_file
            self._offer_settings()
            self.msa.key = self._msa_file or MSA_FROM_SERVER
        elif self.msa.key == _BROWSE_DATABASE:
            self.advanced.browse("database")
            self._prefer_local_search()

    def _prefer_local_search(self) -> None:
        for key in (MSA_FROM_SERVER, "hhblits", "jackhmmer"):  # The last that is on offer stays.
            self.msa.key = key

    def _unfold(self, is_open: bool) -> None:
        self.advanced.setVisible(is_open)
        QtWidgets.QApplication.processEvents()  # The page has its new height only after this.
        self._area.ensureWidgetVisible(self.advanced)

    def _may_send(self) -> bool:
        pair = (self._server(), self.sequence.letters)
        if pair not in self._agreed:
            box = QtWidgets.QMessageBox(self)
            box.setWindowTitle("FoldStates")
            box.setTextFormat(Qt.TextFormat.PlainText)
            box.setText(
                f"Send this sequence to {self._host()}?\n\nThe server searches for its relatives, "
                "to make the MSA. Whoever runs it can see the sequence. No coordinates are sent."
                "\n\nTo keep it on this machine, choose an MSA file or the normal modes engine."
            )
            send = box.addButton("Send", box.ButtonRole.AcceptRole)
            box.setDefaultButton(box.addButton(box.StandardButton.Cancel))
            box.exec()
            if box.clickedButton() is send:
                self._agreed.add(pair)
            box.deleteLater()
        return pair in self._agreed

    def _start(self) -> None:
        msa = None if self.engine.key == "modes" else self.msa.key
        # Taken before the question, since the viewer goes on while it is open.
        arguments = {
            "selection": self.chain.key,
            "engine": self.engine.key,
            "preset": self.preset.key,
            "msa": msa,
            "compare": self._ticked() or None,
            "sequence": self.sequence.edit,
            **self.advanced.values(),
        }
        if msa != MSA_FROM_SERVER or self._may_send():
            self.advanced.remember()
            self._do("sample", **arguments, superpose=True, show=["states"])
