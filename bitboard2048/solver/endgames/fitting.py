"""Laying a board of real tiles in a formation.

It fits in an orientation that puts its largest tiles on the locked cells. A formation that is
symmetric but for its goal cells fits in two, and then the goal goes beside the smaller tile, which
it would merge with.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import MOVES, Symmetry
from bitboard2048.core.tiles import LOCKED_EXPONENT
from bitboard2048.errors import OutsideEndgameError
from bitboard2048.jit.compiler import Array, Word, kernel
from bitboard2048.solver.endgames.formation import Formation, Placement, short_name, source_cells
from bitboard2048.solver.endgames.ranking import LOCKED

MISFIT, TOO_LARGE = -1, -2


class Fits(NamedTuple):
    """Each placement of a formation in each orientation. The one that was drawn comes first."""

    cells: Array  # [fit]: the board's locked cells, and then its free ones
    shifts: Array  # [fit]: where each of those goes on the upright board
    beside_goal: Array  # [fit]: whether each of those is next to a cell where the goal counts
    moves: Array  # [fit, move]: the same move on the upright board
    locked: int  # how many


def new_fits(formation: Formation) -> Fits:
    upright, drawn = set(formation._upright._placements), set(formation._placements)

    def is_as_drawn(symmetry: Symmetry) -> bool:
        return {each.turned(symmetry) for each in drawn} == upright

    rows = []
    for symmetry in sorted(Symmetry, key=is_as_drawn, reverse=True):
        sources, moves = source_cells(symmetry), list(map(symmetry.map_move, MOVES))
        for placement in sorted(upright):
            order = sorted(range(16), key=lambda cell: not placement.locked >> cell & 1)
            beside = [_beside_goal(placement) >> cell & 1 for cell in order]
            rows.append(([sources[at] for at in order], [4 * at for at in order], beside, moves))
    cells, shifts, beside_goal, directions = (
        np.array(c, np.uint8) for c in zip(*rows, strict=True)
    )
    return Fits(cells, shifts, beside_goal, directions, 16 - formation.free_cells)


def _beside_goal(placement: Placement) -> int:
    goal = placement.counting
    return goal << 4 | goal >> 4 | goal << 1 & 0xEEEE | goal >> 1 & 0x7777


@kernel
def fit(fits: Fits, tiles: Array) -> tuple[int, Word]:
    """Which fit some exponents have, or why they have none; and the upright board."""
    found, least = MISFIT, 2 * LOCKED_EXPONENT
    for number in range(len(fits.cells)):
        cells, smallest, beside = fits.cells[number], LOCKED_EXPONENT, LOCKED_EXPONENT
        for at in range(fits.locked):
            tile = int64(tiles[cells[at]])
            smallest = min(smallest, tile)
            beside = min(beside, tile) if fits.beside_goal[number, at] else beside
        largest = 1  # an empty cell is no locked tile
        for at in range(fits.locked, 16):
            largest = max(largest, int64(tiles[cells[at]]))
        if smallest >= largest and beside < least:
            found, least = number if largest < LOCKED else TOO_LARGE, beside
    board = uint64(0)
    for at in range(16 if found >= 0 else 0):
        tile = LOCKED if at < fits.locked else int64(tiles[fits.cells[found, at]])
        board |= uint64(tile) << fits.shifts[found, at]
    return found, board


def exponent_rows(board: Board) -> Array:
    return np.minimum([board.exponents], LOCKED_EXPONENT).astype(np.int16)


def check_fit(fits: Fits, formation: Formation, board: Board) -> None:
    if (board.rows, board.cols, board.base) != (4, 4, 2):
        fault = "endgames are for 4x4 in base 2"
    elif (found := fit(fits, exponent_rows(board)[0])[0]) >= 0:
        return
    elif found == TOO_LARGE:
        fault = f"it locks {fits.locked} tiles, and all the others must be tiles of up to 16384"
    else:
        fault = (
            f"in no orientation are its {fits.locked} largest tiles on the x cells of {formation}"
        )
    name = short_name(formation) if " " not in short_name(formation) else "the formation"
    raise OutsideEndgameError(f"{one_line(board)} does not fit {name}: {fault}")
