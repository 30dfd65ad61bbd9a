"""A run's states as a table in the Log, with links that act on them."""

from __future__ import annotations

from html import escape

from .client import palette
from .client.text import closing_remarks, provenance_text, state_columns, state_remarks
from .client.viewer import Group


def states_html(group: Group) -> str:
    def link(text: str, command: str) -> str:
        return f'<a href="cxcmd:foldstates {command} run {group.name}">{text}</a>'

    summary = group.record["summary"]
    columns = state_columns(summary)
    rows = ["".join(f"<th>{escape(heading)}</th>" for heading in columns)]
    for state, samples, *scores in zip(*columns.values(), strict=True):
        colour = f'<span style="color: {palette.css(palette.state_colour(int(state)))}">■</span>'
        cells = [
            f"{colour}&nbsp;{link(state, f'show state_{state}')}",
            link(samples, f"show state_{state},members_{state}"),
            *(score.replace(" ", "&nbsp;") for score in scores),
        ]
        rows.append("".join(f'<td align="center">{cell}</td>' for cell in cells))
    colourings = ["state", *["pLDDT"] * ("pLDDT" in columns), "displacement"]
    actions = (
        f"Show {link('all states', 'show states')} or {link('the morph', 'show morph')}. "
        f"Colour by {', '.join(link(name, f'color {name.lower()}') for name in colourings)}. "
        f"Open {link('the report', 'report')}."
    )
    table = "".join(f"<tr>{row}</tr>" for row in rows)
    lines = [*map(escape, state_remarks(summary) + closing_remarks(summary)), actions]
    return (
        f"{escape(provenance_text(group.record))}<br>"
        f'<table border="1" cellpadding="3" cellspacing="0" style="font-size: 85%">'
        f"{table}</table>{'<br>'.join(lines)}"
    )
