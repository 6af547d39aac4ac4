"""Expectimax in plain Python, for boards that the bitboard cannot hold.

Values are in no unit: they rank the moves of one position and mean nothing more.
"""

from collections.abc import Generator, Iterator
from functools import lru_cache
from itertools import pairwise

from bitboard2048.core import list_engine
from bitboard2048.core.list_engine import Cells
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.rng import spawn_odds
from bitboard2048.search.searcher import Progress

_DEAD = -1e12
_MAX_CACHED_CELLS = 2_000_000
_DEFAULT_WORK = 60_000  # cells visited for one move: a few hundredths of a second

Searching = Generator[Progress, None, float]  # pauses now and then, and returns a value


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
) -> Iterator[Progress]:
    """Report after each slice of work; the last report has the values."""
    nodes = 0
    known: dict[tuple[Cells, int], float] = {}
    odds = spawn_odds(big_spawn)

    def move_values(
        board: Cells, left: int, likelihood: float
    ) -> Generator[Progress, None, dict[Move, float]]:
        nonlocal nodes
        values = {}
        for move in MOVES:
            after, _ = list_engine.slide(board, cols, move)
            if after == board:
                continue
            nodes += 1
            if left == 1 or likelihood < cutoff:
                values[move] = estimate(after, cols)
            else:
                values[move] = yield from afterstate_value(after, left - 1, likelihood)
        return values

    def afterstate_value(after: Cells, left: int, likelihood: float) -> Searching:
        total = known.get((after, left))
        if total is None:
            total, empty = 0.0, [cell for cell, tile in enumerate(after) if not tile]
            for cell in empty:
                yield Progress(None, depth, nodes)
                for exponent, p in odds:
                    chance, board = p / len(empty), list_engine.place(after, cell, exponent)
                    replies = yield from move_values(board, left, likelihood * chance)
                    total += chance * max(replies.values(), default=_DEAD)
            if len(known) * len(cells) < _MAX_CACHED_CELLS:
                known[after, left] = total
        return total

    values = yield from move_values(cells, depth, 1.0)
    yield Progress(values, depth, nodes)
