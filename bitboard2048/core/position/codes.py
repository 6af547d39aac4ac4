"""Read a code: a position with one digit or letter for the exponent in each cell."""

import re
from math import isqrt

from bitboard2048._util.checks import short_repr
from bitboard2048._util.messages import Message
from bitboard2048.core.position.cells import Rows, Size
from bitboard2048.core.tiles import exponent_of, face_value
from bitboard2048.errors import FormatError

PACKED_NOTE = "read as a packed integer: the top-left cell is the last digit"

_LINK = re.compile(r"<?(?:https?://)?(?:www\.)?2048verse\.com/p/([0-9a-z]+)/?>?", re.I)
_LINKED_SIZES = {8: (2, 4), 12: (3, 4)}  # by the number of cells; any other is a square
# How 2048EndgameTablebase lays a smaller grid among f's.
_PADDED = {
    (2, 4): re.compile(r"f{4}(.{4})(.{4})f{4}"),
    (3, 3): re.compile(r"(...)f(...)f(...)f{5}"),
    (3, 4): re.compile(r"(.{4})(.{4})(.{4})f{4}"),
}


def hex_digits(text: str) -> str | None:
    """Return the 16 digits of a packed integer as they are written, or None for other text."""
    if re.fullmatch(r"\[[0-9a-fA-F]{16}\]", text):  # as TDL2048+ prints it
        return text[1:-1].lower()
    if text[:2].lower() != "0x":
        return None
    digits = text[2:].lower().replace("_", "").rstrip("ul")
    if not re.fullmatch(r"[0-9a-f]{1,16}", digits):
        raise FormatError(f"a packed board is 0x and up to 16 hex digits, not {short_repr(text)}")
    return digits.zfill(16)


def read_code(text: str, base: int, size: Size | None) -> tuple[Rows, str] | None:
    """Return a code's face values and a note on the order of its cells, or None for other text."""
    if link := _LINK.fullmatch(text):
        text, side = link[1], isqrt(len(link[1]))
        size = size or _LINKED_SIZES.get(len(text), (side, side))
    height, width = size or (4, 4)
    packed = None if size == (1, 1) and text[0] == "[" else hex_digits(text)
    note = f"read as {height * width} exponents in reading order: the top-left cell is first"
    if size in _PADDED and (padded := _PADDED[size].fullmatch(packed or text.lower())):
        digits, note = "".join(padded.groups()), f"{note}, and f is padding"
    elif packed:
        if (height, width) != (4, 4):
            raise FormatError(f"the position is 4x4, but the size is {height}x{width}")
        digits, note = packed[::-1], PACKED_NOTE
    elif len(text) == height * width > 1 and re.fullmatch(r"[0-9a-zA-Z]+", text):
        if size is None and text[0] != "0" and text.isdecimal() and exponent_of(int(text), base):
            return None  # a 1x1 board, as it prints itself
        digits = text
        letter = max(text.lower())
        if int(letter, 36) > max(15, len(text) + 1):
            raise FormatError(
                f"{short_repr(text)} is no board: as an exponent, {letter} is {int(letter, 36)}, "
                f"which no {height}x{width} game reaches"
            )
    elif link:
        template = (
            f"the link has {len(text)} cells, which make no {height}x{width}: give its {{size}}"
        )
        raise FormatError(Message(template))
    else:
        return None
    values = [face_value(int(digit, 36), base) for digit in digits]
    rows = [values[start : start + width] for start in range(0, len(values), width)]
    if base == 2 and (height, width) == (4, 4) and digits.lower().count("f") > 2:
        note += _advice_on_f(packed or text.lower(), rows)
    return rows, note


def _advice_on_f(code: str, rows: Rows) -> str:
    """Return a warning that other programs use f for a locked tile, or for padding."""
    marks = {32768: "x", 0: "-"}
    drawing = " / ".join(" ".join(marks.get(tile, str(tile)) for tile in row) for row in rows)
    sizes = [f"{rows}x{cols}" for (rows, cols), form in _PADDED.items() if form.fullmatch(code)]
    padding = f"; for padding, give the size {sizes[0]}" if sizes else ""
    return f'. Each f is a 32768, and those merge; for locked tiles, analyze "{drawing}"{padding}'
