"""`foldstates repair`."""

from argparse import Namespace

from ..api import repair


def run(arguments: Namespace) -> None:
    before, after, shift = repair(arguments.input, arguments.out, distogram=arguments.distogram)
    print(f"{'':30}Before   After")
    titles = ("Worst peptide bond error, Å", "Peptide bonds off by 0.05 Å", "Clashes under 2.2 Å")
    for title, was, now in zip(titles, before, after, strict=True):
        print(f"{title:30}{was:6g}{now:8g}")
    print(f"The Cα atoms moved by {shift:.2f} Å RMSD. The model is in {arguments.out}")
