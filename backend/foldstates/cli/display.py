"""Events on a terminal: progress bars, or plain lines where the output is a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

from foldstates_client.text import duration, start_text, states_table

from ..events import Event

_CONTENTS = {
    "report.html": "the figures, tables and methods, for a browser",
    "states/": "one model for each state",
    "morph.cif": "a morph through the states",
    "samples/": "every sample",
    "states.tsv": "the table above",
    "samples.tsv": "each sample's state and scores",
}
_HEADINGS = {"second_plddt": "Second pLDDT", "rmsd": "RMSD, Å"}


class Display:
    def __init__(self, *, in_a_batch: bool = False) -> None:
        self._in_a_batch = in_a_batch  # A log would drown in every protein's progress.
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._bars = Progress(
            BarColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._tasks: dict[str, TaskID] = {}
        self._logged: dict[str, int] = {}
        self.states: Event | None = None

    def __enter__(self) -> "Display":
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.stop()

    def __call__(self, event: Event) -> None:
        match event["type"]:
            case "notice":
                self._console.print(event["text"])
            case "started" if not self._in_a_batch:
                self._console.print(start_text(event))
            case "download":
                total = f" of {event['total'] / 1e6:.0f}" if event["total"] else ""
                self._advance(event, f"{event['done'] / 1e6:.0f}{total} MB")
            case "progress":
                left = event["seconds_left"]
                text = f"{int(event['done'])} of {event['total']} samples"
                self._advance(event, f"{text}; about {duration(left)} left" if left else text)
            case "states":
                self.states = event

    def conclude(self, folder: Path) -> None:
        assert self.states is not None
        print(f"\n{states_table(self.states)}\n\nThe files are in {folder}")
        for name, meaning in _CONTENTS.items():
            if (folder / name).exists():
                print(f"  {name:<13}{meaning}")

    def _advance(self, event: Event, text: str) -> None:
        kind, done, total = event["type"], event["done"], event["total"]
        if kind not in self._tasks:
            self._tasks[kind] = self._bars.add_task(text, total=total)
        self._bars.update(self._tasks[kind], total=total, completed=done, description=text)
        tenths = int(10 * int(done) / total) if total else 0
        if not (self._console.is_terminal or self._in_a_batch) and tenths > self._logged.get(
            kind, 0
        ):
            self._logged[kind] = tenths
            self._console.print(text)


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    columns = [
        [
            _HEADINGS.get(key, key.replace("_", " ").capitalize()),
            *("" if row[key] is None else str(row[key]) for row in rows),
        ]
        for key in rows[0]
    ]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    print("", *("   ".join(line).rstrip() for line in zip(*padded, strict=True)), sep="\n")
