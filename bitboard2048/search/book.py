"""A book of moves for 4x4: positions in which a look to the end knows better than the search.

Stages that play alike share their entries. What matters is how many large tiles take up room, and
how many of them merge at the stage's end. So the gaps between the others are closed:

    stage 101011   32768  8192  2048  1024
    stage 011011   16384  8192  2048  1024     its model, under which the book lists it

An entry keeps no board. The hash of a position picks a bucket of about twelve entries, and each
has 22 more bits of the hash. So about one position in 350,000 finds an entry that is not its own.

    an entry, in three bytes   [ tag, 22 bits ] [ move, 2 bits ]
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048._util.files import StrPath
from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.search.stages import SETTLING, STAGE_SUM
from bitboard2048.tables import CAP
from bitboard2048.tensor_file import BOOK, open_tensors, write_tensors

LEAST_LARGE_TILES = 3  # a stage with fewer is so roomy that no book has it
MAX_ENTRIES = 1 << 28

_LEAST_LARGE = STAGE_SUM.bit_length() - 1  # the exponent of the smallest large tile
_BUCKET_ENTRIES = 12
_TAG_MASK = (1 << 22) - 1
_LEAD = 0.001  # the book's move is given this share less risk than the search's best


class Book(NamedTuple):
    """The entries, by bucket. The moves are those of each position's canonical orientation."""

    starts: Array  # bucket n has the entries from `starts[n]` to `starts[n + 1]`
    entries: Array  # uint8 `(n, 3)`, lowest byte first


NO_BOOK = Book(np.zeros(2, np.uint32), np.zeros((0, 3), np.uint8))


def new_book(positions: Array, moves: Array) -> Book:
    """Return the book of some moves, in distinct packed positions that come from `as_model`."""
    buckets = np.empty(len(positions), np.int64)
    entries, count = np.empty(len(positions), "<u4"), len(positions) // _BUCKET_ENTRIES + 1
    _make_entries(positions, moves, count, buckets, entries)
    order = np.lexsort((entries, buckets))
    starts = np.searchsorted(buckets[order], np.arange(count + 1)).astype(np.uint32)
    return Book(starts, entries[order].view(np.uint8).reshape(-1, 4)[:, :3].copy())


def write_book(path: StrPath, book: Book) -> None:
    """Write a book's file, atomically."""
    write_tensors(path, BOOK, book._asdict(), {})


def read_book(path: StrPath) -> Book:
    """Return the book in a file, checked so that no kernel can read out of bounds."""
    file = open_tensors(path, BOOK)
    buckets, count = file.length("starts") - 1, file.length("entries")
    if not (1 <= buckets <= MAX_ENTRIES and count <= MAX_ENTRIES):
        raise file.damaged(f"it needs a bucket, and {MAX_ENTRIES:,} entries is the limit")
    starts = file.read("starts", np.uint32, (buckets + 1,))
    if starts.max() > count:
        raise file.damaged("a bucket lies past its last entry")
    return Book(starts, file.read("entries", np.uint8, (count, 3)))


@kernel
def as_model(cells: Array) -> Word:
    """Return 16 exponents as a packed board of their stage's model, or 0 if no book can have it."""
    total = 0
    for exponent in cells:
        if exponent > CAP + 2:
            return uint64(0)
        total += 1 << int64(exponent) & ~1  # an empty cell would add 1
    stage = max(total - SETTLING, 0) // STAGE_SUM
    if popcount(stage) < LEAST_LARGE_TILES:
        return uint64(0)
    merging = popcount(stage & ~(stage + 1))  # the binary ones at its low end
    bits = uint64(0)
    for cell in range(16):
        exponent = int64(cells[cell])
        digit = exponent - _LEAST_LARGE
        if digit > merging:
            if not stage >> digit & 1:
                return uint64(0)  # some large tiles are still to merge
            exponent = _LEAST_LARGE + 1 + int64(popcount(stage & (1 << digit) - 1))
        if exponent > CAP:
            return uint64(0)
        bits |= uint64(exponent) << 4 * cell
    return bits


@helper
def _bucket_and_tag(canonical: Word, buckets: int) -> tuple[Word, Word]:
    key = stream.mix(canonical)
    return (key >> 32) * uint64(buckets) >> 32, int64(key & uint64(_TAG_MASK))


@helper
def _same_move(bits: Word, move: int, turned: Word) -> int:
    """Return the move on a turned board that matches one on `bits`, or -1 if that is blocked."""
    after = engine.move(bits, move)
    for other, other_after in enumerate(engine.afterstates(turned)):
        is_legal = after != bits and other_after != turned
        if is_legal and engine.canonical(other_after) == engine.canonical(after):
            return other
    return -1


@kernel
def _make_entries(
    positions: Array, moves: Array, count: int, buckets: Array, entries: Array
) -> None:
    for at, bits in enumerate(positions):
        canonical = engine.canonical(bits)
        buckets[at], tag = _bucket_and_tag(canonical, count)
        entries[at] = tag << 2 | _same_move(bits, int64(moves[at]), canonical) & 3


@kernel
def book_move(book: Book, cells: Array) -> int:
    """Return the book's move on a 4x4 board of exponents, which is legal, or else -1."""
    bits = as_model(cells) if len(book.entries) else uint64(0)
    if not bits:
        return -1
    canonical = engine.canonical(bits)
    bucket, tag = _bucket_and_tag(canonical, len(book.starts) - 1)
    for at in range(book.starts[bucket], book.starts[bucket + uint64(1)]):
        low, middle, high = book.entries[at, 0], book.entries[at, 1], book.entries[at, 2]
        entry = int64(low) | int64(middle) << 8 | int64(high) << 16
        if entry >> 2 == tag:
            return _same_move(canonical, entry & 3, bits)
    return -1


@kernel
def put_book_moves_first(book: Book, boards: Array, values: Array) -> None:
    """Raise the value of each board's book move, if need be, to just over that of any other.

    `boards` are rows of exponents. `values` is `(n, 4)`: minus the risks, and NaN where blocked.
    """
    for at in range(len(boards)):
        move = book_move(book, boards[at])
        for other in range(4 if move >= 0 else 0):
            if other != move and values[at, other] >= values[at, move]:
                values[at, move] = values[at, other] * (1 - _LEAD)
