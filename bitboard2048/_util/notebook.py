"""HTML for a notebook's display of a result. Everything is escaped, so text stays text."""

import html
from collections.abc import Iterable


def _escaped(words: str) -> str:
    """A notebook would take what lies between dollar signs for mathematics."""
    return html.escape(words).replace("$", "<span>$</span>").replace("\n", "<br>")


def text(words: str) -> str:
    """Return a paragraph, or nothing if there are no words."""
    return f"<p>{_escaped(words)}</p>" if words else ""


def table(rows: Iterable[Iterable[str]]) -> str:
    """Return a table whose first row has the headings."""
    lines: list[str] = []
    for row in rows:
        tag = "td" if lines else "th"
        cells = "".join(f"<{tag}>{_escaped(cell)}</{tag}>" for cell in row)
        lines.append(f"<tr>{cells}</tr>")
    return f"<table>{''.join(lines)}</table>"
