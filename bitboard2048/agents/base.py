"""What the built-in agents share, and how any agent is called safely."""

import math
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bitboard2048 import rng
from bitboard2048.board import Board, one_line
from bitboard2048.checks import as_instance, as_uint64, shown
from bitboard2048.errors import AgentError, Bitboard2048Error, InvalidValueError
from bitboard2048.moves import MOVE_NAMES, MOVES, Move, as_move
from bitboard2048.rules import Rules

Agent = Callable[[Board], int]


class BuiltInAgent:
    """Plays the legal move with the highest value; of equals, the first in `Move` order."""

    _seed = 0
    _big_spawn = 0.1

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`, and any randomness from `seed`."""
        self._big_spawn = as_instance(rules, "rules", Rules).big_spawn
        self._seed = as_uint64(seed, "seed")

    def values(self, board: Board) -> dict[Move, float]:
        """A value for each legal move; higher is better. Empty on a dead board."""
        moves = as_instance(board, "board", Board).legal_moves()
        return self._values(board, moves) if moves else {}

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        raise NotImplementedError

    def __call__(self, board: Board) -> Move:
        values = self.values(board)
        if not values:
            raise dead_board(board)
        return max(values, key=values.__getitem__)


def is_built_in(agent: object) -> bool:
    """Whether the agent is one of the package's own, and not a user's subclass of one."""
    return isinstance(agent, BuiltInAgent) and type(agent).__module__.startswith("bitboard2048.")


def dead_board(board: Board) -> InvalidValueError:
    return InvalidValueError(f"no move is legal on {one_line(board)}: check legal_moves() first")


def describe_exception(error: BaseException) -> str:
    """An exception from a user's code in one line, with where it was raised."""
    package = str(Path(__file__).parents[1] / "_")[:-1]
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((package, "<frozen"))]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


def _call(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        raise AgentError(f"the agent raised {describe_exception(error)}") from error


def begin_game(agent: Agent, rules: Rules, game_seed: int) -> None:
    """Tell an agent that a game begins, if it wants to know."""
    if hasattr(agent, "start_game"):
        _call(agent.start_game, rules, rng.agent_seed(game_seed))


def ask_move(agent: Agent, board: Board, legal: tuple[Move, ...]) -> Move:
    """The agent's move, which is one of `legal`, or an `AgentError`."""
    answer = _call(agent, board)
    try:
        move = as_move(answer)
    except Bitboard2048Error:
        raise AgentError(f"the agent returned {shown(answer)}, not a Move or 0 to 3") from None
    if move not in legal:
        raise AgentError(f"the agent returned {MOVE_NAMES[move]}, which is blocked")
    return move


def ask_values(agent: Agent, board: Board) -> dict[Move, float]:
    """The finite values that an agent gives to legal moves; none if it has no `values`."""
    if not hasattr(agent, "values"):
        return {}
    answer = _call(agent.values, board)
    try:
        pairs = answer.items() if isinstance(answer, Mapping) else zip(MOVES, answer, strict=True)
        values = {as_move(move): float(value) for move, value in pairs if value is not None}
    except (TypeError, ValueError, OverflowError):
        raise AgentError(
            f"the agent's values() returned {shown(answer)}, "
            "not four numbers or a mapping from Move to number"
        ) from None
    legal = board.legal_moves()
    return {move: value for move, value in values.items() if move in legal and math.isfinite(value)}
