"""Numbers the boards of each layer from 0, so that no board need be stored or searched for.

Boards are ordered by placement, and then by their rows from the top. Rows are ordered by their sum,
and then by their bits. A board's rank is how many come before it. Those that first differ from it
in a given row are counted by one lookup in `steps`:

    rank = the sum over the first three rows of (start + index * ways), + the last row's index

    start   the boards with a smaller sum in this row
    index   the row's place among the rows with its sum and its locked cells
    ways    the ways to fill the rows below with the rest of the sum

All sums here are halved, as layers are.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.formation import nibbles_of

LOCKED = 15
MAX_LAYER_SIZE = 2**32 - 1

_ROW = np.dtype(
    [
        ("offset", np.uint32),  # its sum, times the number of different sums
        ("sum_number", np.uint16),  # which of those its sum is
        ("index", np.uint16),  # among the rows with its sum and its locked cells
    ],
    align=True,
)
_STEP = np.dtype([("start", np.uint32), ("ways", np.uint32)], align=True)


class Ranking(NamedTuple):
    """The tables for `rank` and `list_boards`."""

    locked: Array  # [placement]: all four bits of its locked cells
    goal_cells: Array  # [placement]: the lowest bit of each cell where the goal tile counts
    rows: Array  # [any row]
    row_sums: Array  # [any row]: its sum
    steps: Array  # [row 0 to 2, placement * span + offsets from that row down + its sum_number]
    span: Word  # the steps of one placement
    ways: Array  # [placement, row, sum]: how many there are to fill the board from that row down
    patterns: Array  # [placement, row]: its locked cells, a bit each
    sorted_rows: Array  # every row, by its locked cells and then in order
    row_starts: Array  # [locked cells, sum]: where those rows start in `sorted_rows`

    @property
    def layer_sizes(self) -> Array:
        sizes: Array = self.ways[:, 0].sum(axis=0)
        return sizes


def new_ranking(endgame: Endgame) -> Ranking:
    """Return the tables that rank an endgame's boards."""
    layers, placements = endgame.layers, endgame.formation._placements

    # Sort all 65,536 rows by their locked cells, and then by their sum.
    tiles = np.arange(65536) >> np.arange(0, 16, 4)[:, None] & 15
    row_sums = ((1 << tiles >> 1) * (tiles != LOCKED)).sum(axis=0)
    locks = ((tiles == LOCKED) << np.arange(4)[:, None]).sum(axis=0)
    groups = locks * (layers + 1) + row_sums.clip(max=layers)
    sorted_rows = np.argsort(groups, kind="stable")
    row_starts = np.searchsorted(groups[sorted_rows], np.arange(16 * (layers + 1))).reshape(16, -1)
    sums = np.flatnonzero(np.bincount(row_sums)[:layers])  # those that a row can have

    rows = np.zeros(65536, _ROW)
    rows["offset"], rows["sum_number"] = row_sums * len(sums), np.searchsorted(sums, row_sums)
    rows["index"][sorted_rows] = np.arange(65536) - row_starts.ravel()[groups[sorted_rows]]

    # Count the boards from the bottom row up.
    locked = np.array([placement.locked for placement in placements])
    patterns = locked[:, None] >> np.arange(0, 16, 4) & 15
    counts = np.diff(row_starts)  # [locked cells, sum]: how many rows
    remainders = np.arange(layers)[:, None] - sums  # [sum from this row down, sum_number]
    ways = np.zeros((len(placements), 4, layers), np.int64)
    steps = np.zeros((3, len(placements), layers, len(sums)), _STEP)
    ways[:, 3] = counts[patterns[:, 3]]
    for number, pattern in enumerate(patterns):
        for row in (2, 1, 0):
            below = np.where(remainders >= 0, ways[number, row + 1][remainders.clip(0)], 0)
            boards, step = below * counts[pattern[row], sums], steps[row, number]
            step["start"], step["ways"] = boards.cumsum(axis=1) - boards, below
            ways[number, row] = boards.sum(axis=1)
        # A placement's boards come after those of the earlier placements.
        steps[0, number]["start"] += ways[:number, 0].sum(axis=0).astype(np.uint32)[:, None]
    return Ranking(
        locked=np.array([LOCKED * nibbles_of(p.locked) for p in placements], np.uint64),
        goal_cells=np.array([nibbles_of(p.goal_cells) for p in placements], np.uint64),
        rows=rows,
        row_sums=row_sums.astype(np.uint16),
        steps=steps.reshape(3, -1),
        span=np.uint64(layers * len(sums)),
        ways=ways,
        patterns=patterns,
        sorted_rows=np.pad(sorted_rows, (0, 7)).astype(np.uint64),  # it is read in vectors of 8
        row_starts=row_starts,
    )


@helper
def layer_of(ranking: Ranking, board: Word) -> Word:
    """Return half the sum of a board's free tiles."""
    total = 0
    for row in range(4):
        total += ranking.row_sums[board >> 16 * row & uint64(0xFFFF)]
    return total


@helper
def rank(ranking: Ranking, placement: Word, board: Word) -> Word:
    """Return a board's place in its layer, which must be one of the table's."""
    last = ranking.rows[board >> 48]
    total, below = uint64(last["index"]), uint64(placement) * ranking.span + last["offset"]
    for number in range(2, -1, -1):
        row = ranking.rows[board >> 16 * number & uint64(0xFFFF)]
        below += row["offset"]
        step = ranking.steps[number, below + row["sum_number"]]
        total += step["start"] + uint64(row["index"]) * step["ways"]
    return total


@helper
def _rows_within(ranking: Ranking, placement: int, row: int, max_sum: int) -> slice:
    """Return the slice of `sorted_rows` that may be a placement's `row`, up to a sum."""
    row_starts = ranking.row_starts[ranking.patterns[placement, row]]
    return slice(row_starts[0], row_starts[max_sum + 1])


@kernel
def list_boards(ranking: Ranking, layer: int, first: int, count: int, out: Array) -> None:
    """Write `count` boards of a layer to `out`, from the rank `first`, and up to 7 more after."""
    rows = ranking.sorted_rows
    at = -first  # where the next board goes; those before 0 are skipped, many at a time
    for placement in range(len(ranking.locked)):
        ways = ranking.ways[placement]
        bottom_starts = ranking.row_starts[ranking.patterns[placement, 3]]
        for top in rows[_rows_within(ranking, placement, 0, layer)]:
            left_for_3 = layer - int64(ranking.row_sums[top])
            if at + ways[1, left_for_3] <= 0:
                at += ways[1, left_for_3]
                continue
            for second in rows[_rows_within(ranking, placement, 1, left_for_3)]:
                left_for_2 = left_for_3 - int64(ranking.row_sums[second])
                if at + ways[2, left_for_2] <= 0:
                    at += ways[2, left_for_2]
                    continue
                for third in rows[_rows_within(ranking, placement, 2, left_for_2)]:
                    left_for_1 = left_for_2 - int64(ranking.row_sums[third])
                    above = top | second << 16 | third << 32
                    for step in range(max(-at, 0), min(ways[3, left_for_1], count - at), 8):
                        bottoms = vectors.load(rows, bottom_starts[left_for_1] + step, 8)
                        vectors.store(out, at + step, bottoms << 48 | above)
                    at += ways[3, left_for_1]
                    if at >= count:
                        return
