"""The look that all figures share, and writing them as SVG whose text can be edited."""

import io
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "foldstates",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
}


def journal_style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_STYLE)


def svg_of(figure: Figure | None) -> bytes | None:
    if figure is None:
        return None
    without_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    figure.savefig(text := io.BytesIO(), format="svg", dpi=300, metadata=without_metadata)
    return text.getvalue()
