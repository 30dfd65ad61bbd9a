"""Putting the report together."""

import base64
from collections import Counter
from importlib.metadata import version

import jinja2
from markupsafe import Markup

from foldstates_client.text import counted, discovery_remark, found_by_text

from ..results import Results
from ..tables import table_bytes
from .figures import figure_files
from .findings import Findings, state_colour

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def page_and_parts(results: Results) -> dict[str, bytes | None]:
    findings, run = Findings.of(results), results.run
    figures = figure_files(findings)
    rows = {
        "residues": findings.residue_rows(),
        "domains": findings.domain_rows(),
        "pairs": findings.pair_rows(),
    }
    tables = {name: table_bytes(found) if found else None for name, found in rows.items()}
    downloads = tables | {name: table_bytes(found) for name, found in results.tables().items()}
    summary = results.states_event({})
    page = _TEMPLATES.get_template("page.html").render(
        record=run.record,
        settings=run.settings,
        cutoff=run.cutoff,
        linkage=run.linkage,
        depths={
            name: sorted({planned.depth or 0 for planned in run.plan if planned.strategy == name})
            for name in dict.fromkeys(planned.strategy for planned in run.plan)
        },
        mixed="," in run.settings.strategy and run.plan[0].depth is not None,
        found_by=found_by_text,
        msa_rows=run.read_msa().depth if figures["msa_coverage"] else None,
        version=version("foldstates"),
        summary=summary,
        discovery=discovery_remark(summary),
        set_aside=Counter(results.grouping.set_aside.values()),
        repaired=any(row["repair"] == "repaired" for row in results.repairs.values()),
        crystals=run.crystal_names,
        changes=findings.changes,
        scene=findings.scene(),
        # Matplotlib has escaped the text within them.
        figures={
            name: svg and Markup(svg[svg.index(b"<svg") :].decode())
            for name, svg in figures.items()
        },
        tables={name: text and base64.b64encode(text).decode() for name, text in downloads.items()},
        colour=state_colour,
        counted=counted,
    )
    return {
        **{f"report/{name}.svg": content for name, content in figures.items()},
        **{f"report/{name}.tsv": content for name, content in tables.items()},
        "report.html": page.encode(errors="replace"),
    }
