"""Arguments and errors. Commands import what they need, so that `--help` is instant."""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from foldstates_client.settings import GROUPING_OPTIONS, OPTIONS, YES_OR_NO, option_help
from foldstates_weights import CATALOGUE

from ..errors import FoldStatesError

_INTERRUPTED = 130


def _add_options(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    for name in names:
        flag, kind = f"--{name.replace('_', '-')}", OPTIONS[name].metadata["kind"]
        bare: dict[str, Any] = {"nargs": "?", "const": "yes"} if kind is YES_OR_NO else {}
        parser.add_argument(flag, metavar=kind.placeholder, help=option_help(name), **bare)


def _add_compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compare",
        action="append",
        default=[],
        metavar="FILE",
        help="a structure to score the states against; may be repeated",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="foldstates", description="See a protein's alternative conformations."
    )
    parser.add_argument("--version", action="version", version=version("foldstates"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    sample = command("sample", "Sample a chain's conformations and group them into states.")
    sample.add_argument(
        "input",
        metavar="INPUT",
        help="a structure (FILE, or FILE:A for a chain), a sequence or an MSA",
    )
    sample.add_argument("--out", required=True, metavar="RUN", help="a new folder for the results")
    sample.add_argument(
        "--msa",
        metavar="FILE|server|jackhmmer|hhblits",
        help="the chain's alignment; or search for one, on a server or in a --database here",
    )
    _add_compare(sample)
    _add_options(sample, OPTIONS)

    cluster = command("cluster", "Find the states among models made elsewhere, or a run's again.")
    cluster.add_argument(
        "inputs",
        nargs="+",
        metavar="FILE_OR_FOLDER",
        help="PDB or mmCIF files, folders or archives of them, or a run; add :A for a chain",
    )
    cluster.add_argument(
        "--out", required=True, metavar="RUN", help="a new folder, or the run itself to change it"
    )
    _add_compare(cluster)
    _add_options(cluster, GROUPING_OPTIONS)

    compare = command("compare", "Score two structures, and say what moved between them.")
    compare.add_argument("first", metavar="A", help="a structure (FILE, or FILE:A for a chain)")
    compare.add_argument("second", metavar="B", help="another of the same protein, or a homologue")
    compare.add_argument("--region", metavar="118-155", help="also score these residues of A")
    compare.add_argument("--json", action="store_true", help="print JSON, for programs")

    distance = command("distance", "Print the distance between two residues in each sample.")
    distance.add_argument("run", metavar="RUN")
    for name in ("first", "second"):
        distance.add_argument(name, metavar="RESIDUE", help="its number")

    morph = command("morph", "Interpolate between structures of one protein, with sound bonds.")
    morph.add_argument("stops", nargs="+", metavar="STRUCTURE", help="two or more, in order")
    morph.add_argument(
        "--frames", default=30, metavar="N", help="from each to the next (default: 30)"
    )

    fold = command("fold", "Build a structure from a distogram.")
    fold.add_argument(
        "distogram", metavar="DISTOGRAM.npz", help="sequence, probabilities and edges"
    )
    fold.add_argument("--starts", default=4, metavar="N", help="how many to try (default: 4)")
    fold.add_argument("--seed", default=0, metavar="N", help="another seed gives other starts")

    repair = command("repair", "Mend a model's bonds and clashes, and keep it where it is.")
    repair.add_argument("input", metavar="STRUCTURE")
    repair.add_argument("--distogram", metavar="FILE.npz", help="the model's own, as a guide")
    for writer in (morph, fold, repair):
        writer.add_argument("--out", required=True, metavar="FILE.cif", help="or FILE.pdb")

    batch = command(
        "batch", "Sample many proteins, and rank them by their evidence for a second state."
    )
    batch.add_argument("input", metavar="INPUT", help="a FASTA file, a folder or a table")
    evaluate = command(
        "evaluate", "Measure how well samples and states match two known structures."
    )
    evaluate.add_argument("input", metavar="INPUT", help="a table, or a set of bioemu-benchmarks")
    evaluate.add_argument(
        "--tm-align", action="store_true", help="score as the paper does; it is slower"
    )
    evaluate.add_argument(
        "--both-ways", action="store_true", help="also with the references swapped, for modes"
    )
    for many in (batch, evaluate):
        many.add_argument(
            "--out", required=True, metavar="FOLDER", help="a new one, or one to resume"
        )
        many.add_argument(
            "--msa",
            metavar="FOLDER|server|jackhmmer|hhblits",
            help="for proteins without an MSA: a folder of files named like them, or a search",
        )
        many.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler, or its file")
        _add_options(many, OPTIONS)

    weights = command("weights", "List the checkpoints, or download or install one.")
    weights.add_argument("name", nargs="?", choices=list(CATALOGUE), help="the one to download")
    weights.add_argument(
        "--install", type=Path, metavar="FILE", help="take it from this file, with no download"
    )

    doctor = command("doctor", "Check the installation, and say what to do about each problem.")
    doctor.add_argument("--json", action="store_true", help="print JSON, for programs")

    serve = command("serve", "Run the backend for viewers. They start it themselves if need be.")
    serve.add_argument("--connection-file", type=Path, metavar="FILE", help="where to put its keys")
    serve.add_argument(
        "--idle-minutes",
        type=float,
        default=float("inf"),
        metavar="M",
        help="stop after this long with nothing to do (default: never)",
    )
    serve.add_argument("--port", metavar="N", help="a fixed loopback port, for an SSH tunnel")
    serve.add_argument("--stop", action="store_true", help="stop the backend that is running")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parsed = _parser().parse_args(arguments)
    try:
        import_module(f".{parsed.command}", __package__).run(parsed)
    except (FoldStatesError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("Error: The machine ran out of memory.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return _INTERRUPTED
    return 0


def program() -> NoReturn:
    status = main()
    if status:  # Python would wait for the network to end its pass, or its compiling.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)
