"""What the built-in agents share, and how any agent is called safely."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import partial
from typing import Any

import numpy as np

from bitboard2048 import rng
from bitboard2048._util.checks import as_instance, as_uint64, describe_exception, shown
from bitboard2048.agents.abilities import Abilities, abilities
from bitboard2048.batch.arguments import as_directions
from bitboard2048.batch.side_by_side import as_shown
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move, as_move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import (
    AgentError,
    Bitboard2048Error,
    IllegalMoveError,
    InvalidValueError,
    OutsideEndgameError,
)
from bitboard2048.jit.compiler import Array

Agent = Callable[[Board], int]


class BuiltInAgent:
    """Plays the legal move with the highest value; of equals, the first in `Move` order."""

    _seed = 0
    _big_spawn = rng.BIG_SPAWN
    _made_with = ""

    def _note_options(self, kind: type, given: Mapping[str, Any]) -> None:
        """Keep, for its name, those of `__init__`'s `locals()` that are not the defaults."""
        defaults = inspect.signature(kind).parameters.values()
        changed = (each.name for each in defaults if repr(given[each.name]) != repr(each.default))
        self._made_with = options_text({name: given[name] for name in changed})

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._made_with})"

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

    def _abilities(self) -> Abilities:
        return Abilities(built_in=True, uses_global_random=False)

    def __call__(self, board: Board) -> Move:
        values = self.values(board)
        if not values:
            raise dead_board(board)
        return max(values, key=values.__getitem__)


def options_text(options: Mapping[str, Any]) -> str:
    def brief(value: Any) -> str:
        text = getattr(value, "__name__", None) or " ".join(repr(value).split())
        return text if len(text) < 80 else f"{text[:40]}...{text[-30:]}"

    return ", ".join(f"{k}={brief(value)}" for k, value in options.items() if value is not None)


def name_of(agent: Any) -> str:
    """A function's name; or an instance's class, with its options if it tells them."""
    if isinstance(agent, partial):
        return f"{name_of(agent.func)}({options_text(agent.keywords)})".removesuffix("()")
    tells = hasattr(type(agent), "_abilities") or is_dataclass(agent)
    name: str = repr(agent)[:300] if tells else getattr(agent, "__name__", type(agent).__name__)
    return name.removesuffix("()")


def is_batched(agent: object) -> bool:
    return callable(getattr(agent, "play_batch", None))


def dead_board(board: Board) -> InvalidValueError:
    if board.legal_moves():  # only an endgame's player leaves those out
        return OutsideEndgameError(f"every move on {one_line(board)} would shift a locked tile")
    return InvalidValueError(f"no move is legal on {one_line(board)}: check legal_moves() first")


def call_agent(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except (AgentError, KeyboardInterrupt):  # the first is from a search, or about a program
        raise
    except Bitboard2048Error as error:
        if abilities(getattr(function, "__self__", function)).built_in:
            raise  # it is about what the agent was given
        raise AgentError(f"the agent raised {describe_exception(error)}") from error
    except BaseException as error:
        raise AgentError(f"the agent raised {describe_exception(error)}") from error


def begin_game(agent: Agent, rules: Rules, game_seed: int) -> None:
    """Tell an agent that a game begins, if it wants to know."""
    if hasattr(agent, "start_game"):
        call_agent(agent.start_game, rules, rng.agent_seed(game_seed))


def ask_move(agent: Agent, board: Board, legal: tuple[Move, ...], batched: bool = False) -> Move:
    """The agent's move, which is one of `legal`, or an `AgentError`."""
    batched = batched or not callable(agent)
    answer = _batch_of_one(agent, board, legal) if batched else call_agent(agent, board)
    try:
        move = as_move(answer)
    except Bitboard2048Error:
        raise IllegalMoveError(
            f"the agent returned {shown(answer)}, not a Move or 0 to 3"
        ) from None
    if move not in legal:
        raise blocked(move)
    return move


def blocked(move: int) -> IllegalMoveError:
    return IllegalMoveError(f"the agent returned {MOVE_NAMES[move]}, which is blocked")


def ask_batch(agent: Any, boards: Array, legal: Array, forgiving: bool = False) -> Array:
    """A batched agent's moves, as uint8, or an `AgentError`. They may be blocked.

    If `forgiving`, an integer that is no move becomes 4.
    """
    answer = call_agent(agent.play_batch, boards, legal)
    try:
        moves = np.asarray(answer)
    except Exception as error:  # a tensor's own code runs
        raise AgentError(f"play_batch returned no array of moves: {error}") from None
    if forgiving and moves.dtype.kind in "iu" and moves.shape == (len(boards),):
        return np.where((moves < 0) | (moves > 3), 4, moves).astype(np.uint8)
    try:
        return as_directions(np.atleast_1d(moves), len(boards), "the moves of play_batch")
    except Bitboard2048Error as error:
        raise AgentError(str(error)) from None


def _batch_of_one(agent: object, board: Board, legal: tuple[Move, ...]) -> int:
    cells = np.minimum([board.exponents], 255).astype(np.uint8)
    flags = np.array([[move in legal for move in MOVES]])
    return int(ask_batch(agent, as_shown(cells, board.rows, board.cols), flags, True)[0])


def ask_values(agent: Agent, board: Board) -> dict[Move, float]:
    """The finite values that an agent gives to legal moves; none if it has no `values`."""
    if not hasattr(agent, "values"):
        return {}
    answer = call_agent(agent.values, board)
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
