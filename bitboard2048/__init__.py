"""A fast, exact 2048 engine.

>>> game = Game(seed=7)
>>> game.play(Move.LEFT)
True
>>> game.moves
1

Importing this package loads nothing outside the standard library. The compiled parts are opt-in
modules: `jit`, `batch`, `agents`, `evaluation`, `training` and `env`.
"""

import sys

from bitboard2048._util.moved import OldNames
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game, Spawn, Turn
from bitboard2048.core.moves import Move, Symmetry
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.rng import game_seed

sys.meta_path.insert(0, OldNames())

__version__ = "1.0.0"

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
