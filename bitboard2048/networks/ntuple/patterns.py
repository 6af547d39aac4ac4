"""Which cells a network looks at. Cells are numbered 0 to f in reading order."""

import re
from collections.abc import Iterable

from bitboard2048._util.checks import as_int, shown
from bitboard2048.errors import InvalidTypeError, InvalidValueError

Patterns = tuple[tuple[int, ...], ...]

MAX_PATTERNS = 64
MAX_WEIGHTS = 2**32 - 1  # kernels hold indexes in 32 bits

NAMED = {
    "small": "0123,4567,0145,1256,569a",  # every row, column and 2x2 square
    "4x6": "012345,456789,012456,45689a",  # Yeh and others, 2016
    "8x6": "012456,456789,012345,234569,01259a,345678,134567,01489a",  # Matsuzaki, 2016
}


def as_patterns(value: str | Iterable[Iterable[int]]) -> Patterns:
    """Patterns from a name, from text such as `0123,4567`, or from lists of cell numbers."""
    if isinstance(value, str):
        text = NAMED.get(value.lower(), value).strip()
        if len(text) > 2000 or not re.fullmatch(r"[0-9a-f]+([,\s]+[0-9a-f]+)*", text, re.I):
            raise InvalidValueError(
                f"unknown network {shown(value)}: use {', '.join(NAMED)}, survival, or patterns of "
                "cells 0 to f such as 0123,4567"
            )
        value = [[int(cell, 16) for cell in word] for word in re.split(r"[,\s]+", text)]
    try:
        lists = [list(cells) for cells in value]
    except TypeError:
        raise InvalidTypeError(f"patterns must be lists of cells, not {shown(value)}") from None
    patterns = tuple(tuple(sorted(as_int(c, "a cell", 0, 15) for c in cells)) for cells in lists)
    as_int(len(patterns), "the number of patterns", 1, MAX_PATTERNS)
    for cells in patterns:
        if not cells or len(set(cells)) < len(cells):
            raise InvalidValueError(f"a pattern needs cells, each only once, not {shown(cells)}")
    return patterns


def patterns_text(patterns: Patterns) -> str:
    return ",".join("".join(f"{cell:x}" for cell in cells) for cells in patterns)


def weight_count(patterns: Patterns) -> int:
    return sum(16 ** len(cells) for cells in patterns)
