"""A board as lines of styled text, as large as the room allows."""

from functools import cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from bitboard2048.core.board import Board
from bitboard2048.core.themes import Theme, label, tile_colours
from bitboard2048.core.tiles import LOCKED_EXPONENT

Line = list[Segment]

NEW, MERGED = "\N{BULLET}", "+"

_WIDTH_BY_HEIGHT = {5: 13, 3: 9, 1: 6}  # roughly square, where there is room


class Plan(NamedTuple):
    """How tiles are drawn, and how many of them are in view."""

    width: int
    height: int
    gap_x: int
    gap_y: int
    rows: int
    cols: int


@cache
def style(colour: str, background: str, bold: bool = False, reverse: bool = False) -> Style:
    return Style(color=colour, bgcolor=background, bold=bold, reverse=reverse)


@cache
def _tile_style(theme: Theme, exponent: int) -> Style:
    if not exponent:
        return style(theme.faint, theme.empty)
    if not theme.tiles:
        return style(theme.text, theme.page, bold=True, reverse=exponent >= 7)
    fill, ink = tile_colours(theme, exponent)
    return style(ink, fill, bold=True)


def plan(board: Board, room_x: int, room_y: int) -> Plan:
    rows, cols, top = board.rows, board.cols, max(*board.exponents, 1) % LOCKED_EXPONENT
    # One more than the label, for the mark of a new or merged tile.
    least = len(str(top)) + 2
    wanted = max(len(label(exponent, board.base, 24)) for exponent in set(board.exponents)) + 1
    height, gap_y = next(
        (
            (height, 1)
            for height, width in _WIDTH_BY_HEIGHT.items()
            if rows * (height + 1) < room_y and (height == 1 or cols * (width + 2) + 2 <= room_x)
        ),
        (1, 0),
    )
    width = max(_WIDTH_BY_HEIGHT[height], wanted + (height > 1))
    gap_x = 2 if gap_y and cols * (width + 2) + 2 <= room_x else 1
    width = max(least, min(width, (room_x - gap_x) // cols - gap_x))
    shown_rows = min(rows, max(1, (room_y - gap_y) // (height + gap_y)))
    shown_cols = min(cols, max(1, (room_x - gap_x) // (width + gap_x)))
    return Plan(width, height, gap_x, gap_y, shown_rows, shown_cols)


def draw_board(
    board: Board,
    marks: dict[int, str] | None,
    theme: Theme,
    layout: Plan,
    corner: tuple[int, int],
    alert: bool,
    cursor: int | None = None,
    notes: dict[int, str] | None = None,
) -> list[Line]:
    """The cells in view from `corner`, in a frame that lights up on `alert`.

    `notes` are dangers, for empty cells.
    """
    if theme.tiles:
        frame = style(theme.text, theme.accent if alert else theme.frame)
        bar, cross, dash = "   "
    else:
        frame = style(theme.text, theme.page, reverse=alert)
        bar, cross, dash = "│┼─"
    upright = Segment(bar.ljust(layout.gap_x), frame)
    rule = (cross.ljust(layout.gap_x, dash) + dash * layout.width) * layout.cols
    between = [[Segment(rule + cross.ljust(layout.gap_x), frame)]] * layout.gap_y

    lines, exponents = list(between), board.exponents
    for row in range(corner[0], corner[0] + layout.rows):
        band = [[upright] for _ in range(layout.height)]
        first = row * board.cols + corner[1]
        for cell in range(first, first + layout.cols):
            mark = "" if marks is None else marks.get(cell, " ")
            texts = _tile_texts(exponents[cell], board.base, mark, layout)
            look = _tile_style(theme, exponents[cell])
            if notes and (note := notes.get(cell)):
                texts[layout.height // 2] = note[: layout.width].center(layout.width)
                grave = not all(part.isdecimal() and int(part) < 50 for part in note.split("/"))
                look = style(theme.accent if grave else theme.text, theme.empty, grave)
            if cell == cursor:
                look = style(theme.accent, theme.page, bold=True, reverse=True)
                texts = [
                    f"[{text[1:-1]}]" if text[0] == text[-1] == " " else text for text in texts
                ]
            for line, text in zip(band, texts, strict=True):
                line += Segment(text, look), upright
        lines += band + between
    return lines


def _tile_texts(exponent: int, base: int, mark: str, layout: Plan) -> list[str]:
    width = layout.width
    if layout.height == 1:
        text = label(exponent, base, width - len(mark)) or (
            "" if layout.gap_y else "\N{MIDDLE DOT}"
        )
        centred = f"{text:^{width}}"
        return [centred[:-1] + mark if mark and len(text) < width else centred]
    texts = [" " * width] * layout.height
    texts[0] = f"{mark} ".rjust(width)
    texts[layout.height // 2] = f"{label(exponent, base, width):^{width}}"
    return texts
