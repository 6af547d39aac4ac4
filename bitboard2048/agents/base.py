"""The base class of the built-in agents, and the name by which any agent is shown."""

import inspect
from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import partial
from typing import Any, ClassVar

from bitboard2048 import rng
from bitboard2048._util.checks import as_instance, as_uint64
from bitboard2048.agents.abilities import Abilities
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError, OutsideEndgameError


class BuiltInAgent:
    """Plays the legal move with the highest value, or of equals the first in `Move` order.

    A subclass writes `_values`. It tells callers what else it can do in `_abilities`, and what they
    may know before building it in `_is_exact` and `_takes_goal`.
    """

    # Whether its values are those of perfect play, and not estimates.
    _is_exact: ClassVar[bool] = False

    # These two hold until `start_game` is called.
    _seed = 0
    _big_spawn = rng.BIG_SPAWN

    _options_text = ""

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`, and any randomness from `seed`."""
        self._big_spawn = as_instance(rules, "rules", Rules).big_spawn
        self._seed = as_uint64(seed, "seed")

    def values(self, board: Board) -> dict[Move, float]:
        """Return a value for each legal move; higher is better. A dead board has none."""
        moves = as_instance(board, "board", Board).legal_moves()
        return self._values(board, moves) if moves else {}

    def __call__(self, board: Board) -> Move:
        values = self.values(board)
        if not values:
            raise no_move_error(board)
        return max(values, key=values.__getitem__)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._options_text})"

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        """Return the values of a board's legal `moves`, of which there is at least one."""
        raise NotImplementedError

    def _abilities(self) -> Abilities:
        return Abilities(built_in=True, uses_global_random=False)

    @classmethod
    def _takes_goal(cls, rules: Rules) -> bool:
        """Return whether it can be given a tile of these rules as its option `goal`."""
        return "goal" in inspect.signature(cls).parameters

    def _note_options(self, agent_class: type, arguments: Mapping[str, Any]) -> None:
        """Keep for `repr` the arguments, from `__init__`'s `locals()`, that are not defaults."""
        changed = {
            name: arguments[name]
            for name, parameter in inspect.signature(agent_class).parameters.items()
            if repr(arguments[name]) != repr(parameter.default)
        }
        self._options_text = _describe_options(changed)


def no_move_error(board: Board) -> InvalidValueError:
    """Return the error for an agent that is asked to move and has no move to make."""
    if board.legal_moves():  # only the player of an endgame rules out legal moves
        return OutsideEndgameError(f"every move on {one_line(board)} would shift a locked tile")
    return InvalidValueError(f"no move is legal on {one_line(board)}: check legal_moves() first")


def name_of(agent: Any) -> str:
    """Return a function's name, or an instance's class with its options where they are known."""
    if isinstance(agent, partial):
        name = f"{name_of(agent.func)}({_describe_options(agent.keywords)})"
    elif hasattr(type(agent), "_abilities") or is_dataclass(agent):
        name = repr(agent)[:300]
    else:
        name = getattr(agent, "__name__", type(agent).__name__)
    return name.removesuffix("()")


def _describe_options(options: Mapping[str, Any]) -> str:
    """Return options as in a call, with long values shortened and None left out."""
    parts = []
    for name, value in options.items():
        if value is not None:
            shows_address = inspect.getattr_static(value, "__repr__") is object.__repr__
            text = type(value).__name__ if shows_address else " ".join(repr(value).split())
            text = getattr(value, "__name__", None) or text
            if len(text) >= 80:
                text = f"{text[:40]}...{text[-30:]}"
            parts.append(f"{name}={text}")
    return ", ".join(parts)
