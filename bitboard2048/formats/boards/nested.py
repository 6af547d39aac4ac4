"""Find the boards anywhere in JSON, and write each as a line."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from bitboard2048._util.checks import short_repr
from bitboard2048.core.moves import MOVES_BY_NAME
from bitboard2048.core.position.cells import are_mostly_cells
from bitboard2048.core.tiles import MAX_SIDE
from bitboard2048.errors import FormatError
from bitboard2048.formats.boards import tables
from bitboard2048.formats.boards.items import names_a_board, order_of_play

_MAX_CELL_LENGTH = 8  # longer text is a code for all of a board
_MIN_FLAT_CELLS = 6  # a shorter list is more likely a move's values, or a new tile
_MAX_VALUES_BEFORE = 50_000  # the first board


def board_lines(values: list[Any], is_log: bool) -> str:
    """Return a line for each board in a file's JSON values, in the order of play.

    In a log every string gets a line too, as it may name a move.
    """
    search = _Search(is_log)
    if len(values) == 1:
        return "\n".join(search.lines(values[0], holds_positions=True))
    return "\n".join(search.list_lines(values, holds_positions=True))


class _Search:
    def __init__(self, is_log: bool) -> None:
        self._is_log, self._has_found, self._values_seen = is_log, False, 0

    def lines(self, value: Any, holds_positions: bool = False) -> list[str]:
        """Return the lines of a value. If it is a list that `holds_positions`, each item is one."""
        self._values_seen += 1
        if not self._has_found and self._values_seen > _MAX_VALUES_BEFORE:
            raise FormatError(f"its JSON has no board in the first {_MAX_VALUES_BEFORE:,} values")
        lines = []
        if isinstance(value, str):
            line = value.strip().replace("\n", " / ")
            lines = [line] if self._is_log or tables.holds_a_board(line) else []
        elif isinstance(value, dict):
            lines = list(self._object_lines(value))
        elif _is_board(value):
            lines = [json.dumps(value)]
        elif isinstance(value, list) and not _is_numbers(value):
            lines = self.list_lines(value, holds_positions)
        self._has_found |= bool(lines)
        return lines

    def list_lines(self, items: Iterable[Any], holds_positions: bool) -> list[str]:
        """Return the lines of a list. Among positions, only a move's name may be no board."""
        lines, stray = [], ""
        for number, item in enumerate(items, 1):
            item_lines = self.lines(item)
            lines += item_lines
            if holds_positions and not (self._is_log or item_lines or stray or _is_move(item)):
                stray = f"item {number:,} of its list is no board: {short_repr(item)}"
            if stray and lines:
                raise FormatError(stray)
        return lines

    def _object_lines(self, value: dict[str, Any]) -> Iterator[str]:
        """Yield the lines of an object. Only in a log do its later boards follow its first."""
        if isinstance(value.get("grid"), dict) and "cells" in value["grid"]:  # the web game's
            yield json.dumps({"grid": value["grid"]})
            return
        keys = sorted(value, key=order_of_play)
        named = [value[key] for key in keys if names_a_board(key) and isinstance(value[key], list)]
        if any(_is_board(items) or any(map(_is_board, items[:1])) for items in named):
            # Then a list under another name is something like a mask, or the scores.
            keys = [
                k for k in keys if names_a_board(k) or order_of_play(k) or not _is_board(value[k])
            ]
        for _, group in groupby(keys, order_of_play):
            lines = [line for key in group for line in self.lines(value[key], names_a_board(key))]
            yield from lines
            if lines and not self._is_log:
                return


def _is_move(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in MOVES_BY_NAME


def _is_numbers(items: list[Any]) -> bool:
    return all(isinstance(item, int | float) for item in items[:_MIN_FLAT_CELLS])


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
