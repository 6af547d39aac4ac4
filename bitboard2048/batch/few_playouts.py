"""Random games in plain NumPy. A few thousand are over before Numba could have been imported."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitboard2048 import rng, tables
from bitboard2048.core.nibbles import SWAP_BLOCKS, SWAP_IN_BLOCKS

MOST_GAMES = 5_000

_Words = Any  # a uint64 array with an entry for each game, which `rng`'s functions take as well
_CELLS = np.arange(0, 64, 4, dtype=np.uint64)[:, None]
_ROWS, _COLUMNS = _CELLS[::4], _CELLS[:4]
_SAFE_MOVES = 2**15 // 4  # so few cannot make a 32768, past which the tables are not exact


def _draws(seeds: _Words, index: Any) -> _Words:
    return rng.draw_unchecked(seeds, np.array(index, np.uint64, ndmin=1))  # type: ignore[arg-type]


def _choose(allowed: NDArray[np.bool_], drawn: _Words) -> _Words:
    """In each column, the row of the true entry that its draw selects."""
    counts = allowed.cumsum(0, np.uint8)
    return (counts <= rng.pick(drawn, counts[-1])).sum(0, np.uint64)


def _spawn(bits: _Words, drawn: _Words, big_spawn: float) -> _Words:
    exponent = np.uint64(1) + (drawn & 0xFFFFFFFF < rng.big_threshold(big_spawn))
    return bits | exponent << 4 * _choose(bits >> _CELLS & 15 == 0, drawn)


def _moves(bits: _Words) -> tuple[_Words, _Words]:
    """The afterstates by direction, and the gains along rows and along columns."""
    turned = bits
    for mask, distance in ((SWAP_IN_BLOCKS, 12), (SWAP_BLOCKS, 24)):
        difference = (turned ^ turned >> distance) & mask
        turned = turned ^ difference ^ difference << distance
    lines = (np.array([bits, turned])[:, None] >> _ROWS & 0xFFFF).astype(np.intp)
    across = [np.asarray(table)[lines[0]] << _ROWS for table in (tables.LEFT, tables.RIGHT)]
    down = [np.asarray(table)[lines[1]] << _COLUMNS for table in (tables.UP, tables.DOWN)]
    return np.sum(across + down, 1), np.asarray(tables.GAIN)[lines].sum(1, np.int64)


def play_few(count: int, seed: int, start: str, big_spawn: float) -> tuple[Any, ...] | None:
    """The scores, moves and final boards of a run's first games; None if one lasts too long."""
    scores, moves, finals = (np.zeros(count, kind) for kind in ("i8", "i4", "u8"))
    games, bits = np.arange(count), finals.copy()
    seeds = _draws(rng.draw(seed ^ rng.GAME_SALT, 0), games)
    choices = _draws(seeds ^ rng.AGENT_SALT, 0)
    for index in range(rng.START_DRAWS):
        bits = _spawn(bits, _draws(seeds, index), big_spawn if start == "random" else 0)
    for played in range(_SAFE_MOVES):
        moves[games], finals[games] = played, bits
        after, gains = _moves(bits)
        live = np.flatnonzero((after != bits).any(0))
        if not len(live):
            return scores, moves, finals
        games = games[live]
        move = _choose(after[:, live] != bits[live], _draws(choices[games], played))
        scores[games] += gains[move >> 1, live]
        bits = _spawn(after[move, live], _draws(seeds[games], played + rng.START_DRAWS), big_spawn)
    return None
