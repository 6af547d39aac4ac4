"""A review as a graph in text: a bar for each stretch of moves, and a mark for its errors."""

from functools import lru_cache
from itertools import pairwise

from rich.segment import Segment

from bitboard2048.core.themes import Theme
from bitboard2048.review import Review
from bitboard2048.review.results import GRADES
from bitboard2048.review.texts import curve
from bitboard2048.tui.board_art import Line, style

HEIGHT = 4

_BLOCKS = " ▁▂▃▄▅▆▇█"
_MARKS = "  ·?!"  # by grade
_MARGIN = 6


class Graph:
    def __init__(self, found: Review) -> None:
        self._heights, self._labels = curve(found)
        self._grades = [GRADES.index(turn.grade) for turn in found.turns]
        self._columns = lru_cache(1)(self._measure)

    def _measure(self, count: int) -> list[tuple[float, int]]:
        """The highest bar and the worst grade in each of so many stretches."""
        moves = len(self._heights)
        starts = [column * moves // count for column in range(count + 1)]
        spans = [slice(a, max(b, a + 1)) for a, b in pairwise(starts)]
        return [(max(self._heights[span]), max(self._grades[span])) for span in spans]

    def draw(self, at: int, width: int, theme: Theme) -> list[Line]:
        """With move `at`, counted from 0, picked out."""
        count, moves = min(width - _MARGIN - 2, 160), len(self._heights)
        if count < 2 or not moves:
            return []
        columns = self._columns(count)
        here = min(((at + 1) * count - 1) // moves, count - 1)
        faint, strong = style(theme.faint, theme.page), style(theme.accent, theme.page, True)
        cursor = style(theme.accent, theme.empty, reverse=not theme.tiles)
        lines = []
        for row, label in enumerate(self._labels):
            below = 8 * (HEIGHT - 1 - row)
            eighths = (round(8 * HEIGHT * height) - below for height, _ in columns)
            bars = "".join(_BLOCKS[min(max(each, not below), 8)] for each in eighths)
            left = Segment(f"{label:>{_MARGIN - 1}} {bars[:here]}", faint)
            lines.append([left, Segment(bars[here], cursor), Segment(bars[here + 1 :], faint)])
        marks = "".join(_MARKS[grade] for _, grade in columns)
        return [*lines, [Segment(" " * _MARGIN + marks, strong)]]
