"""Reading a position from text, in any of the notations that people and programs write."""

import re
from typing import NamedTuple

from bitboard2048._util.checks import as_instance, as_int, shown
from bitboard2048._util.messages import Message
from bitboard2048.core.position import codes, face_values, literals, locks
from bitboard2048.core.position.cells import Rows, Size
from bitboard2048.core.position.decoration import undecorated
from bitboard2048.core.tiles import MAX_SIDE, as_base, exponents_from_rows, face_value
from bitboard2048.errors import FormatError, InvalidTypeError, InvalidValueError

MAX_BYTES = 1_000_000

_LARGEST_EXPONENT = 3000
_LIKELY_EXPONENTS = 20


class Position(NamedTuple):
    """Face values, top row first, and a note on how they were read if that could be in doubt."""

    rows: Rows
    note: str = ""


class SeveralPositionsError(FormatError):
    """The text may hold one board on each line."""


def read_exponents(
    text: str, base: int = 2, size: Size | None = None, exponents: bool = False
) -> tuple[Rows, str]:
    """The rows of exponents in `text`, and any note. With `exponents`, its cells hold those."""
    rows, note = read_position(text, base, size, exponents)
    try:
        return exponents_from_rows(rows, as_base(base)), note
    except InvalidValueError as error:
        is_rectangle = len(set(map(len, rows))) == 1 and 0 < len(rows[0]) <= MAX_SIDE >= len(rows)
        if exponents or not is_rectangle or max(map(max, rows), default=99) > _LIKELY_EXPONENTS:
            raise
        message = error.args[0]
        template = message.template if isinstance(message, Message) else "{_fault}"
        cure = ". If the cells are exponents, as 3 is for 8, say so with {exponents}"
        values = getattr(message, "values", {"_fault": message})
        raise InvalidValueError(Message(template + cure, **values)) from None


def in_reading_order(text: str) -> str:
    """The text, in a form whose first digit is read as the top-left cell if it is a `0x` code."""
    _check_length(text)
    return codes.hex_digits(undecorated(text).strip()) or text


def _check_length(text: str) -> None:
    if len(as_instance(text, "a position", str)) > MAX_BYTES:
        raise FormatError("the position is over the limit of 1 MB")


def read_locked(text: str, size: Size | None, exponents: bool) -> Rows | None:
    """`read_exponents` of a 4x4 position that has `x`, as `STAND_IN`. None for any other."""
    if len(text) > MAX_BYTES or (replaced := locks.with_stand_ins(text, exponents)) is None:
        return None
    try:
        rows, _ = read_exponents(replaced, 2, size, exponents)
        if (len(rows), len(rows[0])) != (4, 4):
            raise FormatError(f"locked tiles are for 4x4, and this is {len(rows)}x{len(rows[0])}")
    except InvalidValueError as error:
        try:
            read_exponents(text, 2, size, exponents)  # the x may be in a title
        except InvalidValueError:
            raise locks.as_written(error) from None
        return None
    return rows if any(locks.STAND_IN in row for row in rows) else None


def read_position(
    text: str, base: int = 2, size: Size | None = None, exponents: bool = False
) -> Position:
    """Find the cells in `text`. They may not be tiles, or make a rectangle."""
    _check_length(text)
    base, size, text = as_base(base), _as_size(size), undecorated(text)
    if not text.strip():
        raise FormatError("the position is empty")
    if found := codes.read_code(text.strip(), base, size):
        return Position(*found)
    if (rows := literals.read_brackets(text.strip())) is None:
        if size is None:
            _refuse_a_board_a_line(text)
        rows = face_values.choose(face_values.readings(text, base, size), size)
    else:
        rows = face_values.choose([rows], size)
    if as_instance(exponents, "exponents", bool):
        if (largest := max(max(row, default=0) for row in rows)) > _LARGEST_EXPONENT or (
            largest > _LIKELY_EXPONENTS and largest > sum(map(len, rows)) + 1
        ):
            template = f"{shown(largest)} is too large for an exponent: leave out {{exponents}}"
            raise FormatError(Message(template))
        rows = [[face_value(cell, base) for cell in row] for row in rows]
    return Position(rows)


def _refuse_a_board_a_line(text: str) -> None:
    """Lines of 16 values may well be 4x4 boards, unless written as a board prints itself."""
    lines = [line for line in text.splitlines() if re.match(r'[\s,;"]*[-\d]', line)]
    split = [re.split(r" *[,;\t] *| +", line.strip(" "), maxsplit=17) for line in lines[:3]]
    as_printed = not re.search(r"[,;\t]|(?<!\S)0(?!\S)", "\n".join(lines))
    if len(lines) > 1 and all(len(fields) == 16 for fields in split) and not as_printed:
        count = len(lines)
        grid = f"one {count}x16 grid, which needs {{size:{count}x16}}"
        if count > MAX_SIDE:
            grid = f"a grid, which no {{size}} allows to have over {MAX_SIDE} rows"
        raise SeveralPositionsError(
            Message(f"the text could be {grid}, or {count:,} boards of 4x4, one a line")
        )


def _as_size(size: Size | None) -> Size | None:
    if size is None:
        return None
    if not isinstance(size, tuple | list) or len(size) != 2:
        raise InvalidTypeError(f"size must be (rows, cols), not {shown(size)}")
    return as_int(size[0], "rows", 1, MAX_SIDE), as_int(size[1], "cols", 1, MAX_SIDE)
