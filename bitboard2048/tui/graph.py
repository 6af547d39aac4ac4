"""A review as a bar chart in text: a bar for each span of moves, over a mark for its worst move."""

from itertools import pairwise

from rich.segment import Segment

from bitboard2048.core.themes import Theme
from bitboard2048.review.grades import GRADES
from bitboard2048.review.results import Review, graph_heights
from bitboard2048.tui.board_art import Line, style

_ROWS = 4
_MARGIN = 6  # for the labels
_MAX_BARS = 160
_BLOCKS = " ▁▂▃▄▅▆▇█"  # by eighths of a row
_MARKS = "  ·?!"  # by grade


class Graph:
    """The chart of one review, which can be drawn at any width."""

    def __init__(self, review: Review) -> None:
        self._heights, self._labels = graph_heights(review)
        self._grades = [GRADES.index(turn.grade) for turn in review.turns]
        self._bars: list[tuple[float, int]] = []  # each one's height and worst grade

    def draw(self, move: int, width: int, theme: Theme) -> list[Line]:
        """Return the chart, with the bar that has `move`, counted from 0, picked out."""
        count, moves = min(width - _MARGIN - 2, _MAX_BARS), len(self._heights)
        if count < 2 or not moves:
            return []
        if len(self._bars) != count:
            edges = [bar * moves // count for bar in range(count + 1)]
            spans = [slice(start, max(end, start + 1)) for start, end in pairwise(edges)]
            self._bars = [(max(self._heights[span]), max(self._grades[span])) for span in spans]
        here = min(((move + 1) * count - 1) // moves, count - 1)
        faint = style(theme.faint, theme.page)
        cursor = style(theme.accent, theme.empty, reverse=not theme.tiles)
        lines = []
        for row, label in enumerate(self._labels):
            text = self._row_text(_ROWS - 1 - row)
            left = Segment(f"{label:>{_MARGIN - 1}} {text[:here]}", faint)
            lines.append([left, Segment(text[here], cursor), Segment(text[here + 1 :], faint)])
        marks = "".join(_MARKS[grade] for _, grade in self._bars)
        return [*lines, [Segment(" " * _MARGIN + marks, style(theme.accent, theme.page, True))]]

    def _row_text(self, rows_below: int) -> str:
        least = 0 if rows_below else 1  # the bottom row always shows something
        eighths = (round(8 * _ROWS * height) - 8 * rows_below for height, _ in self._bars)
        return "".join(_BLOCKS[min(max(filled, least), 8)] for filled in eighths)
