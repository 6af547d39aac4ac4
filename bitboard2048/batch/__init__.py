"""The functions of `bitboard2048.bitboard` on NumPy `uint64` arrays, and random playouts.

>>> import numpy as np
>>> from bitboard2048 import batch
>>> boards = batch.pack(np.array([[[2, 2, 0, 0]] * 4]))
>>> batch.unpack(batch.move(boards, 1))[0, 0].tolist()
[0, 0, 0, 4]
"""

from importlib import import_module
from typing import TYPE_CHECKING

from bitboard2048.batch.playouts import Playouts, random_playouts

if TYPE_CHECKING:
    from bitboard2048.batch.functions import (
        afterstates,
        canonical,
        count_empty,
        empty_mask,
        gain,
        gains,
        game_seed,
        legal_mask,
        max_exponent,
        move,
        new_games,
        overflows,
        spawn,
        symmetries,
        symmetry_moves,
        transpose,
    )
    from bitboard2048.batch.packing import one_hot, pack, unpack

__all__ = [
    "Playouts",
    "afterstates",
    "canonical",
    "count_empty",
    "empty_mask",
    "gain",
    "gains",
    "game_seed",
    "legal_mask",
    "max_exponent",
    "move",
    "new_games",
    "one_hot",
    "overflows",
    "pack",
    "random_playouts",
    "spawn",
    "symmetries",
    "symmetry_moves",
    "transpose",
    "unpack",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """These need Numba, which takes longer to import than a few playouts take to play."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "packing" if name in ("one_hot", "pack", "unpack") else "functions"
        globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
