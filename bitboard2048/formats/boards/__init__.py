"""Find the boards in a file that holds many: a table, a printed transcript, or JSON.

This package only cuts the file into the text of each board, which `core.position` then reads.
Files of positions and logs of games both use it.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from bitboard2048._util.files import json_values, unfenced
from bitboard2048.core.position.cells import Size, are_mostly_cells
from bitboard2048.core.position.decoration import strip_colours
from bitboard2048.core.tiles import MAX_SIDE
from bitboard2048.formats.boards import tables, transcripts
from bitboard2048.formats.boards.items import Item, names_a_board, names_a_later_board, sample_of

_NESTED_VALUE = re.compile(r"""\s*+(?:\{\s*+["']|[\[(]\s*+[\[({"'])""")
_PYTHON_TO_JSON = {"(": "[", ")": "]", "'": '"', "None": "null", "True": "true", "False": "false"}
_BETWEEN_PRINTED_ITEMS = re.compile(r"(?<=\}), (?=\{)|(?<=\)), (?=array\()")
_MAX_CELL_LENGTH = 8  # longer text is a code for all of a board
_MIN_FLAT_CELLS = 6  # a shorter list is more likely a move's values, or a new tile


def prepare(text: str, is_log: bool) -> tuple[str, bool]:
    """Return the text that `find_boards` takes, and whether the file was JSON or like it.

    JSON becomes one line for each board, and in a log one for each string, which may name a move.
    """
    text = unfenced(strip_colours(text)).rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if _NESTED_VALUE.match(text):
        for as_json in (str, _python_as_json):
            with suppress(ValueError, RecursionError):  # it has arrays, or it was cut short
                values = json_values(as_json(text))
                return "\n".join(s for value in values for s in _json_lines(value, is_log)), True
    return _BETWEEN_PRINTED_ITEMS.sub("\n", text) if text.startswith("[") else text, False


def _python_as_json(text: str) -> str:
    """Return lists, tuples and dictionaries, as Python prints them, in JSON's spelling."""
    for python, replacement in _PYTHON_TO_JSON.items():
        text = text.replace(python, replacement)
    return text


def find_boards(text: str, size: Size | None, is_log: bool) -> Iterator[Item]:
    """Yield the text of each board, and between those any moves that the file names in words.

    In a log, other text is skipped, and a table's row may hold several boards. Otherwise each
    row gives its first board, and a row that has none is an error.
    """
    sample = sample_of(text)
    if not tables.is_table(sample, size) and (layout := transcripts.layout_of(sample, size)):
        return transcripts.find_boards(text, layout, is_log)
    return tables.find_boards(text, size, is_log)


def _json_lines(value: Any, is_log: bool) -> Iterator[str]:
    """Yield a line for each board in a JSON value, in the order of play."""
    if isinstance(value, str):
        if is_log or tables.holds_a_board(value):
            yield value.strip().replace("\n", " / ")
    elif isinstance(value, dict):
        yield from _object_lines(value, is_log)
    elif isinstance(value, list):
        if _is_grid(value) or (_MIN_FLAT_CELLS <= len(value) <= MAX_SIDE**2 and _is_row(value)):
            yield json.dumps(value)
        elif not all(isinstance(item, int | float) for item in value[:_MIN_FLAT_CELLS]):
            for item in value:
                yield from _json_lines(item, is_log)


def _object_lines(value: dict[str, Any], is_log: bool) -> Iterator[str]:
    """Yield the lines of a JSON object. Only in a log do its later boards follow its first."""
    if isinstance(value.get("grid"), dict) and "cells" in value["grid"]:  # the web game's
        yield json.dumps({"grid": value["grid"]})
        return
    keys = list(value)
    grids = [key for key in keys if isinstance(value[key], list) and _is_grid(value[key])]
    if any(map(names_a_board, grids)):  # then another grid is something like a mask
        others = [key for key in grids if not (names_a_board(key) or names_a_later_board(key))]
        keys = [key for key in keys if key not in others]
    later = list(filter(names_a_later_board, keys))
    lines = [line for key in keys if key not in later for line in _json_lines(value[key], is_log)]
    yield from lines
    if is_log or not lines:
        for key in later:
            yield from _json_lines(value[key], is_log)


def _is_row(value: Any) -> bool:
    """Return whether a value is a list of cells, which may be written as text or be mistaken."""
    if not isinstance(value, list) or any(isinstance(cell, list | dict) for cell in value):
        return False
    texts = [cell for cell in value if isinstance(cell, str)]
    if any(len(text) > _MAX_CELL_LENGTH for text in texts):
        return False
    return len(texts) < len(value) or are_mostly_cells(texts)


def _is_grid(value: list[Any]) -> bool:
    """Return whether a list holds one board's rows, as opposed to boards that are each one list."""
    if not (0 < len(value) <= MAX_SIDE and all(map(_is_row, value))):
        return False
    width = len(value[0])
    return 0 < width < 9 or width == len(value) != 16
