"""The patterns of an n-tuple network: which cells it looks at.

Cells are numbered 0 to f in reading order.
"""

import re
import warnings
from collections.abc import Iterable
from itertools import product

from bitboard2048._util.checks import as_int, short_repr
from bitboard2048.core import list_engine
from bitboard2048.core.moves import Symmetry
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.grids import FULL, MAX_CELLS, Size

Patterns = tuple[tuple[int, ...], ...]

MAX_PATTERNS = 64
MAX_WEIGHTS = 2**32 - 1  # kernels hold indexes in 32 bits

NAMED = {
    "small": "0123,4567,0145,1256,569a",  # every row, column and 2x2 square
    "4x6": "012345,456789,012456,45689a",  # Yeh and others, 2016
    "8x6": "012456,456789,012345,234569,01259a,345678,134567,01489a",  # Matsuzaki, 2016
}
# For other grids, shapes as the lengths of their rows: a block, an axe and a staircase.
_LARGE_SHAPES = ((3, 3), (4, 2), (3, 2, 1))


def as_size(size: object) -> Size:
    """Return `size` as (rows, columns), or raise if no n-tuple network can have that grid."""
    if not isinstance(size, tuple | list) or len(size) != 2:
        raise InvalidTypeError(f"size must be (rows, columns), not {short_repr(size)}")
    rows, cols = (as_int(side, "a side of the grid", 1) for side in size)
    if not 2 <= rows * cols <= MAX_CELLS:
        raise InvalidValueError(
            f"a network takes a grid of 2 to {MAX_CELLS} cells, and {rows}x{cols} has {rows * cols}"
        )
    return rows, cols


def _placements(shapes: Iterable[tuple[int, ...]], size: Size) -> Patterns:
    """Return each shape in every place where it fits, lying or standing, without mirror images."""
    rows, cols = size
    symmetries = list(Symmetry)[: 8 if rows == cols else 4]
    cell_maps = [list_engine.transform(tuple(range(rows * cols)), cols, s) for s in symmetries]
    by_least_image: dict[tuple[int, ...], tuple[int, ...]] = {}
    for shape, standing, top, left in product(shapes, (False, True), range(rows), range(cols)):
        offsets = [(row, col) for row, length in enumerate(shape) for col in range(length)]
        places = [(top + b, left + a) if standing else (top + a, left + b) for a, b in offsets]
        if all(row < rows and col < cols for row, col in places):
            cells = tuple(sorted(row * cols + col for row, col in places))
            images = [sorted(cell_map[cell] for cell in cells) for cell_map in cell_maps]
            by_least_image.setdefault(tuple(min(images)), cells)
    return tuple(by_least_image.values())


def _named_off_4x4(name: str, size: Size) -> Patterns:
    """Return the patterns that a network's name stands for on another grid."""
    cells = size[0] * size[1]
    if name == "small":
        return _placements([(min(max(size), 4),), (2, 2)], size)
    if cells <= 6:
        return (tuple(range(cells)),)
    patterns = _placements(_LARGE_SHAPES, size) or _placements([(6,)], size)
    return patterns[: 4 if name == "4x6" else 8]


def as_patterns(
    value: str | Iterable[Iterable[int]], size: Size = FULL, warn: bool = False
) -> Patterns:
    """Return the patterns for a name, for text such as `0123,4567`, or for lists of cell numbers.

    Each pattern's cells are sorted. With `warn`, it is a warning if that changes their order.
    """
    if isinstance(value, str) and value.lower() in NAMED and size != FULL:
        return _named_off_4x4(value.lower(), size)
    if isinstance(value, str):
        text = NAMED.get(value.lower(), value).strip()
        if len(text) > 2000 or not re.fullmatch(r"[0-9a-f]+([,\s]+[0-9a-f]+)*", text, re.I):
            raise InvalidValueError(
                f"unknown network {short_repr(value)}: use {', '.join(NAMED)}, survival, or "
                "patterns of cells 0 to f such as 0123,4567"
            )
        value = [[int(cell, 16) for cell in word] for word in re.split(r"[,\s]+", text)]
    try:
        lists = [list(cells) for cells in value]
    except TypeError:
        raise InvalidTypeError(
            f"patterns must be lists of cells, not {short_repr(value)}"
        ) from None
    last = size[0] * size[1] - 1
    patterns = tuple(tuple(sorted(as_int(c, "a cell", 0, last) for c in cells)) for cells in lists)
    as_int(len(patterns), "the number of patterns", 1, MAX_PATTERNS)
    for cells in patterns:
        if not cells or len(set(cells)) < len(cells):
            raise InvalidValueError(
                f"a pattern needs cells, each only once, not {short_repr(cells)}"
            )
    if warn and lists != list(map(list, patterns)):
        warnings.warn(
            f"the cells are sorted, to {patterns_text(patterns)}, and `weights` has an order of "
            "its own, so tables cannot be copied in: Network.load reads TDL2048+'s files",
            stacklevel=3,
        )
    return patterns


def patterns_text(patterns: Patterns) -> str:
    """Return patterns as text, such as `0123,4567`."""
    return ",".join("".join(f"{cell:x}" for cell in cells) for cells in patterns)


def weight_count(patterns: Patterns) -> int:
    """Return how many weights the patterns' tables have in all."""
    return sum(16 ** len(cells) for cells in patterns)
