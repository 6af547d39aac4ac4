"""The loops behind `batch.functions` for packed boards. `grid_kernels` has those for exponents.

Each fills `out` from other arrays of the same length, as the public function of its name says.
"""

from numba import uint64

from bitboard2048.core.nibbles import LOW_BITS, LOW_BYTES, LOW_WORDS
from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import popcount, use_widest_vectors

_ROW_0, _ROWS_0_1, _ROWS_0_2 = 0xFFFF, 0xFFFF_FFFF, 0xFFFF_FFFF_FFFF


@helper
def _empty_cells(bits: Word) -> Word:
    """Return all four bits of every empty cell."""
    empty = engine.empty_mask(bits)
    return (empty << 4) - empty


@helper
def _pull_up(bits: Word, gaps: Word) -> Word:
    """In each column with a cell in `gaps`, drop that cell and lift the cells under it."""
    lifted = gaps | gaps << 16
    lifted |= lifted << 32
    return bits & ~lifted | bits >> 16 & lifted


@helper
def slide_up(bits: Word) -> Word:
    """Return the board moved up. It uses no table and no branch, so a loop of these vectorises.

    Gaps close from the bottom row upwards. Then a pair merges unless its upper tile was taken by
    the pair above, and the lower tile of each pair is dropped like a gap:

        2       2       4       4
        -  ->   2  ->   x  ->   4
        2       4       4       -
        4       -       -       -
    """
    gaps = _empty_cells(bits)
    for row in range(2, -1, -1):
        bits = _pull_up(bits, gaps & uint64(_ROW_0) << 16 * row)
    pairs = (
        _empty_cells(bits ^ bits >> 16) & ~_empty_cells(bits) & ~_empty_cells(~bits)
    )  # 32768s stay apart
    pairs &= ~(pairs << 16 & uint64(_ROWS_0_1))
    pairs &= ~(pairs << 16)
    bits += pairs & uint64(LOW_BITS)
    bits &= ~(pairs << 16 & ~uint64(_ROWS_0_2))
    return _pull_up(bits, pairs << 16 & uint64(_ROWS_0_2))


@helper
def _slide(bits: Word, direction: Word) -> Word:
    """Return the board after a move, by turning it so that `slide_up` can make it."""
    across, reverse = direction < 2, direction & 1
    bits = engine.transpose(bits) if across else bits
    bits = slide_up(engine.flip(bits) if reverse else bits)
    bits = engine.flip(bits) if reverse else bits
    return engine.transpose(bits) if across else bits


@kernel
def move(out: Array, boards: Array, directions: Array) -> None:
    # A slide is a long chain of steps, so the CPU is given two at a time: one from each half.
    half = len(out) // 2
    for at in range(half):
        first, second = uint64(at), uint64(half + at)
        pair = (
            _slide(boards[first], directions[first]),
            _slide(boards[second], directions[second]),
        )
        out[first], out[second] = pair
    if len(out) % 2:
        out[-1] = _slide(boards[-1], directions[-1])


@kernel
def copy_directions(out: Array, directions: Array) -> bool:
    """Copy integers into bytes, and return whether all of them are from 0 to 3."""
    use_widest_vectors()
    seen = uint64(0)
    for at in range(len(out)):
        out[at] = directions[at]
        seen |= uint64(directions[at])
    return bool(seen < 4)


@kernel
def gain(out: Array, boards: Array, directions: Array) -> None:
    for at in range(len(out)):
        out[at] = engine.gain(boards[at], directions[at])


@kernel
def afterstates(out: Array, boards: Array) -> None:
    for at in range(len(out)):
        out[at, 0], out[at, 1], out[at, 2], out[at, 3] = engine.afterstates(boards[at])


@kernel
def gains(out: Array, boards: Array) -> None:
    for at in range(len(out)):
        out[at, 0], out[at, 1], out[at, 2], out[at, 3] = engine.gains(boards[at])


