"""Pieces of HTML for notebooks. All that they are given stays text."""

import html
from collections.abc import Iterable


def _escaped(words: str) -> str:
    """A notebook would take what lies between dollar signs for mathematics."""
    return html.escape(words).replace("$", "<span>$</span>").replace("\n", "<br>")


def text(words: str) -> str:
    return f"<p>{_escaped(words)}</p>" if words else ""


def table(rows: Iterable[Iterable[str]]) -> str:
    """The first row has the headings."""
    lines = (
        "".join(f"<{tag}>{_escaped(cell)}</{tag}>" for cell in row)
        for at, row in enumerate(rows)
        for tag in ["td" if at else "th"]
    )
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
