"""The functions of `bitboard2048.bitboard` on `uint64`, for use inside `@numba.njit` code.

Boards and masks of cells come back as uint64; counts, gains and `legal_mask` as int64. Each
function is merged into its caller, and the table lookups that they share are made once.
"""

from bitboard2048.jit.engine import (
    afterstates,
    canonical,
    count_empty,
    empty_mask,
    gain,
    gains,
    legal_mask,
    max_exponent,
    move,
    overflows,
    spawn,
    transpose,
)
from bitboard2048.jit.stream import draw, game_seed

__all__ = [
    "afterstates",
    "canonical",
    "count_empty",
    "draw",
    "empty_mask",
    "gain",
    "gains",
    "game_seed",
    "legal_mask",
    "max_exponent",
    "move",
    "overflows",
    "spawn",
    "transpose",
]
