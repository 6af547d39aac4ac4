"""Every board's place in its layer, so that no board need be stored or searched for.

Boards are in order of placement, and then of their rows from the top. Rows are in order of their
sum, and then of their bits. So a board's rank counts the boards that differ first in each row:

    x x x 8      those with a smaller sum in this row      a table, by the sum from here down
    x x x 4  <-  and those with an earlier row of its sum  its index, times the ways to fill
    4 2 - -                                                the rows below
    2 - - -      in the last row, only its index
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
        ("kind", np.uint16),  # which of those its sum is
        ("index", np.uint16),  # among the rows with its sum and its locked cells
    ],
    align=True,
)
_STEP = np.dtype([("start", np.uint32), ("ways", np.uint32)], align=True)


class Ranking(NamedTuple):
    """Sums are halved here, as layers are."""

    locked: Array  # [placement]: all four bits of its locked cells
    counting: Array  # [placement]: the lowest bit of each cell where the goal tile counts
    rows: Array  # [any row]
    halves: Array  # [any row]: its sum
    steps: Array  # [row 0 to 2, placement * span + the offsets from that row down + its kind]
    span: Word
    ways: Array  # [placement, row, sum]: to fill the board from that row down
    patterns: Array  # [placement, row]: its locked cells, a bit each
    listed: Array  # every row, by its locked cells and then in order
    firsts: Array  # [locked cells, sum]: where those rows start in `listed`

    @property
    def layer_sizes(self) -> Array:
        sizes: Array = self.ways[:, 0].sum(axis=0)
        return sizes


def new_ranking(endgame: Endgame) -> Ranking:
    layers, placements = endgame.layers, endgame.formation._placements
    tiles = np.arange(65536) >> np.arange(0, 16, 4)[:, None] & 15
    halves = ((1 << tiles >> 1) * (tiles != LOCKED)).sum(axis=0)
    locks = ((tiles == LOCKED) << np.arange(4)[:, None]).sum(axis=0)
    groups = locks * (layers + 1) + halves.clip(max=layers)
    listed = np.argsort(groups, kind="stable")
    firsts = np.searchsorted(groups[listed], np.arange(16 * (layers + 1))).reshape(16, -1)
    sums = np.flatnonzero(np.bincount(halves)[:layers])

    rows = np.zeros(65536, _ROW)
    rows["offset"], rows["kind"] = halves * len(sums), np.searchsorted(sums, halves)
    rows["index"][listed] = np.arange(65536) - firsts.ravel()[groups[listed]]

    patterns = np.array([[each.locked >> at & 15 for at in range(0, 16, 4)] for each in placements])
    counts, rests = np.diff(firsts), np.arange(layers)[:, None] - sums
    ways = np.zeros((len(placements), 4, layers), np.int64)
    steps = np.zeros((3, len(placements), layers, len(sums)), _STEP)
    ways[:, 3] = counts[patterns[:, 3]]
    for number, pattern in enumerate(patterns):
        for row in (2, 1, 0):
            below = np.where(rests >= 0, ways[number, row + 1][rests.clip(0)], 0)
            boards, step = below * counts[pattern[row], sums], steps[row, number]
            step["start"], step["ways"] = boards.cumsum(axis=1) - boards, below
            ways[number, row] = boards.sum(axis=1)
        steps[0, number]["start"] += ways[:number, 0].sum(axis=0).astype(np.uint32)[:, None]
    return Ranking(
        np.array([LOCKED * nibbles_of(each.locked) for each in placements], np.uint64),
        np.array([nibbles_of(each.counting) for each in placements], np.uint64),
        rows,
        halves.astype(np.uint16),
        steps.reshape(3, -1),
        np.uint64(layers * len(sums)),
        ways,
        patterns,
        np.pad(listed, (0, 7)).astype(np.uint64),
        firsts,
    )


@helper
def layer_of(ranking: Ranking, board: Word) -> Word:
    total = 0
    for row in range(4):
        total += ranking.halves[board >> 16 * row & uint64(0xFFFF)]
    return total


@helper
def rank(ranking: Ranking, placement: Word, board: Word) -> Word:
    """The board must be in one of the layers."""
    last = ranking.rows[board >> 48]
    total, below = uint64(last["index"]), uint64(placement) * ranking.span + last["offset"]
    for number in range(2, -1, -1):
        row = ranking.rows[board >> 16 * number & uint64(0xFFFF)]
        below += row["offset"]
        step = ranking.steps[number, below + row["kind"]]
        total += step["start"] + uint64(row["index"]) * step["ways"]
    return total


@helper
def _rows_within(ranking: Ranking, placement: int, row: int, most: int) -> slice:
    firsts = ranking.firsts[ranking.patterns[placement, row]]
    return slice(firsts[0], firsts[most + 1])


@kernel
def list_boards(ranking: Ranking, layer: int, first: int, count: int, out: Array) -> None:
    """The boards of a layer from the rank `first`. Up to 7 more are written past `count`."""
    at = -first  # where the next board goes; those before 0 are skipped, many at a time
    for placement in range(len(ranking.locked)):
        ways, lasts = ranking.ways[placement], ranking.firsts[ranking.patterns[placement, 3]]
        for top in ranking.listed[_rows_within(ranking, placement, 0, layer)]:
            in_three = layer - int64(ranking.halves[top])
            if at + ways[1, in_three] <= 0:
                at += ways[1, in_three]
                continue
            for second in ranking.listed[_rows_within(ranking, placement, 1, in_three)]:
                in_two = in_three - int64(ranking.halves[second])
                if at + ways[2, in_two] <= 0:
                    at += ways[2, in_two]
                    continue
                for third in ranking.listed[_rows_within(ranking, placement, 2, in_two)]:
                    in_one, above = in_two - int64(ranking.halves[third]), top | second << 16
                    for step in range(max(-at, 0), min(ways[3, in_one], count - at), 8):
                        bottoms = vectors.load(ranking.listed, lasts[in_one] + step, 8)
                        vectors.store(out, at + step, bottoms << 48 | above | third << 32)
                    at += ways[3, in_one]
                    if at >= count:
                        return
