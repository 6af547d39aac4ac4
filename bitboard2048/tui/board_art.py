"""Drawing a board as lines of styled text, as large as the room allows."""

from functools import cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from bitboard2048.core.board import Board
from bitboard2048.core.themes import Theme, label, tile_colours
from bitboard2048.core.tiles import LOCKED_EXPONENT
from bitboard2048.core.timeline import Timeline

Line = list[Segment]

NEW_MARK, MERGED_MARK = "\N{BULLET}", "+"

_WIDTH_BY_HEIGHT = {5: 13, 3: 9, 1: 6}  # tiles that look roughly square, the largest first


class Panel(NamedTuple):
    """A board to draw, with what goes on its cells. Each dict's keys are cells."""

    title: str
    board: Board
    marks: dict[int, str] | None = None  # in a tile's corner; None leaves that room to the number
    cursor: int | None = None
    dangers: dict[int, str] | None = None  # in empty cells, as a review's `cell_notes` gives them


class Layout(NamedTuple):
    """The size of a tile and of the gaps, in characters; and how many tiles are in view."""

    width: int
    height: int
    gap_x: int
    gap_y: int
    rows: int
    cols: int


@cache
def style(colour: str, background: str, bold: bool = False, reverse: bool = False) -> Style:
    """Return a Rich style. They are cached, since every line of every frame needs some."""
    return Style(color=colour, bgcolor=background, bold=bold, reverse=reverse)


def marks_of(timeline: Timeline) -> dict[int, str]:
    """Return the marks for the latest move's new tile and merged tiles."""
    latest = timeline.latest()
    if latest is None:
        return {}
    step, merged = latest
    new = step.spawn.row * timeline.rules.cols + step.spawn.col
    return dict.fromkeys(merged, MERGED_MARK) | {new: NEW_MARK}


def fit_board(board: Board, room_x: int, room_y: int) -> Layout:
    """Return the largest layout that fits so many columns and lines; or else, of part of it."""
    rows, cols = board.rows, board.cols
    height, gap_y = 1, 0
    for tile_height, tile_width in _WIDTH_BY_HEIGHT.items():
        fits_across = tile_height == 1 or cols * (tile_width + 2) + 2 <= room_x
        if fits_across and rows * (tile_height + 1) < room_y:
            height, gap_y = tile_height, 1
            break
    # Each width has a character for the mark. The least is for a label such as "^17".
    least_width = len(str(max(*board.exponents, 1) % LOCKED_EXPONENT)) + 2
    full_width = max(len(label(exponent, board.base, 24)) for exponent in set(board.exponents)) + 1
    width = max(_WIDTH_BY_HEIGHT[height], full_width + 1 if height > 1 else full_width)
    gap_x = 2 if gap_y and cols * (width + 2) + 2 <= room_x else 1
    width = max(least_width, min(width, (room_x - gap_x) // cols - gap_x))
    rows_in_view = min(rows, max(1, (room_y - gap_y) // (height + gap_y)))
    cols_in_view = min(cols, max(1, (room_x - gap_x) // (width + gap_x)))
    return Layout(width, height, gap_x, gap_y, rows_in_view, cols_in_view)


def draw_board(
    panel: Panel, theme: Theme, layout: Layout, corner: tuple[int, int], alert: bool = False
) -> list[Line]:
    """Return the cells in view, from the row and column `corner`. `alert` lights up the frame."""
    if theme.tiles:
        frame = style(theme.text, theme.accent if alert else theme.frame)
        bar = cross = dash = " "
    else:
        frame = style(theme.text, theme.page, reverse=alert)
        bar, cross, dash = "│┼─"
    upright = Segment(bar.ljust(layout.gap_x), frame)
    rule = (cross.ljust(layout.gap_x, dash) + dash * layout.width) * layout.cols
    between_rows = [[Segment(rule + cross.ljust(layout.gap_x), frame)]] * layout.gap_y

    top, left = corner
    lines = list(between_rows)
    exponents = panel.board.exponents
    for row in range(top, top + layout.rows):
        row_lines = [[upright] for _ in range(layout.height)]
        first = row * panel.board.cols + left
        for cell in range(first, first + layout.cols):
            texts, cell_style = _draw_cell(panel, cell, exponents[cell], theme, layout)
            for line, text in zip(row_lines, texts, strict=True):
                line += Segment(text, cell_style), upright
        lines += row_lines + between_rows
    return lines


def _draw_cell(
    panel: Panel, cell: int, exponent: int, theme: Theme, layout: Layout
) -> tuple[list[str], Style]:
    mark = "" if panel.marks is None else panel.marks.get(cell, " ")
    texts = _tile_texts(exponent, panel.board.base, mark, layout)
    if cell == panel.cursor:
        texts = [f"[{text[1:-1]}]" if text[0] == text[-1] == " " else text for text in texts]
        return texts, style(theme.accent, theme.page, bold=True, reverse=True)
    if panel.dangers and (danger := panel.dangers.get(cell)):
        texts[layout.height // 2] = danger[: layout.width].center(layout.width)
        is_mild = all(percent.isdecimal() and int(percent) < 50 for percent in danger.split("/"))
        return texts, style(theme.text if is_mild else theme.accent, theme.empty, not is_mild)
    return texts, _tile_style(theme, exponent)


@cache
def _tile_style(theme: Theme, exponent: int) -> Style:
    if not exponent:
        return style(theme.faint, theme.empty)
    if not theme.tiles:
        return style(theme.text, theme.page, bold=True, reverse=exponent >= 7)
    fill, ink = tile_colours(theme, exponent)
    return style(ink, fill, bold=True)


def _tile_texts(exponent: int, base: int, mark: str, layout: Layout) -> list[str]:
    """Return each line of a tile: its number in the middle, and its mark at the top right."""
    width = layout.width
    if layout.height == 1:
        empty = "" if layout.gap_y else "\N{MIDDLE DOT}"  # with no gaps, the grid would not show
        text = label(exponent, base, width - len(mark)) or empty
        centred = f"{text:^{width}}"
        return [centred[:-1] + mark if mark and len(text) < width else centred]
    texts = [" " * width] * layout.height
    texts[0] = f"{mark} ".rjust(width)
    texts[layout.height // 2] = f"{label(exponent, base, width):^{width}}"
    return texts
