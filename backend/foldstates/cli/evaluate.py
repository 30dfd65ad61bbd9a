"""`foldstates evaluate`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from foldstates_client.settings import OPTIONS, Settings

from ..batches.executors import runner_for
from ..batches.plots import plot_files
from ..batches.proteins import read_proteins
from ..batches.running import claim_folder, run_all
from ..batches.scoring import Case, score_case
from ..batches.summary import summary_rows
from ..errors import FoldStatesError
from ..files import write_or_remove
from ..runs.tables import table_bytes
from .display import Display, print_table


def run(arguments: Namespace) -> None:
    settings = Settings.parse(
        {name: getattr(arguments, name) for name in OPTIONS}
    ).with_absolute_paths()
    proteins = read_proteins(Path(arguments.input).expanduser().absolute(), arguments.msa)
    for protein in proteins:
        if len(protein.references) != 2:
            raise FoldStatesError(f"{protein.name} needs a reference_1 and a reference_2.")
    if arguments.both_ways:
        proteins += [
            replace(one, name=f"{one.name}_back", references=one.references[::-1])
            for one in proteins
        ]
    claim_folder(folder := Path(arguments.out).expanduser().absolute())
    with (
        Display(in_a_batch=True) as display,
        runner_for(arguments.scheduler, folder, display) as runner,
    ):
        runs = run_all(proteins, settings, folder, runner, display)
        cases = [
            (one.name, Case(one.name, path, one.references, arguments.tm_align))
            for one in proteins
            if isinstance(path := runs[one.name], Path)
        ]
        outcomes = runs | dict(runner(score_case, cases))

    failures = [
        {"name": name, "reason": str(why)}
        for name, why in outcomes.items()
        if isinstance(why, Exception)
    ]
    samples, rows = (
        [row for pair in outcomes.values() if isinstance(pair, tuple) for row in pair[n]]
        for n in (0, 1)
    )
    measure = "tm_align" if arguments.tm_align else "tm_score"
    summary = summary_rows(rows, samples, measure)
    tables = {"summary": summary, "proteins": rows, "samples": samples, "failures": failures}
    for name, table in tables.items():
        write_or_remove(folder / f"{name}.tsv", table_bytes(table) if table else None)
    for name, content in plot_files(rows, samples, measure).items():
        write_or_remove(folder / "plots" / f"{name}.svg", content)
    if summary:
        print_table(summary)
        used = (
            "as here"
            if arguments.tm_align
            else "while those here pair residues by sequence (see --tm-align)"
        )
        print(
            f"\nPublished: Cfold on its own test set (Bryant and Noé, 2024). "
            f"Its scores are TM-align's, {used}."
        )
    print(f"The tables and plots are in {folder}")
    if failures:
        raise FoldStatesError(
            f"{len(failures)} of {len(proteins)} proteins failed. failures.tsv says why."
        )
