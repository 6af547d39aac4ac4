"""Making a late position look like an earlier one.

What matters about the large tiles is their order, not their size. So where a size is missing below
them, they can all step down to close the gap (the tile downgrading of Guei, Chen and Wu, 2021):

    16384 4096 256 64 ...   ->   2048 1024 256 64 ...

Equal tiles stay equal and unequal ones unequal, so the same moves are legal. An evaluator that
knows only small boards then plays large ones, and a board past 32768 fits in 64 bits again.
"""

from numba import uint64

from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.tables import CAP

_SMALL = 3  # new tiles soon fill any gap up to this exponent, so it is no gap


@kernel
def shrunk(cells: Array, top: int, depth: int) -> Word:
    """Close gaps in 16 exponents, highest first, until none is over `top` or no gap is left.

    Returns them packed; or 0 if a search of `depth` moves could still merge two 32768s.
    """
    above = 0
    for tile in cells:
        above = max(above, tile)
    excess = above - top
    while excess > 0 and above > _SMALL:
        below, count = _SMALL, 0
        for tile in cells:
            below = tile if below < tile < above else below
        for tile in cells:
            count += tile == below
        # A pair that is about to merge needs the size above it to stay free.
        drop = max(0, min(excess, above - below - 1 - (count > 1)))
        for cell in range(16):
            cells[cell] -= drop * (cells[cell] >= above)
        above, excess = below, excess - drop

    bits, total = uint64(0), 4 * depth
    for cell in range(16):
        bits |= uint64(cells[cell]) << 4 * cell
        total += 1 << min(cells[cell], CAP + 1)
    return bits if total < 2 << CAP else uint64(0)


@helper
def shrunk_bits(bits: Word, top: int, depth: int, cells: Array) -> Word:
    """`shrunk` of a packed board. `cells` is scratch space."""
    for cell in range(16):
        cells[cell] = bits >> 4 * cell & uint64(15)
    return shrunk(cells, top, depth)
