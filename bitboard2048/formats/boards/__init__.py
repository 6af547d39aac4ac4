"""Find the boards in a file that holds many: a table, a printed transcript, or JSON.

This package only cuts the file into the text of each board, which `core.position` then reads.
Files of positions and logs of games both use it.
"""

import re
from collections.abc import Iterator

from bitboard2048._util.files import json_values, unfenced
from bitboard2048.core.position.cells import Size
from bitboard2048.core.position.decoration import strip_colours
from bitboard2048.errors import FormatError
from bitboard2048.formats.boards import nested, tables, transcripts
from bitboard2048.formats.boards.items import Item, sample_of

_NESTED_VALUE = re.compile(r"""\s*+(?:\{\s*+["']|[\[(]\s*+[\[({"'])""")
_OPENING_COMMENTS = re.compile(r"\A(?:\s*+(?:#|//).*+)++")
_TRAILING_COMMA = re.compile(r",(?=\s*+[\]}])")
_PYTHON_TO_JSON = {"(": "[", ")": "]", "'": '"', "None": "null", "True": "true", "False": "false"}
_BETWEEN_PRINTED_ITEMS = re.compile(r"(?<=\}), (?=\{)|(?<=\)), (?=array\()")


def prepare(text: str, is_log: bool) -> tuple[str, bool]:
    """Return the text that `find_boards` takes, and whether the file was JSON or like it.

    Colours and a Markdown fence are removed, and JSON becomes one line for each board. `is_log` is
    true for one game's boards in order, and false for a file of separate positions.
    """
    text = unfenced(strip_colours(text)).rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if _NESTED_VALUE.match(data := _OPENING_COMMENTS.sub("", text)):
        for spelling in dict.fromkeys([data, _python_as_json(data)]):
            try:
                return nested.board_lines(list(json_values(spelling)), is_log), True
            except FormatError:
                if not is_log:
                    raise
                return "", True  # it has no board, so it is no log
            except (ValueError, RecursionError):
                continue  # it has arrays, or it was cut short
        # A log that stops early is an unfinished game, but positions would be lost in silence.
        if not is_log and sum(map(data.count, "[{(")) > sum(map(data.count, "]})")):
            raise FormatError("it seems to be cut short: a bracket is never closed")
    return _BETWEEN_PRINTED_ITEMS.sub("\n", text) if text.startswith("[") else text, False


def _python_as_json(text: str) -> str:
    """Return lists, tuples and dictionaries, as Python writes them, in JSON's spelling."""
    for python, replacement in _PYTHON_TO_JSON.items():
        text = text.replace(python, replacement)
    return _TRAILING_COMMA.sub("", text)


def find_boards(text: str, size: Size | None, is_log: bool) -> Iterator[Item]:
    """Yield the text of each board, and between those any moves that the file names in words.

    In a log, other text is skipped, and a table's row may hold several boards. Otherwise each
    row gives its first board, and a row that has none is an error.
    """
    sample = sample_of(text)
    if not tables.is_table(sample, size) and (layout := transcripts.layout_of(sample, size)):
        return transcripts.find_boards(text, layout, is_log)
    return tables.find_boards(text, size, is_log)
