"""Events in words, for terminals and viewers' logs."""

from __future__ import annotations

from typing import Any


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def engine_text(engine: str, setup: dict[str, Any]) -> str:
    if weights := setup["weights"]:
        engine += f" ({weights['name']}, sha256 {weights['sha256'][:12]}, {setup['precision']})"
    return f"{engine} on the {setup['device']}"


def start_text(started: dict[str, Any]) -> str:
    return (
        f"Making {counted(started['total'], 'sample')} of {started['residues']} residues with "
        f"{engine_text(started['engine'], started)}: about {duration(started['seconds_left'])}."
    )


def provenance_text(record: dict[str, Any]) -> str:
    """What made a run that a viewer holds."""
    run, made = record["provenance"], record["summary"]["samples"]
    planned = counted(len(run["seeds"]), "sample")
    return (
        f"{planned if made == len(run['seeds']) else f'{made} of {planned}'} of {run['name']} by "
        f"{engine_text(run['settings']['engine'], run)}, with seed {run['settings']['seed']} and "
        f"FoldStates {run['versions']['foldstates']}. The files are in {record['folder']}"
    )


def state_columns(update: dict[str, Any]) -> dict[str, list[str]]:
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
    return columns


def state_remarks(
    update: dict[str, Any], hint: str = "samples.tsv gives the reasons."
) -> list[str]:
    remarks = []
    if update["set_aside"]:
        remarks.append(f"In no state: {update['set_aside']} of {update['samples']} samples. {hint}")
    if not update["states"][0]["reliable"]:
        remarks.append("UNRELIABLE: every sample has a broken chain or low confidence.")
    return remarks


def states_table(update: dict[str, Any], *, narrow: bool = False) -> str:
    def heading(text: str) -> list[str]:
        measure, _, reference = text.partition(" ")
        return [measure, reference] if narrow else [text]

    cells = [[*heading(text), *values] for text, values in state_columns(update).items()]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
    return "\n".join([*("   ".join(row) for row in zip(*padded)), *state_remarks(update)])
