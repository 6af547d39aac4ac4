"""Read positions as programs write them: lists, arrays, dictionaries and the web game's state."""

import json
import re
from typing import Any

from bitboard2048.core.position.cells import Rows, read_cells
from bitboard2048.core.tiles import MAX_SIDE
from bitboard2048.errors import FormatError

# Lists or tuples of cells, inside a list or a tuple.
NESTED_ROWS = re.compile(r"[\[(](?:[\s,]*+[\[(][^\[\]{}()]*+[\])])++[\s,]*+[\])]")
ONE_ROW = re.compile(r"[\[(]([^\[\]()]*+)[\])]")

_ARRAY_CALL = re.compile(
    r"(?:[\w.]*(?:array|tensor|matrix|from_rows)\()(.*[\])])(?:,[^\[\]]*)?\)", re.S | re.I
)
_C_INITIALISER = re.compile(r"[{\s]*{\s*[-\d]")
_PYTHON_OBJECT = re.compile(r"\{\s*'|[\w.]+\(\w+=")  # a dictionary, or as in State(board=...)
_LIST_OF_CELLS = re.compile(r"[\[(][\s\[(]*(?:[-\d._\"'\])]|None|null)")


def read_literal(text: str) -> Rows | None:
    """Return the rows in a list, an array or an object of JSON, Python or C; or else None."""
    if _C_INITIALISER.match(text[:1000]):
        text = text.removesuffix(";").translate(str.maketrans("{}", "[]"))
    if _PYTHON_OBJECT.match(text):
        flat = [match[0] for match in ONE_ROW.finditer(text) if len(_cells(match[1])) == 16]
        text = _only_grid(NESTED_ROWS.findall(text) or flat)
    elif text.startswith(("{", '"{', "'{")):
        return _read_json_object(text.strip("'"))
    if call := _ARRAY_CALL.fullmatch(text):
        text = call[1]
    if not _LIST_OF_CELLS.match(text):
        return None
    if "..." in text:
        raise FormatError("the array was printed with rows or cells left out (...): print it whole")
    outline = re.sub(r"[^\S\n]|,", "", ONE_ROW.sub("R", text))  # [[2, 0], [0, 4]] is [RR]
    has_boxed_cells = outline[0] == "R" and "RR" in outline and "\n" in outline  # [2][4] on a line
    if has_boxed_cells or not re.fullmatch(r"R+|\[R+\]|\(R+\)", outline.replace("\n", "")):
        raise FormatError("the brackets do not make a list of rows, such as [[2, 0], [0, 4]]")
    return read_cells([_cells(row) for row in ONE_ROW.findall(text)[: MAX_SIDE + 1]])


def _cells(row: str) -> list[str]:
    items = row.strip().removesuffix(",").split(",") if "," in row else row.split()
    cells = [item.strip().strip("\"'") for item in items[: MAX_SIDE**2 + 1]]
    return ["" if cell in ("None", "null") else cell for cell in cells]


def _read_json_object(text: str) -> Rows:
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
            return _read_web_columns(columns)
        case {"board": [*rows]} if all(isinstance(row, list) for row in rows):  # analyze --json
            return _read_json_rows(rows)
    values = state.values() if isinstance(state, dict) else ()
    lists = [value for value in values if isinstance(value, list) and value]
    nested = [rows for rows in lists if all(isinstance(row, list) for row in rows)]
    return _read_json_rows(_only_grid(nested or [[cells] for cells in lists if len(cells) == 16]))


def _only_grid(grids: list[Any]) -> Any:
    if len(grids) != 1:
        raise FormatError(
            "an object must be the web game's gameState, or hold one list of rows, "
            f"and this has {len(grids) or 'none'}"
        )
    return grids[0]


def _read_web_columns(columns: list[Any]) -> Rows:
    """The web game keeps its cells column by column, with an object for each tile."""
    for number, column in enumerate(columns, 1):
        if not isinstance(column, list) or len(column) != len(columns[0]):
            raise FormatError(
                f"column {number} of the gameState is not a list as long as the first"
            )
    return _read_json_rows(
        [
            [tile.get("value", "?") if isinstance(tile, dict) else tile for tile in row]
            for row in zip(*columns, strict=True)
        ]
    )


def _read_json_rows(rows: list[list[Any]]) -> Rows:
    def as_text(value: Any) -> str:
        if isinstance(value, list | dict):
            return "[...]"
        return "" if value is None else str(value)

    return read_cells([[as_text(value) for value in row] for row in rows[: MAX_SIDE + 1]])
