"""A fast, exact 2048 engine.

>>> from bitboard2048 import Game, Move
>>> game = Game(seed=7)
>>> game.play(Move.LEFT)
True
>>> game.moves
1

Importing this package loads nothing outside the standard library. The compiled parts are opt-in
modules: `jit`, `batch`, `agents`, `evaluation`, `training`, `review`, `solver` and `env`.
"""

import sys

from bitboard2048._util.lazy import load_on_use

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from bitboard2048.core.board import Board
    from bitboard2048.core.game import Game, Spawn, Turn
    from bitboard2048.core.moves import Move, Symmetry
    from bitboard2048.core.rules import Rules
    from bitboard2048.errors import Bitboard2048Error
    from bitboard2048.rng import game_seed

__version__ = "1.3.0"

__all__ = [
    "Bitboard2048Error",
    "Board",
    "Game",
    "Move",
    "Rules",
    "Spawn",
    "Symmetry",
    "Turn",
    "game_seed",
]

_NAMES_BY_MODULE = {
    "core.board": ["Board", "_listed", "_packed"],
    "core.game": ["Game", "Spawn", "Turn"],
    "core.moves": ["Move", "Symmetry"],
    "core.rules": ["Rules"],
    "errors": ["Bitboard2048Error"],
    "rng": ["game_seed"],
}

if not TYPE_CHECKING:  # so that the command can get ready for Ctrl-C before the engine loads
    __getattr__, __dir__ = load_on_use(globals(), _NAMES_BY_MODULE)

# Pickles from 1.0 and 1.1 look in these modules for the classes above, `_listed` and `_packed`.
for _module in ("board", "game", "moves", "rules"):
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]
