"""`foldstates batch`."""

from argparse import Namespace
from pathlib import Path

from foldstates_client.settings import OPTIONS, Settings

from ..batches.executors import runner_for
from ..batches.proteins import read_proteins
from ..batches.ranking import ranked
from ..batches.running import claim_folder, run_all
from ..errors import FoldStatesError
from ..runs.tables import write_table
from .display import Display, print_table

_SHOWN = (
    "rank",
    "name",
    "evidence",
    "states",
    "second_samples",
    "second_plddt",
    "rmsd",
    "motion",
    "status",
)


def run(arguments: Namespace) -> None:
    settings = Settings.parse(
        {name: getattr(arguments, name) for name in OPTIONS}
    ).with_absolute_paths()
    proteins = read_proteins(Path(arguments.input).expanduser().absolute(), arguments.msa)
    claim_folder(folder := Path(arguments.out).expanduser().absolute())
    with (
        Display(in_a_batch=True) as display,
        runner_for(arguments.scheduler, folder, display) as runner,
    ):
        rows = ranked(run_all(proteins, settings, folder, runner, display))
    write_table(folder / "ranking.tsv", rows)
    print_table(
        [
            {key: row.get(key) for key in _SHOWN} | {"status": row["status"].partition(":")[0]}
            for row in rows
        ]
    )
    print(
        f"\nThe ranking is in {folder / 'ranking.tsv'}, and each protein's run in {folder / 'runs'}"
    )
    if failed := sum(row["rank"] is None for row in rows):
        raise FoldStatesError(f"{failed} of {len(rows)} proteins failed. ranking.tsv says why.")
