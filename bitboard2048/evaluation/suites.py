"""The positions that `grade` asks about, each with the exact value of every move."""

import json
import math
from collections.abc import Iterable
from importlib import resources
from typing import Any, NamedTuple

from bitboard2048._util.checks import short_repr
from bitboard2048._util.files import StrPath, decode, read_limited, unfenced
from bitboard2048.agents.advice import ask_advice, with_implied_endgame
from bitboard2048.agents.calling import Agent
from bitboard2048.agents.names import perfect_player
from bitboard2048.core.board import Board, from_cells, locked_cells, one_line, read_board
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import PACKED_SHAPE, Rules
from bitboard2048.core.tiles import LOCKED_EXPONENT
from bitboard2048.errors import Bitboard2048Error, FormatError, InvalidValueError
from bitboard2048.evaluation.result import SOLVABLE_CELLS
from bitboard2048.formats.positions import parse_positions

MAX_BYTES = 32_000_000


class Question(NamedTuple):
    """A position to ask about."""

    board: Board  # with no locked tile
    values: dict[Move, float]  # of each legal move
    unit: str | None


def shipped_suite() -> list[Question]:
    """Return the 300 positions that come with the package."""
    return _from_json((resources.files(__package__) / "suite.json").read_text("utf-8"))


def read_suite(path: StrPath) -> list[Question]:
    """Return the positions in what `analyze --each --json` printed, or in a file for `solved`."""
    text = unfenced(decode(read_limited(path, MAX_BYTES)))
    try:
        return _from_json(text) if '"values"' in text else solved(parse_positions(text))
    except FormatError as error:
        raise FormatError(f"cannot use {path}: {error}") from None


def solved(boards: Iterable[Board]) -> list[Question]:
    """Solve boards of a small grid, or with locked tiles, and return those that are alive."""
    questions, agents = [], dict[str, Agent]()
    for board in filter(Board.legal_moves, boards):
        if board.rows * board.cols > SOLVABLE_CELLS and not locked_cells(board):
            raise InvalidValueError(
                f"{one_line(board)} has no exact values: write x for its locked tiles, or grade "
                "by what `analyze --each FILE --formation NAME --json` prints"
            )
        spec = with_implied_endgame(perfect_player(), board)
        if str(spec) not in agents:
            agents[str(spec)] = spec.build()
        verdict = ask_advice(agents[str(spec)], board, Rules(board.rows, board.cols, board.base), 0)
        questions.append(_question(board, verdict.values, getattr(verdict.analysis, "unit", None)))
    return questions


def _from_json(text: str) -> list[Question]:
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"it is not JSON ({error!s:.200})") from None
    positions = stored.get("positions", [stored]) if isinstance(stored, dict) else stored
    if not isinstance(positions, list):
        raise FormatError("it is not what `analyze --each --json` prints")
    questions = [_from_analysis(number, entry) for number, entry in enumerate(positions, 1)]
    return [question for question in questions if question.values]


def _from_analysis(number: int, stored: Any) -> Question:
    if not (
        isinstance(stored, dict) and isinstance(stored.get("values"), dict) and "board" in stored
    ):
        raise FormatError(f"position {number} is not a board with values: {short_repr(stored)}")
    try:
        rows = stored["board"]
        text = rows if isinstance(rows, str) else " / ".join(" ".join(map(str, r)) for r in rows)
        board, _ = read_board(text, locks=True)
        by_move = {move: stored["values"].get(MOVE_NAMES[move]) for move in board.legal_moves()}
        values = {move: float(value) for move, value in by_move.items() if value is not None}
    except (Bitboard2048Error, TypeError, ValueError, OverflowError) as error:
        raise FormatError(f"position {number} is not a board with values: {error!s:.200}") from None
    unit = stored.get("unit")
    if not all(math.isfinite(value) and abs(value) < 1e100 for value in values.values()):
        raise FormatError(f"position {number} has a value that is not a usable number")
    if unit != "chance" and len(values) < len(by_move):
        raise FormatError(f"position {number} lacks the value of a legal move: {short_repr(text)}")
    return _question(board, values, None if unit is None else str(unit))


def _question(board: Board, values: dict[Move, float], unit: str | None) -> Question:
    """A legal move with no value would shift a locked tile, which loses the endgame."""
    return Question(_unlocked(board), dict.fromkeys(board.legal_moves(), 0.0) | values, unit)


def _unlocked(board: Board) -> Board:
    """Return a board with large, different tiles for its locked ones, largest in the corner."""
    cells = list(board.exponents)
    if not (locked := [cell for cell, tile in enumerate(cells) if tile >= LOCKED_EXPONENT]):
        return board
    # `cell ^ corner` is a cell's number once the board is flipped to put that corner first.
    corner = min((0, 3, 12, 15), key=lambda corner: sum(cell ^ corner for cell in locked))
    largest = max(14, len(locked) + max(tile for tile in [0, *cells] if tile < LOCKED_EXPONENT))
    for rank, cell in enumerate(sorted(locked, key=lambda cell: cell ^ corner)):
        cells[cell] = largest - rank
    return from_cells(tuple(cells), PACKED_SHAPE)
