"""Move logs, from which a finished game is played again.

A log has a byte for each move. If a spawner chose the tiles, the game's seed does not give them,
so three more bytes follow each move: the new tile's row, column and exponent.
"""

from collections.abc import Iterator

import numpy as np
from numba import int64

from bitboard2048.core.game import Game
from bitboard2048.jit import any_size, stream
from bitboard2048.jit.compiler import Array, Word, kernel
from bitboard2048.rng import START_DRAWS

_CELLS_AT_ONCE = 1 << 22


def as_steps(log: bytes, has_tiles: bool = False) -> Array:
    """Return a log as an array with a row for each move."""
    return np.frombuffer(log, np.uint8).reshape(-1, 4 if has_tiles else 1)


def play_step(game: Game, step: list[int]) -> None:
    """Play one row of `as_steps` in a game."""
    if len(step) == 1:
        game.play(step[0])
    else:
        move, row, col, exponent = step
        game.play(move, (row, col, game.rules.base**exponent))


def replay_boards(game: Game, steps: Array) -> Iterator[tuple[Array, Array]]:
    """Replay the steps of a new game in compiled code, and yield its boards and gains in chunks.

    A chunk has the exponents before each of its moves and after the last, and each move's points.
    """
    rules, seed = game.rules, np.uint64(game.seed)
    cells = np.array(game.board.exponents, np.uint8)
    threshold, points = stream.thresholds(rules).later, any_size.points_table(rules.base)
    length = _CELLS_AT_ONCE // len(cells)
    for first in range(0, len(steps), length):
        chunk = steps[first : first + length]
        boards, gains = np.empty((len(chunk) + 1, len(cells)), np.uint8), np.empty(len(chunk))
        _replay(cells, rules.cols, seed, first, threshold, points, chunk, boards, gains)
        yield boards, gains


@kernel
def _replay(
    cells: Array,
    cols: int,
    seed: Word,
    first: int,
    threshold: Word,
    points: Array,
    steps: Array,
    boards: Array,
    gains: Array,
) -> None:
    any_size.copy(boards[0], cells)
    for at in range(len(steps)):
        gains[at] = any_size.slide(cells, cols, int64(steps[at, 0]), points)
        if steps.shape[1] > 1:
            cells[int64(steps[at, 1]) * cols + int64(steps[at, 2])] = steps[at, 3]
        else:
            any_size.add_tile(cells, stream.draw(seed, first + at + START_DRAWS), threshold)
        any_size.copy(boards[at + 1], cells)
