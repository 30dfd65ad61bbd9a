"""The report: one HTML page that needs no network, with its figures and tables beside it."""

from ...files import write_atomically
from ..results import Results


def report_files(results: Results) -> dict[str, bytes | None]:
    """By path within the run folder. None stands for what this run has no data for."""
    from .page import page_and_parts  # Matplotlib takes half a second to load.

    return page_and_parts(results)


def write_report(results: Results) -> None:
    for name, content in report_files(results).items():
        if content is None:
            (results.run.path / name).unlink(missing_ok=True)
        else:
            write_atomically(results.run.path / name, content)
