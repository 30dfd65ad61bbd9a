"""Events in words, for terminals and viewers' logs."""

from __future__ import annotations

from typing import Any


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def start_text(started: dict[str, Any]) -> str:
    weights = started["weights"]
    engine = started["engine"]
    if weights:
        engine += f" ({weights['name']}, sha256 {weights['sha256'][:12]}, {started['precision']})"
    return (
        f"Making {counted(started['total'], 'sample')} of {started['residues']} residues with "
        f"{engine} on the {started['device']}: about {duration(started['seconds_left'])}."
    )


def states_table(update: dict[str, Any]) -> str:
    states = update["states"]
    columns = {
        "State": [str(state["state"]) for state in states],
        "Samples": [str(state["samples"]) for state in states],
    }
    if states[0]["mean_plddt"] is not None:
        columns["pLDDT"] = [f"{state['mean_plddt']:.0f}" for state in states]
    for name in states[0]["scores"]:
        scores = [state["scores"][name] for state in states]
        columns[f"TM-score to {name}"] = [f"{score['tm_score']:.3f}" for score in scores]
        columns[f"RMSD to {name}"] = [f"{score['rmsd']:.2f} Å" for score in scores]
    cells = [[heading, *values] for heading, values in columns.items()]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
    lines = ["   ".join(row) for row in zip(*padded)]
    if update["set_aside"]:
        lines.append(
            f"In no state: {update['set_aside']} of {update['samples']} samples. "
            "samples.tsv gives the reasons."
        )
    if not states[0]["reliable"]:
        lines.append("UNRELIABLE: every sample has a broken chain or low confidence.")
    return "\n".join(lines)
