"""Finds the orientation in which a board of real tiles fits a formation.

It fits where its largest tiles lie on the locked cells. A formation that is symmetric but for its
goal cells fits in two. Then the goal goes beside the smaller tile, which it would merge with.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048._util.messages import plural
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import MOVES, Symmetry
from bitboard2048.core.tiles import LOCKED_EXPONENT
from bitboard2048.errors import OutsideEndgameError
from bitboard2048.jit.compiler import Array, Word, kernel
from bitboard2048.solver.endgames.formation import Formation, short_name, source_cells
from bitboard2048.solver.endgames.ranking import LOCKED

MISFIT = -1
TOO_LARGE = -2  # it would fit, but a free tile is over 16384


class Fits(NamedTuple):
    """Each placement of a formation in each orientation. The one that was drawn comes first."""

    cells: Array  # [fit]: the board's locked cells, and then its free ones
    shifts: Array  # [fit]: where each of those goes on the canonical board
    beside_goal: Array  # [fit]: whether each of those is next to a cell where the goal counts
    moves: Array  # [fit, move]: the same move on the canonical board
    locked: int  # how many tiles are locked


def new_fits(formation: Formation) -> Fits:
    """Return all the ways in which a board may fit a formation."""
    canonical = formation._canonical._placements
    as_drawn_first = sorted(Symmetry, key=lambda symmetry: formation._turned(symmetry) != canonical)
    cells, shifts, beside_goal, moves = [], [], [], []
    for symmetry in as_drawn_first:
        sources = source_cells(symmetry)
        for placement in canonical:
            locked_first = sorted(range(16), key=lambda cell: not placement.locked >> cell & 1)
            neighbours = _neighbours(placement.goal_cells)
            cells.append([sources[cell] for cell in locked_first])
            shifts.append([4 * cell for cell in locked_first])
            beside_goal.append([neighbours >> cell & 1 for cell in locked_first])
            moves.append([symmetry.map_move(move) for move in MOVES])
    arrays = [np.array(rows, np.uint8) for rows in (cells, shifts, beside_goal, moves)]
    return Fits._make([*arrays, 16 - formation.free_cells])


def _neighbours(mask: int) -> int:
    """Return the cells that are beside those in a mask, which has a bit for each cell."""
    return mask << 4 | mask >> 4 | mask << 1 & 0xEEEE | mask >> 1 & 0x7777


@kernel
def fit(fits: Fits, tiles: Array) -> tuple[int, Word]:
    """Return the number of the fit of 16 exponents, and their packed board once it is turned.

    With no fit, it returns MISFIT or TOO_LARGE, and 0.
    """
    best, best_beside = MISFIT, 2 * LOCKED_EXPONENT
    for number in range(len(fits.cells)):
        cells = fits.cells[number]
        smallest_locked = smallest_beside = LOCKED_EXPONENT
        for at in range(fits.locked):
            tile = int64(tiles[cells[at]])
            smallest_locked = min(smallest_locked, tile)
            if fits.beside_goal[number, at]:
                smallest_beside = min(smallest_beside, tile)
        largest_free = 1  # so that an empty cell never passes for a locked tile
        for at in range(fits.locked, 16):
            largest_free = max(largest_free, int64(tiles[cells[at]]))
        if smallest_locked >= largest_free and smallest_beside < best_beside:
            best = number if largest_free < LOCKED else TOO_LARGE
            best_beside = smallest_beside
    board = uint64(0)
    if best >= 0:
        for at in range(16):
            tile = LOCKED if at < fits.locked else int64(tiles[fits.cells[best, at]])
            board |= uint64(tile) << fits.shifts[best, at]
    return best, board


def exponent_rows(board: Board) -> Array:
    """Return a board's exponents as an array of shape `(1, 16)`."""
    return np.minimum([board.exponents], LOCKED_EXPONENT).astype(np.int16)


def check_fit(fits: Fits, formation: Formation, board: Board) -> None:
    """Raise `OutsideEndgameError`, with the reason, if a board does not fit the formation."""
    locked = plural(fits.locked, "tile")
    if (board.rows, board.cols, board.base) != (4, 4, 2):
        fault = "endgames are for 4x4 in base 2"
    elif (number := fit(fits, exponent_rows(board)[0])[0]) >= 0:
        return
    elif number == TOO_LARGE:
        fault = f"it locks {locked}, and all the others must be tiles of up to 16384"
    elif fits.locked == 1:
        fault = f"in no orientation is its largest tile on the x cell of {formation}"
    else:
        largest = f"its {fits.locked} largest tiles"
        fault = f"in no orientation are {largest} on the x cells of {formation}"
    name = short_name(formation) if " " not in short_name(formation) else "the formation"
    raise OutsideEndgameError(f"{one_line(board)} does not fit {name}: {fault}")
