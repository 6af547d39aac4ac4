"""A board as text or as an image."""

import numpy as np
from numpy.typing import NDArray

from bitboard2048.core.board import Board
from bitboard2048.core.themes import THEMES, label, tile_colours

_THEME = THEMES["light"]

# Glyphs three pixels wide and five high: each octal digit is a row, from the top.
_FONT = dict(
    zip(
        "0123456789^",
        (
            0o75557,
            0o26227,
            0o71747,
            0o71717,
            0o55711,
            0o74717,
            0o74757,
            0o71111,
            0o75757,
            0o75717,
            0o25000,
        ),
        strict=True,
    )
)


def render_board(board: Board, mode: str | None) -> str | NDArray[np.uint8] | None:
    if mode is None:
        return None
    return _as_text(board) if mode == "ansi" else _as_image(board)


def _as_text(board: Board) -> str:
    width = max(4, len(str(board.max_tile)))
    return "".join(
        " ".join(f"{tile or '-':>{width}}" for tile in row) + "\n" for row in board.to_rows()
    )


def _rgb(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))


def _as_image(board: Board) -> NDArray[np.uint8]:
    side, gap = (72, 8) if max(board.rows, board.cols) <= 12 else (20, 2)
    pitch = side + gap
    image = np.empty((board.rows * pitch + gap, board.cols * pitch + gap, 3), np.uint8)
    image[:] = _rgb(_THEME.frame)
    tiles = {exponent: _tile(exponent, board.base, side) for exponent in set(board.exponents)}
    for cell, exponent in enumerate(board.exponents):
        top, left = (gap + pitch * place for place in divmod(cell, board.cols))
        image[top : top + side, left : left + side] = tiles[exponent]
    return image


def _tile(exponent: int, base: int, side: int) -> NDArray[np.uint8]:
    fill, ink = tile_colours(_THEME, exponent)
    tile = np.full((side, side, 3), _rgb(fill), np.uint8)
    if text := label(exponent, base, min(8, side // 4)):
        shifts = 3 * np.arange(4, -1, -1)[:, None] + np.arange(2, -1, -1)
        glyphs = np.hstack([np.pad(_FONT[each] >> shifts & 1, ((0, 0), (1, 0))) for each in text])[
            :, 1:
        ]
        scale = max(1, min(side // 14, (side - 6) // glyphs.shape[1]))
        rows, cols = np.nonzero(glyphs.repeat(scale, 0).repeat(scale, 1))
        tile[rows + (side - 5 * scale) // 2, cols + (side - glyphs.shape[1] * scale) // 2] = _rgb(
            ink
        )
    return tile
