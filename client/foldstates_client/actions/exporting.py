"""Writing what the viewer holds of a run. It needs neither the backend nor the run's folder."""

from __future__ import annotations

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import FoldStatesError
from ..plot import as_svg, axes_choices, lay_out
from ..task import Task, Work

_FIGURE_SIZE = (480, 400)


def do_export(task: Task, folder: str, axes: Sequence[str] = (), run: str | None = None) -> Work:
    found = task.run = task.workspace.find_run(run)
    if not found.states:
        raise FoldStatesError("This run has no states yet.")
    choices = axes_choices(found)
    if axes and tuple(axes) not in choices and tuple(axes[::-1]) not in choices:
        raise FoldStatesError(f"axes must be pca, or two of: {', '.join(found.crystals)}.")
    path = Path(folder).expanduser().absolute()
    if path.exists() and any(not entry.name.startswith(".") for entry in path.iterdir()):
        raise FoldStatesError(f"{path} already holds files. Choose a new folder.")
    path.mkdir(parents=True, exist_ok=True)

    plot = lay_out(found, tuple(axes) or next(iter(choices)), *_FIGURE_SIZE, legend=True)
    (path / "landscape.svg").write_text(as_svg(plot), "utf-8")
    (path / "provenance.json").write_text(json.dumps(found.record["provenance"], indent=2), "utf-8")
    _write_table(path / "states.tsv", [_state_row(state) for state in found.states])
    _write_table(path / "samples.tsv", [_sample_row(sample) for sample in found.samples])
    for key in found.group.contents():
        yield
        if key in found.group.contents():
            found.group.save(key, path / f"{key}.pdb")
    task.conclude(f"Exported to {path}")


def _state_row(state: dict[str, Any]) -> dict[str, Any]:
    scores = {
        f"{measure}_{name}": value if isinstance(value, str) else round(value, 4)
        for name, score in state["scores"].items()
        for measure, value in score.items()
    }
    plain = {key: state[key] for key in ("state", "samples", "representative", "mean_plddt")}
    return {**plain, "reliable": "yes" if state["reliable"] else "no", **scores}


def _sample_row(sample: dict[str, Any]) -> dict[str, Any]:
    return {
        **{key: sample[key] for key in ("sample", "state", "set_aside", "mean_plddt")},
        "strategy": sample.get("strategy"),
        **{f"tm_score_{name}": value for name, value in sample["tm_scores"].items()},
        **dict(zip(("pc1", "pc2"), sample["components"] or (None, None))),
    }


def _write_table(path: Path, rows: list[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        headings = list(dict.fromkeys(heading for row in rows for heading in row))
        writer = csv.DictWriter(file, headings, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