@kernel
def spawn(out: Array, boards: Array, seeds: Array, indexes: Array, threshold: Word) -> None:
    for at in range(len(out)):
        out[at] = engine.add_tile(boards[at], stream.draw(seeds[at], indexes[at]), threshold)


@kernel
def spawns(
    out: Array, chances: Array, parents: Array, boards: Array, tiles: Array, odds: Array
) -> None:
    """List each board with each of the exponents `tiles`, whose chances are `odds`, in each gap."""
    count = uint64(0)
    for parent, board in enumerate(boards):
        first = count
        for kind in range(len(tiles)):
            empty, count = engine.empty_mask(board), first + uint64(kind)
            tile, chance = uint64(tiles[kind]), odds[kind] / popcount(empty)
            while empty:
                rest = empty & empty - uint64(1)
                out[count], empty = board | (empty ^ rest) * tile, rest
                chances[count], parents[count] = chance, parent
                count += uint64(len(tiles))
        count = first + uint64(len(tiles) * engine.count_empty(board))


@kernel
def legal_mask(out: Array, boards: Array) -> None:
    for at in range(len(out)):
        out[at] = engine.legal_mask(boards[at])


@kernel
def empty_mask(out: Array, boards: Array) -> None:
    for at in range(len(out)):
        out[at] = engine.empty_mask(boards[at])


@kernel
def count_empty(out: Array, boards: Array) -> None:
    for at in range(len(out)):
        out[at] = engine.count_empty(boards[at])


@kernel
def max_exponent(out: Array, boards: Array) -> None:
    for at in range(len(out)):
        out[at] = engine.max_exponent(boards[at])


@kernel
def transpose(out: Array, boards: Array) -> None:
    for at in range(len(out)):
        out[at] = engine.transpose(boards[at])


@kernel
def overflows(out: Array, boards: Array) -> None:
    for at in range(len(out)):
        out[at] = engine.overflows(boards[at])


@kernel
def canonical(out: Array, boards: Array) -> None:
    for at in range(len(out)):
        out[at] = engine.canonical(boards[at])


@kernel
def symmetries(out: Array, boards: Array) -> None:
    use_widest_vectors()
    flat = out.reshape(out.size)  # so that the stride is a constant
    for at in range(len(boards)):
        for symmetry, board in enumerate(engine.symmetries(boards[at])):
            flat[8 * at + symmetry] = board


@kernel
def opening(out: Array, seeds: Array, threshold: Word) -> None:
    for at in range(len(out)):
        out[at] = engine.opening(seeds[at], threshold)


@kernel
def game_seeds(out: Array, seeds: Array, indexes: Array) -> None:
    for at in range(len(out)):
        out[at] = stream.game_seed(seeds[at], indexes[at])


@helper
def _squeeze(eight: Word) -> Word:
    """Turn eight bytes into eight nibbles: 0h0g0f0e0d0c0b0a -> 00hg00fe00dc00ba -> hgfedcba."""
    eight = (eight | eight >> 4) & uint64(LOW_BYTES)
    eight = (eight | eight >> 8) & uint64(LOW_WORDS)
    return (eight | eight >> 16) & uint64(0xFFFF_FFFF)


@kernel
def pack(out: Array, halves: Array) -> None:
    """`halves` is the exponents, up to 15, as one little-endian word for each eight cells."""
    for at in range(len(out)):
        out[at] = _squeeze(halves[2 * at]) | _squeeze(halves[2 * at + 1]) << 32


@kernel
def unpack(out: Array, pairs: Array) -> None:
    """Split each byte of `pairs` into its two nibbles."""
    for at in range(len(pairs)):
        out[2 * at], out[2 * at + 1] = pairs[at] & 15, pairs[at] >> 4


@kernel
def set_planes(out: Array, exponents: Array, planes: int) -> None:
    """Set the 1s of `one_hot` in the flat array `out`, which must hold zeros."""
    for at in range(len(exponents)):
        out[uint64(at * planes) + exponents[at]] = 1
