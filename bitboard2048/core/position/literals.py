"""Positions as programs write them: nested lists, dictionaries, and the web game's saved state."""

import json
import re
from typing import Any

from bitboard2048.core.position.cells import Rows, read_cells
from bitboard2048.core.tiles import MAX_SIDE
from bitboard2048.errors import FormatError

_ARRAY = re.compile(
    r"(?:[\w.]*(?:array|tensor|matrix|from_rows)\()(.*[\])])(?:,[^\[\]]*)?\)", re.S | re.I
)
_ROW = re.compile(r"[\[(]([^\[\]()]*)[\])]")
_GRID = re.compile(r"\[(?:[\s,]*+\[[^\[\]]*+\])++[\s,]*+\]")
_NULLS = {"None", "null"}


def read_brackets(text: str) -> Rows | None:
    """The rows of a JSON or Python list, a printed array or a JSON object; None for other text."""
    if re.match(r"[{\s]*{\s*[-\d]", text[:1000]):  # a C initialiser
        text = text.removesuffix(";").translate(str.maketrans("{}", "[]"))
    if text.startswith("{'"):  # as Python prints a dictionary, which may hold arrays
        text = _only_grid(_GRID.findall(text))
    elif text.startswith(("{", '"{', "'{")):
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
    values = state.values() if isinstance(state, dict) else ()
    lists = [value for value in values if isinstance(value, list) and value]
    return _from_values(_only_grid([rows for rows in lists if all(type(r) is list for r in rows)]))


def _only_grid(grids: list[Any]) -> Any:
    if len(grids) != 1:
        raise FormatError(
            "an object must be the web game's gameState, or hold one list of rows, "
            f"and this has {len(grids) or 'none'}"
        )
    return grids[0]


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
