"""Find boards that are printed over several lines, with or without other text between them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from bitboard2048.core.moves import Move
from bitboard2048.core.position.cells import EMPTY_MARKS, Size, are_mostly_cells, cell_value
from bitboard2048.core.position.decoration import strip_marks, without_text_beside
from bitboard2048.core.position.grid import BARS
from bitboard2048.formats.boards.items import BoardText, Item, is_tile, moves_named_in

_MAX_GUESSED_WIDTH = 8  # a longer line is more likely all of a board
_MAX_LINE_LENGTH = 2000

# What may come before a board's first row: `Board:`, `array(`, or a prompt with no line end.
_LABEL = re.compile(r"\[?[^\[|]*(?:[^\W\d]{2}\w*\(|[^\d\s] ?[:=?]|[^\W\d] \d+:|\) ?:|> )|\s*>")
_DIGIT = re.compile(r"\d")
_BRACKETS = re.compile(r"[\])],?|[\[(\"']|dtype=.*")
_RULE = re.compile(r"[-+=:|_~*#/\\.\s\u2500-\u257f]+")


class Layout(NamedTuple):
    """How a program prints its boards."""

    size: Size
    empty_marks: frozenset[str]  # what it writes in an empty cell, which may be ""
    has_tall_cells: bool = False  # each row takes several lines, between two rules
    has_spaced_rows: bool = False  # a blank line follows every row


class _Line(NamedTuple):
    number: int
    text: str
    cells: list[str]  # as if it were a row
    has_label: bool
    has_number: bool


def layout_of(sample: str, size: Size | None) -> Layout | None:
    """Return the layout of the boards in a file's first lines, or None if it has no such rows."""
    lines, marks, guess = _survey(sample)
    if not (size or 0 < guess <= _MAX_GUESSED_WIDTH):
        return None
    height, width = size or (guess, guess)
    layout = Layout((height, width), marks)
    grouped = groupby(lines, lambda line: _is_row(line, layout, strict=False))
    groups = [list(group) for are_rows, group in grouped if are_rows]
    if sum(map(len, groups)) < 2:
        return None
    if len(groups) == 1:
        return layout
    if all(sum(line.has_number for line in group) <= 1 for group in groups):
        layout = layout._replace(has_tall_cells="" in marks, has_spaced_rows=height > 1)
    runs = [run for run in _runs(lines, layout, strict=False) if isinstance(run, list)]
    lengths = {len(run) for run in runs[:-1]}  # the sample may end inside the last
    if not size and len(lengths) == 1 and 1 < min(lengths) < 2 * width:
        layout = layout._replace(size=(min(lengths), width))
    return layout


def usual_width(sample: str) -> int:
    """Return how many cells most of the lines that are numbers have, or 0 if there are none."""
    return _survey(sample)[2]


@lru_cache(maxsize=1)  # several sizes may be tried on one sample
def _survey(sample: str) -> tuple[list[_Line], frozenset[str], int]:
    """Return a sample's lines, its marks for an empty cell, and its usual width."""
    lines = list(_lines(sample))
    rows = [line for line in lines if line.has_number and are_mostly_cells(line.cells)]
    rows = [line for line in rows if len(line.cells) > 1]
    rows = [line for line in rows if not line.has_label] or rows
    marks = {cell for row in rows for cell in row.cells if cell == "0" or not cell.strip("-._·")}
    empty_marks = frozenset(marks - {""} or marks)  # beside another mark, a blank is only padding
    widths = Counter(len(_cells(row, empty_marks)) for row in rows)
    del widths[1]
    return lines, empty_marks, max(widths, key=widths.__getitem__, default=0)


def find_boards(text: str, layout: Layout, is_log: bool) -> Iterator[Item]:
    """Yield each board, and the moves that the other lines name."""
    height = layout.size[0]
    for run in _runs(_lines(text), layout, strict=not is_log):
        if isinstance(run, Move):
            yield run
            continue
        if run[0].has_label and len(run) % height == 1:  # it was a list such as `legal: 0 1 2 3`
            run = run[1:]
        for start in range(0, len(run), height):
            rows = run[start : start + height]
            cells = [_cells(row, layout.empty_marks) for row in rows]
            lines = [" ".join("0" if c in layout.empty_marks else c for c in row) for row in cells]
            yield BoardText(rows[0].number, "\n".join(lines), layout.size)
            for row in rows:
                yield from moves_named_in(row.text)


def _runs(lines: Iterable[_Line], layout: Layout, strict: bool) -> Iterator[list[_Line] | Move]:
    """Yield each run of rows that no other text interrupts, and the moves that such text names."""
    run: list[_Line] = []
    follows_a_row = False
    for line in lines:
        is_row = _is_row(line, layout, strict)
        is_spacing = _RULE.fullmatch(line.text) if line.text.strip() else layout.has_spaced_rows
        if run and (line.has_label if is_row else not is_spacing):
            yield run
            run = []
        if not is_row:
            yield from moves_named_in(line.text)
        elif not (layout.has_tall_cells and follows_a_row and run):
            run.append(line)
        elif line.has_number:
            run[-1] = line
        follows_a_row = is_row
    if run:
        yield run


def _lines(text: str) -> Iterator[_Line]:
    """Yield each line, split into what would be its cells if it were a row."""
    printed = [line[:_MAX_LINE_LENGTH] for line in text.translate(BARS).split("\n")]
    for index, row in enumerate(without_text_beside(printed)):
        yield _Line(index + 1, printed[index], *_split(row))


@lru_cache(maxsize=4096)  # most rows, and all borders, come again and again
def _split(row: str) -> tuple[list[str], bool, bool]:
    """Return a row's cells, whether a label came before them, and whether any has a digit."""
    row = strip_marks(row)
    label = _LABEL.match(row)
    row = _BRACKETS.sub(" ", row[label.end() :] if label else row).strip(" ")
    separator = next((separator for separator in "|;\t," if separator in row), None)
    if separator == "|":
        row = row.strip().removeprefix("|").removesuffix("|")
    # In `|___2|____|`, the underscores pad the cells.
    fields = [
        field.strip("_ ") if _DIGIT.search(field) else field for field in row.split(separator)
    ]
    cells = [cell for field in fields for cell in field.split() or [""]]
    return cells, bool(label), bool(_DIGIT.search(row))


def _cells(line: _Line, empty_marks: frozenset[str]) -> list[str]:
    """Return a row's cells, without the blanks that are only padding."""
    return line.cells if "" in empty_marks else [cell for cell in line.cells if cell]


def _is_row(line: _Line, layout: Layout, strict: bool) -> bool:
    """Return whether a line is a row. With `strict`, so is one with a mistake, to be named."""
    cells = _cells(line, layout.empty_marks)
    if len(cells) != layout.size[1]:  # a row of another grid must not be skipped as if it were text
        could_be_a_row = len(cells) > 2 and line.has_number and not line.has_label
        return strict and could_be_a_row and all(map(is_tile, cells))
    if not line.has_number:
        return set(cells) <= layout.empty_marks or set(cells) <= EMPTY_MARKS - {""} | {"x", "X"}
    if all(cell in layout.empty_marks or cell_value(cell) is not None for cell in cells):
        return True
    return strict and are_mostly_cells(cells)
