"""What the built-in agents share."""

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
from bitboard2048.errors import (
    InvalidValueError,
    OutsideEndgameError,
)


class BuiltInAgent:
    """Plays the legal move with the highest value; of equals, the first in `Move` order."""

    # Whether its values are those of perfect play, and not estimates.
    _is_exact: ClassVar[bool] = False

    _seed = 0
    _big_spawn = rng.BIG_SPAWN
    _made_with = ""

    @classmethod
    def _takes_goal(cls, rules: Rules) -> bool:
        """Return whether it can be given a tile of these rules as its option `goal`."""
        return "goal" in inspect.signature(cls).parameters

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


def dead_board(board: Board) -> InvalidValueError:
    if board.legal_moves():  # only an endgame's player leaves those out
        return OutsideEndgameError(f"every move on {one_line(board)} would shift a locked tile")
    return InvalidValueError(f"no move is legal on {one_line(board)}: check legal_moves() first")
