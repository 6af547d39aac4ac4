"""Positions whose exact values are known."""

import json
import math
from collections.abc import Iterable
from importlib import resources
from typing import Any, NamedTuple

from bitboard2048._util.checks import shown
from bitboard2048._util.files import StrPath, decode, read_limited
from bitboard2048._util.pasting import unfenced
from bitboard2048.agents.advice import in_endgame, judge
from bitboard2048.agents.calling import Agent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.board import Board, from_cells, locked_cells, one_line, read_board
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import PACKED_SHAPE, Rules
from bitboard2048.core.tiles import LOCKED_EXPONENT
from bitboard2048.errors import Bitboard2048Error, FormatError, InvalidValueError
from bitboard2048.formats.position_lines import read_each

MAX_BYTES = 32_000_000

_SOLVABLE_CELLS = 12


class Question(NamedTuple):
    board: Board  # of real tiles
    values: dict[Move, float]  # of each legal move
    unit: str | None


def shipped_suite() -> list[Question]:
    return _from_json((resources.files(__package__) / "suite.json").read_text("utf-8"))


def read_suite(path: StrPath) -> list[Question]:
    """What `analyze --each --json` printed, or positions that `solved` takes, one a line."""
    text = unfenced(decode(read_limited(path, MAX_BYTES)))
    try:
        return _from_json(text) if '"values"' in text else solved(read_each(text, 2, None, False))
    except FormatError as error:
        raise FormatError(f"cannot use {path}: {error}") from None


def solved(boards: Iterable[Board]) -> list[Question]:
    """Boards of a small grid, or with locked tiles."""
    questions, players = [], dict[str, Agent]()
    for board in filter(Board.legal_moves, boards):
        if board.rows * board.cols > _SOLVABLE_CELLS and not locked_cells(board):
            raise InvalidValueError(
                f"{one_line(board)} has no exact values: write x for its locked tiles, or grade "
                "by what `analyze --each FILE --formation NAME --json` prints"
            )
        spec = in_endgame(AgentSpec("exact", {}), board)
        player = players.get(str(spec)) or players.setdefault(str(spec), spec.build())
        found = judge(player, board, Rules(board.rows, board.cols, board.base), 0)
        questions.append(_question(board, found.values, getattr(found.analysis, "unit", None)))
    return questions


def _from_json(text: str) -> list[Question]:
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"it is not JSON ({error!s:.200})") from None
    positions = stored.get("positions", [stored])
    if not isinstance(positions, list):
        raise FormatError("it is not what `analyze --each --json` prints")
    questions = [_from_analysis(at, each) for at, each in enumerate(positions, 1)]
    return [question for question in questions if question.values]


def _from_analysis(number: int, stored: Any) -> Question:
    try:
        rows = stored["board"]
        text = rows if isinstance(rows, str) else " / ".join(" ".join(map(str, r)) for r in rows)
        board, _ = read_board(text, locks=True)
        given = {move: stored["values"].get(MOVE_NAMES[move]) for move in board.legal_moves()}
        values = {move: float(value) for move, value in given.items() if value is not None}
        unit = stored.get("unit")
    except (Bitboard2048Error, KeyError, TypeError, ValueError, AttributeError, OverflowError) as e:
        fault = f"it has no {e}" if isinstance(e, KeyError) else e
        raise FormatError(f"position {number} is not a board with values: {fault!s:.200}") from None
    if not all(math.isfinite(value) and abs(value) < 1e100 for value in values.values()):
        raise FormatError(f"position {number} has a value that is not a usable number")
    if unit != "chance" and len(values) < len(given):
        raise FormatError(f"position {number} lacks the value of a legal move: {shown(text)}")
    return _question(board, values, None if unit is None else str(unit))


def _question(board: Board, values: dict[Move, float], unit: str | None) -> Question:
    """A move that would shift a locked tile loses the endgame."""
    return Question(_real(board), dict.fromkeys(board.legal_moves(), 0.0) | values, unit)


def _real(board: Board) -> Board:
    """With tiles in place of the locked ones: the largest in their corner, and none that merge."""
    cells = list(board.exponents)
    if not (locked := [cell for cell, tile in enumerate(cells) if tile >= LOCKED_EXPONENT]):
        return board
    corner = min((0, 3, 12, 15), key=lambda corner: sum(cell ^ corner for cell in locked))
    largest = max(14, len(locked) + max(tile for tile in [0, *cells] if tile < LOCKED_EXPONENT))
    for rank, cell in enumerate(sorted(locked, key=lambda cell: cell ^ corner)):
        cells[cell] = largest - rank
    return from_cells(tuple(cells), PACKED_SHAPE)
