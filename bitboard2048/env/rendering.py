"""Draws a board as text or as an image, for the environments' `render`."""

import numpy as np
from numpy.typing import NDArray

from bitboard2048.core.board import Board
from bitboard2048.core.themes import THEMES, label, tile_colours

_THEME = THEMES["light"]

# Glyphs three pixels wide and five high: each octal digit is a row, from the top.
_FONT = {
    "0": 0o75557, "1": 0o26227, "2": 0o71747, "3": 0o71717, "4": 0o55711, "5": 0o74717,
    "6": 0o74757, "7": 0o71111, "8": 0o75757, "9": 0o75717, "^": 0o25000,
}  # fmt: skip
_PIXEL_BITS = np.arange(14, -1, -1).reshape(5, 3)  # which bit of a glyph each pixel is


def render_board(board: Board, mode: str | None) -> str | NDArray[np.uint8] | None:
    """Return text for the mode "ansi", an RGB image for "rgb_array", or None for no mode."""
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
        glyphs = [np.pad(_FONT[letter] >> _PIXEL_BITS & 1, ((0, 0), (1, 0))) for letter in text]
        pixels = np.hstack(glyphs)[:, 1:]  # a blank column between glyphs, and none before
        height, width = pixels.shape
        scale = max(1, min(side // 14, (side - 6) // width))
        rows, cols = np.nonzero(pixels.repeat(scale, 0).repeat(scale, 1))
        top, left = (side - height * scale) // 2, (side - width * scale) // 2
        tile[top + rows, left + cols] = _rgb(ink)
    return tile
