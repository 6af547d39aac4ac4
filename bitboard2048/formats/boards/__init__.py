"""Find the boards in a file that holds many: a table, a printed transcript, or JSON.

This package only cuts the file into the text of each board, which `core.position` then reads.
Files of positions and logs of games both use it.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from bitboard2048._util.files import json_values, unfenced
from bitboard2048.core.position.cells import Size, are_mostly_cells
from bitboard2048.core.position.decoration import strip_colours
from bitboard2048.core.tiles import MAX_SIDE
from bitboard2048.errors import FormatError
from bitboard2048.formats.boards import tables, transcripts
from bitboard2048.formats.boards.items import Item, names_a_board, order_of_play, sample_of

_NESTED_VALUE = re.compile(r"""\s*+(?:\{\s*+["']|[\[(]\s*+[\[({"'])""")
_PYTHON_TO_JSON = {"(": "[", ")": "]", "'": '"', "None": "null", "True": "true", "False": "false"}
_BETWEEN_PRINTED_ITEMS = re.compile(r"(?<=\}), (?=\{)|(?<=\)), (?=array\()")
_MAX_CELL_LENGTH = 8  # longer text is a code for all of a board
_MIN_FLAT_CELLS = 6  # a shorter list is more likely a move's values, or a new tile


def prepare(text: str, is_log: bool) -> tuple[str, bool]:
    """Return the text that `find_boards` takes, and whether the file was JSON or like it.

    Colours and a Markdown fence are removed, and JSON becomes one line for each board. `is_log` is
    true for one game's boards in order, and false for a file of separate positions. In a log every
    string in the JSON gets a line too, as it may name a move.
    """
    text = unfenced(strip_colours(text)).rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if _NESTED_VALUE.match(text):
        for as_json in (str, _python_as_json):
            with suppress(ValueError, RecursionError):  # it has arrays, or it was cut short
                values = json_values(as_json(text))
                return "\n".join(s for value in values for s in _json_lines(value, is_log)), True
        # A log that stops early is an unfinished game, but positions would be lost in silence.
        if not is_log and sum(map(text.count, "[{(")) > sum(map(text.count, "]})")):
            raise FormatError("it seems to be cut short: a bracket is never closed")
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
        line = value.strip().replace("\n", " / ")
        if is_log or tables.holds_a_board(line):
            yield line
    elif isinstance(value, dict):
        yield from _object_lines(value, is_log)
    elif isinstance(value, list):
        if _is_board(value):
            yield json.dumps(value)
        elif not all(isinstance(item, int | float) for item in value[:_MIN_FLAT_CELLS]):
            for item in value:
                yield from _json_lines(item, is_log)


def _object_lines(value: dict[str, Any], is_log: bool) -> Iterator[str]:
    """Yield the lines of a JSON object. Only in a log do its later boards follow its first."""
    if isinstance(value.get("grid"), dict) and "cells" in value["grid"]:  # the web game's
        yield json.dumps({"grid": value["grid"]})
        return
    keys = sorted(value, key=order_of_play)
    named = [value[key] for key in keys if names_a_board(key) and isinstance(value[key], list)]
    if any(_is_board(items) or any(map(_is_board, items[:1])) for items in named):
        # Then a list under another name is something like a mask, or the scores.
        keys = [k for k in keys if names_a_board(k) or order_of_play(k) or not _is_board(value[k])]
    for _, group in groupby(keys, order_of_play):
        lines = [line for key in group for line in _json_lines(value[key], is_log)]
        yield from lines
        if lines and not is_log:
            return


def _is_row(value: Any) -> bool:
    """Return whether a value is a list of cells, which may be written as text or be mistaken."""
    if not isinstance(value, list) or any(isinstance(cell, list | dict) for cell in value):
        return False
    texts = [cell for cell in value if isinstance(cell, str)]
    if any(len(text) > _MAX_CELL_LENGTH for text in texts):
        return False
    return len(texts) < len(value) or are_mostly_cells(texts)


def _is_board(value: Any) -> bool:
    """Return whether a value is one board's cells or rows, as opposed to a list of flat boards."""
    if _is_row(value):
        return _MIN_FLAT_CELLS <= len(value) <= MAX_SIDE**2
    if not (isinstance(value, list) and 0 < len(value) <= MAX_SIDE and all(map(_is_row, value))):
        return False
    width = len(value[0])
    return 0 < width < 9 or width == len(value) != 16
