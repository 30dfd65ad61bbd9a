"""Events in words, for terminals and viewers' logs."""

from __future__ import annotations

from typing import Any

from .settings import IMPORTED

ABSENT, _WHEN = "–", ("before", "after")
_FEWEST_TO_JUDGE, _LATE_SHARE = 10, 1 / 2


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def engine_text(engine: str, setup: dict[str, Any]) -> str:
    if weights := setup["weights"]:
        engine += f" ({weights['name']}, sha256 {weights['sha256'][:12]}, {setup['precision']})"
    kernels = {None: "", "plain": ""}.get(setup.get("kernels"), f", {setup.get('kernels')} kernels")
    return f"{engine} on the {setup['device']}{kernels}"


def start_text(started: dict[str, Any]) -> str:
    return (
        f"Making {counted(started['total'], 'sample')} of {started['residues']} residues with "
        f"{engine_text(started['engine'], started)}: about {duration(started['seconds_left'])}."
    )


def provenance_text(record: dict[str, Any]) -> str:
    """What made a run that a viewer holds."""
    run, made = record["provenance"], record["summary"]["samples"]
    if run["settings"]["engine"] == IMPORTED:
        return f"{counted(made, 'model')} read from files. The results are in {record['folder']}"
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
    if any(state["mean_plddt"] is not None for state in states):
        columns["pLDDT"] = [_shown(state["mean_plddt"], "{:.0f}") for state in states]
    strategies = states[0].get("found_by", ())
    for name in strategies if len(strategies) > 1 else ():
        columns[f"By {name}"] = [str(state["found_by"][name]) for state in states]
    for name in states[0]["scores"]:
        scores = [state["scores"][name] for state in states]
        columns[f"TM-score to {name}"] = [f"{score['tm_score']:.3f}" for score in scores]
        columns[f"RMSD to {name}"] = [f"{score['rmsd']:.2f} Å" for score in scores]
        if any("region_rmsd" in score for score in scores):
            parts = [_shown(score.get("region_rmsd"), "{:.2f} Å") for score in scores]
            columns[f"Region to {name}"] = parts
    return columns


def found_by_text(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items() if count)


def _shown(value: float | None, form: str) -> str:
    return ABSENT if value is None else form.format(value)


def discovery_remark(update: dict[str, Any]) -> str:
    """Whether new samples are still finding new states."""
    last, samples = update.get("last_discovery"), update["samples"]
    if last is None:
        return ""
    if samples < _FEWEST_TO_JUDGE:
        return "Too few samples to say whether more would find other states."
    if last > _LATE_SHARE * samples:
        return f"Sample {last} of {samples} began a new state: more samples may find others."
    return f"No new state in the last {samples - last} of {samples} samples."


def closing_remarks(update: dict[str, Any]) -> list[str]:
    """What is known only once a run has ended."""
    remarks, repairs = [], [state.get("repair") or {"repair": ""} for state in update["states"]]
    if done := [repair for repair in repairs if repair["repair"] == "repaired"]:
        changes = []
        for measure, noun in (("bad_peptides", "bad peptide bonds"), ("clashes", "clashes")):
            before, after = (sum(int(one[f"{measure}_{when}"]) for one in done) for when in _WHEN)
            changes += [f"{noun} from {before} to {after}"] * bool(before)
        shift = max(float(one["repair_shift"]) for one in done)
        remarks.append(
            f"Repaired {counted(len(done), 'state')}: {', '.join(changes)}, "
            f"moving none by over {shift:.2f} Å RMSD."
        )
    remarks += [f"Repair {one['repair']}" for one in repairs if "declined" in one["repair"]][:1]
    for name in update["states"][0]["scores"]:
        state = max(update["states"], key=lambda state: state["scores"][name]["tm_score"])
        if "motion" in (score := state["scores"][name]):
            homologue = f", {score['identity']:.0%} identical" * (score["identity"] < 0.95)
            remarks.append(
                f"Nearest to {name}: state {state['state']} (TM-align {score['tm_align']:.3f}"
                f"{homologue}; change: {score['motion']})."
            )
    return remarks


def comparison_text(found: dict[str, Any], *, with_pairs: bool = True) -> str:
    lines = [
        f"{found['first']} to {found['second']}: {found['motion']}",
        f"TM-score {found['tm_score']:.3f} and RMSD {found['rmsd']:.2f} Å over all "
        f"{found['paired_residues']} paired residues, {found['identity']:.0%} identical. "
        f"TM-align gives {found['tm_align']:.3f}.",
    ]
    if found["region"]:
        lines.append(
            f"Residues {found['region']}: TM-score {found['region_tm_score']:.3f} and RMSD "
            f"{found['region_rmsd']:.2f} Å over {found['region_paired_residues']}."
        )
    for number, domain in enumerate(found["domains"], 1):
        motion = f"turns {domain['rotation']:.0f}° and slides {abs(domain['translation']):.1f} Å"
        residues = domain["residues"].replace(",", ", ")
        lines.append(f"Domain {number} ({residues}) {motion if number > 1 else 'is the core'}.")
    for key, title in (
        ("hinges", "Hinges"),
        ("flexible", "In no domain"),
        ("refolded", "Refolded"),
    ):
        if found[key] and (key != "refolded" or found["motion"] == "fold switch"):
            lines.append(f"{title}: {found[key].replace(',', ', ')}.")
    if with_pairs and found["pairs"]:
        lines.append("The Cα distances that best tell them apart:")
        lines += ["  {:<13}{:>11} to {:>11} Å   {}".format(*pair_cells(p)) for p in found["pairs"]]
    return "\n".join(lines)


def pair_cells(pair: dict[str, Any]) -> list[str]:
    names = "–".join(map("".join, zip(pair["letters"], pair["residues"])))
    sides = zip(pair["distances"], pair["spreads"])
    means = [f"{mean:.1f}" + f" ± {spread:.1f}" * (spread > 0) for mean, spread in sides]
    return [names, *means, ", ".join(pair["suits"])]


def state_remarks(
    update: dict[str, Any], hint: str = "samples.tsv gives the reasons."
) -> list[str]:
    remarks = []
    if update["set_aside"]:
        remarks.append(f"In no state: {update['set_aside']} of {update['samples']} samples. {hint}")
    if not update["states"][0]["reliable"]:
        remarks.append("UNRELIABLE: every sample has a broken chain or low confidence.")
    elif discovery := discovery_remark(update):
        remarks.append(discovery)
    return remarks


def states_table(update: dict[str, Any], *, narrow: bool = False) -> str:
    def heading(text: str) -> list[str]:
        measure, _, reference = text.partition(" ")
        return [measure, reference] if narrow else [text]

    cells = [[*heading(text), *values] for text, values in state_columns(update).items()]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
    rows = ["   ".join(row) for row in zip(*padded)]
    return "\n".join([*rows, *state_remarks(update), *closing_remarks(update)])
