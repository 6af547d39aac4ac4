"""Expectimax in plain Python, for boards that the bitboard cannot hold.

Values are in no unit: they rank the moves of one position and mean nothing more.
"""

from collections.abc import Generator, Iterator
from functools import lru_cache
from itertools import pairwise

from bitboard2048 import grid
from bitboard2048.grid import Cells
from bitboard2048.moves import MOVES

_DEAD = -1e12
_MAX_CACHED_CELLS = 2_000_000
_DEFAULT_WORK = 60_000  # cells visited for one move: a few hundredths of a second

Searching = Generator[None, None, float]  # pauses now and then, and returns a value


@lru_cache(maxsize=1 << 16)
def _line_value(line: Cells) -> float:
    """Rewards room and equal neighbours, and punishes large tiles that are out of order."""
    tiles = [tile for tile in line if tile]
    pairs = sum(a == b for a, b in pairwise(tiles))
    steps = [a**3 - b**3 for a, b in pairwise(line)]
    against_the_grain = (sum(map(abs, steps)) - abs(sum(steps))) / 2
    clutter = sum(tile**3 for tile in tiles) / 4
    return 4 * (len(line) - len(tiles)) + 6 * pairs - against_the_grain - clutter


def estimate(cells: Cells, cols: int) -> float:
    """How promising an afterstate is."""
    rows = sum(_line_value(cells[start : start + cols]) for start in range(0, len(cells), cols))
    return rows + sum(_line_value(cells[col::cols]) for col in range(cols))


def default_depth(cells: Cells) -> int:
    """The deepest search, up to 4, that answers promptly."""
    branches, depth = 6 * (cells.count(0) + 1), 1
    while depth < 4 and 4 * len(cells) * branches**depth <= _DEFAULT_WORK:
        depth += 1
    return depth


def search(
    cells: Cells, cols: int, depth: int, cutoff: float, big_spawn: float
) -> Iterator[list[float] | None]:
    """Yield None after each slice of work, and at last the legal moves' values, in order."""
    known: dict[tuple[Cells, int], float] = {}
    odds = [(exponent, p) for exponent, p in ((1, 1 - big_spawn), (2, big_spawn)) if p]

    def move_values(
        board: Cells, left: int, likelihood: float
    ) -> Generator[None, None, list[float]]:
        values = []
        for move in MOVES:
            after, _ = grid.slide(board, cols, move)
            if after == board:
                continue
            if left == 1 or likelihood < cutoff:
                values.append(estimate(after, cols))
            else:
                values.append((yield from afterstate_value(after, left - 1, likelihood)))
        return values

    def afterstate_value(after: Cells, left: int, likelihood: float) -> Searching:
        total = known.get((after, left))
        if total is None:
            total, empty = 0.0, [cell for cell, tile in enumerate(after) if not tile]
            for cell in empty:
                yield
                for exponent, p in odds:
                    chance, board = p / len(empty), grid.place(after, cell, exponent)
                    replies = yield from move_values(board, left, likelihood * chance)
                    total += chance * max(replies, default=_DEAD)
            if len(known) * len(cells) < _MAX_CACHED_CELLS:
                known[after, left] = total
        return total

    yield (yield from move_values(cells, depth, 1.0))
