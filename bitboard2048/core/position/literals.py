"""Positions as programs write them: digits, nested lists, and the web game's saved state."""

import json
import re
from typing import Any

from bitboard2048._util.checks import shown
from bitboard2048.core.position.cells import Rows, Size, read_cells
from bitboard2048.core.tiles import MAX_SIDE, exponent_of, face_value
from bitboard2048.errors import FormatError

_ARRAY = re.compile(
    r"(?:[\w.]*(?:array|tensor|matrix|from_rows)\()(.*[\])])(?:,[^\[\]]*)?\)", re.S | re.I
)
_ROW = re.compile(r"[\[(]([^\[\]()]*)[\])]")
_NULLS = {"None", "null"}


def read_digits(text: str, base: int, size: Size | None) -> tuple[Rows, str] | None:
    """The rows of a board written as one digit or letter a cell, and which order was read."""
    height, width = size or (4, 4)
    if re.fullmatch(r"\[[0-9a-fA-F]{16}\]", text) and size != (1, 1):  # as TDL2048+ prints it
        text = f"0x{text[1:-1]}"
    if text[:2].lower() == "0x":
        digits = text[2:].lower().replace("_", "").rstrip("ul")
        if not re.fullmatch(r"[0-9a-f]{1,16}", digits):
            raise FormatError(f"a packed board is 0x and up to 16 hex digits, not {shown(text)}")
        if (height, width) != (4, 4):
            raise FormatError(f"the position is 4x4, but the size is {height}x{width}")
        digits = digits.zfill(16)[::-1]
        note = "read as a packed integer: the top-left cell is the last digit"
    elif len(text) == height * width > 1 and re.fullmatch(r"[0-9a-zA-Z]+", text):
        if size is None and text[0] != "0" and text.isdecimal() and exponent_of(int(text), base):
            return None  # a 1x1 board, as it prints itself
        digits = text
        note = f"read as {len(text)} exponents in reading order: the top-left cell is first"
        if int(letter := max(text.lower()), 36) > max(15, len(text) + 1):
            raise FormatError(
                f"{shown(text)} is no board: as an exponent, {letter} is {int(letter, 36)}, "
                f"which no {height}x{width} game reaches"
            )
    else:
        return None
    values = [face_value(int(digit, 36), base) for digit in digits]
    return [values[start : start + width] for start in range(0, len(values), width)], note


def read_brackets(text: str) -> Rows | None:
    """The rows of a JSON or Python list, a printed array or a JSON object; None for other text."""
    if re.match(r"[{\s]*{\s*[-\d]", text[:1000]):  # a C initialiser
        text = text.removesuffix(";").translate(str.maketrans("{}", "[]"))
    if text.startswith(("{", '"{', "'{")):
        return _read_object(text.strip("'"))
    if call := _ARRAY.fullmatch(text):
        text = call[1]
    if not re.match(r"[\[(][\s\[(]*(?:[-\d._\"'\])]|None|null)", text):
        return None
    if "..." in text:
        raise FormatError("the array was printed with rows or cells left out (...): print it whole")
    rows = _ROW.findall(text)
    outline = re.sub(r"[^\S\n]|,", "", _ROW.sub("R", text))
    boxed_cells = outline[0] == "R" and "RR" in outline and "\n" in outline  # [2][4] on each line
    if boxed_cells or not re.fullmatch(r"R+|\[R+\]|\(R+\)", outline.replace("\n", "")):
        raise FormatError("the brackets do not make a list of rows, such as [[2, 0], [0, 4]]")
    return read_cells([_items(row) for row in rows[: MAX_SIDE + 1]])


def _items(row: str) -> list[str]:
    items = row.strip().removesuffix(",").split(",") if "," in row else row.split()
    cells = [item.strip().strip("\"'") for item in items[: MAX_SIDE**2 + 1]]
    return ["" if cell in _NULLS else cell for cell in cells]


def _read_object(text: str) -> Rows:
    try:
        state = json.loads(text)
        if isinstance(state, str):  # as a browser's console shows it
            state = json.loads(state)
        if isinstance(state.get("gameState"), str):  # all of localStorage
            state["gameState"] = json.loads(state["gameState"])
        state = state.get("gameState", state)
    except (ValueError, RecursionError, AttributeError) as error:
        raise FormatError(f"the position is not valid JSON: {error}") from None
    match state:
        case {"grid": {"cells": [*columns]}}:
            return _from_columns(columns)
        case {"board": [*rows]} if all(isinstance(row, list) for row in rows):  # analyze --json
            return _from_values(rows)
    raise FormatError('a JSON object must be the web game\'s gameState, or hold rows as "board"')


def _from_columns(columns: list[Any]) -> Rows:
    """The web game keeps its cells column by column."""
    for number, column in enumerate(columns, 1):
        if not isinstance(column, list) or len(column) != len(columns[0]):
            raise FormatError(
                f"column {number} of the gameState is not a list as long as the first"
            )
    return _from_values(
        [
            [tile.get("value", "?") if isinstance(tile, dict) else tile for tile in row]
            for row in zip(*columns, strict=True)
        ]
    )


def _from_values(rows: list[list[Any]]) -> Rows:
    def as_text(value: Any) -> str:
        if isinstance(value, list | dict):
            return "[...]"
        return "" if value is None else str(value)

    return read_cells([[as_text(value) for value in row] for row in rows[: MAX_SIDE + 1]])
