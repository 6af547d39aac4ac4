"""Playing a game again from its path."""

from collections.abc import Iterator

import numpy as np
from numba import int64

from bitboard2048.core.board import Board
from bitboard2048.core.game import Game
from bitboard2048.evaluation.jobs import Run
from bitboard2048.jit import any_size, stream
from bitboard2048.jit.compiler import Array, Word, kernel
from bitboard2048.rng import START_DRAWS

_CELLS_AT_ONCE = 1 << 22


def game_of(run: Run, index: int, steps: Array) -> Game:
    *_, game = _each_move(run, index, steps)
    return game


def boards_of(run: Run, index: int, steps: Array) -> list[Board]:
    """The board before each move."""
    return [game.board for game in _each_move(run, index, steps)][:-1]


def _each_move(run: Run, index: int, steps: Array) -> Iterator[Game]:
    yield (game := run.game(index))
    for move, *tile in steps[["move", "cell", "exponent"] if run.spawner else ["move"]].tolist():
        game.play(
            move, (*divmod(tile[0], run.rules.cols), run.rules.base ** tile[1]) if tile else None
        )
        yield game


def replayed(run: Run, index: int, steps: Array) -> Iterator[tuple[Array, Array]]:
    """In stretches: the exponents before each move and after the last, and each move's gain."""
    game, rules = run.game(index), run.rules
    cells, seed = np.array(game.board.exponents, np.uint8), np.uint64(game.seed)
    threshold, points = stream.thresholds(rules).later, any_size.points_table(rules.base)
    for done in range(0, len(steps), _CELLS_AT_ONCE // len(cells)):
        some = steps[done : done + _CELLS_AT_ONCE // len(cells)]
        plays = np.zeros((len(some), 3), np.int64)
        for column, name in enumerate(("move", "cell", "exponent")[: 3 if run.spawner else 1]):
            plays[:, column] = some[name]
        boards, gains = np.empty((len(some) + 1, len(cells)), np.uint8), np.empty(len(some))
        _replay(cells, rules.cols, seed, done, threshold, points, plays, boards, gains)
        yield boards, gains


@kernel
def _replay(
    cells: Array,
    cols: int,
    seed: Word,
    done: int,
    threshold: Word,
    points: Array,
    plays: Array,
    boards: Array,
    gains: Array,
) -> None:
    any_size.copy(boards[0], cells)
    for at in range(len(plays)):
        gains[at] = any_size.slide(cells, cols, int64(plays[at, 0]), points)
        if plays[at, 2]:
            cells[plays[at, 1]] = plays[at, 2]
        else:
            any_size.add_tile(cells, stream.draw(seed, done + at + START_DRAWS), threshold)
        any_size.copy(boards[at + 1], cells)
