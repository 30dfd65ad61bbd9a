"""The report: one HTML page that needs no network, with its figures and tables beside it."""

from ...files import write_or_remove
from ..results import Results


def report_files(results: Results) -> dict[str, bytes | None]:
    """By path within the run folder. None stands for what this run has no data for."""
    from .page import page_and_parts  # Matplotlib takes half a second to load.

    return page_and_parts(results)


def write_report(results: Results) -> None:
    for name, content in report_files(results).items():
        write_or_remove(results.run.path / name, content)
