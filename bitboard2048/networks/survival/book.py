"""`expert`'s book: what a look to the end would play, in the crowded stages of 4x4.

Such a look meets far too many positions to list, but in most of them it makes the network's own
move. So the book has two parts, and a position that neither covers is left to the search:

- The *exceptions* are the positions in which it makes another move, with that move.
- The *main lines* are the afterstates that it often reaches. From one of them to another, the
  network's move is played with no search, which would only stray from the look's plan.

Stages with as many large tiles play alike until those merge, and share a *model*:

    16384   4096  2048  1024           is listed as     16384   8192  4096  2048
    32768   8192  4096  2048  1024                      16384   8192  4096  2048  1024
    32768  16384  8192  2048  1024                      32768  16384  8192  4096  1024

Five large tiles have two models. If the next 1024 will set off a long chain of merges, the book may
give up the snake to make it. If the board will stay crowded, the book keeps the snake.

Neither part keeps a board. An exception's hash picks a bucket of about twelve, and each has 22 more
bits of the hash. The main lines are a Bloom filter, in which a board sets five bits of one word.

    an exception, in three bytes   [ tag, 22 bits ] [ move, 2 bits ]
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048._util.files import StrPath
from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import on_stack, popcount
from bitboard2048.networks.survival.inference import SurvivalOnPacked, values_on_stack
from bitboard2048.search.stages import STAGE_SUM
from bitboard2048.tables import CAP
from bitboard2048.tensor_file import BOOK, open_tensors, write_tensors

MAX_ENTRIES = 1 << 28  # of any tensor

_FEWEST_LARGE, _MOST_LARGE = 4, 6
_LEAST_LARGE = STAGE_SUM.bit_length() - 1  # the exponent of the smallest large tile
_LONG_CHAIN = 0b1111 << _LEAST_LARGE  # 1024, 2048, 4096 and 8192
# The exponents of each model's large tiles, from the largest. The last is for a board that will
# stay crowded.
_MODELS = np.array(
    [
        [14, 13, 12, 11, 0, 0],
        [14, 13, 12, 11, 10, 0],
        [15, 14, 13, 12, 11, 10],
        [15, 14, 13, 12, 10, 0],
    ]
)
_BUCKET_ENTRIES = 12
_TAG_MASK = (1 << 22) - 1
_BOARDS_PER_WORD, _BITS_PER_BOARD = 8, 5  # so 3% of other boards pass the filter


class Pages(NamedTuple):
    """What a book's file holds. The moves are those of each position's `_turned` orientation."""

    starts: Array  # bucket n has the exceptions from `starts[n]` to `starts[n + 1]`
    exceptions: Array  # uint8 `(n, 3)`, lowest byte first
    main_lines: Array  # the filter's words


class Book(NamedTuple):
    """Some pages, with the network that they were made for. Threads may share it."""

    pages: Pages
    network: SurvivalOnPacked

    def book_move(self, cells: Array) -> int:
        """Return the move on a 4x4 board of exponents, which is legal, or else -1."""
        bits = as_model(cells)
        if not bits:
            return -1
        turned = _turned(bits)
        move: int = _exception(self.pages, turned)
        if move >= 0:
            return _same_move(turned, move, bits)
        if not _follows_main_line(self.pages.main_lines, turned):
            return -1
        move = _safest_move(self.network, bits)
        goes_on = move >= 0 and _is_listed(self.pages.main_lines, _turned(engine.move(bits, move)))
        return move if goes_on else -1


def new_pages(positions: Array, moves: Array, main_lines: Array) -> Pages:
    """Return the pages with some exceptions and main lines. Each board comes from `as_model`."""
    buckets = np.empty(len(positions), np.int64)
    entries, count = np.empty(len(positions), "<u4"), len(positions) // _BUCKET_ENTRIES + 1
    _make_exceptions(positions, moves, count, buckets, entries)
    order = np.lexsort((entries, buckets))
    starts = np.searchsorted(buckets[order], np.arange(count + 1)).astype(np.uint32)
    words = np.zeros(len(main_lines) // _BOARDS_PER_WORD + 1, np.uint64)
    _fill_filter(words, main_lines)
    return Pages(starts, entries[order].view(np.uint8).reshape(-1, 4)[:, :3].copy(), words)


def write_pages(path: StrPath, pages: Pages) -> None:
    """Write a book's file, atomically."""
    write_tensors(path, BOOK, pages._asdict(), {})


def read_pages(path: StrPath) -> Pages:
    """Return what a book's file holds, checked so that no kernel can read out of bounds."""
    file = open_tensors(path, BOOK)
    ends, count, words = map(file.length, Pages._fields)
    if ends < 2 or words < 1 or max(ends, count, words) > MAX_ENTRIES:
        raise file.damaged(
            f"it needs a bucket and a word, and {MAX_ENTRIES:,} is the limit of each"
        )
    starts = file.read("starts", np.uint32, (ends,))
    if starts.max() > count:
        raise file.damaged("a bucket lies past its last exception")
    exceptions = file.read("exceptions", np.uint8, (count, 3))
    return Pages(starts, exceptions, file.read("main_lines", np.uint64, (words,)))


@kernel
def as_model(cells: Array) -> Word:
    """Return 16 exponents as a packed board of their stage's model, or 0 if no book can have it.

    While two large tiles are equal, the gaps between the others decide how far the merges go on.
    Such a board is its own model.
    """
    sizes, count, unpackable = uint64(0), 0, 0  # of the large tiles
    for exponent in cells:
        is_large = exponent >= _LEAST_LARGE
        sizes, count = sizes | uint64(is_large) << min(exponent, 63), count + is_large
        unpackable += (exponent >= CAP) + (exponent > CAP)
    is_merging = popcount(sizes) < count
    if count < _FEWEST_LARGE or (unpackable > 1 if is_merging else count > _MOST_LARGE):
        return uint64(0)
    stays_crowded = count == 5 and int64(sizes) & _LONG_CHAIN != _LONG_CHAIN
    model, bits = -1 if stays_crowded else count - _FEWEST_LARGE, uint64(0)
    for cell in range(16):
        exponent = int64(cells[cell])
        if exponent >= _LEAST_LARGE and not is_merging:
            exponent = _MODELS[model, int64(popcount(sizes >> min(exponent, 63))) - 1]
        bits |= uint64(exponent) << 4 * cell
    return bits


@helper
def _turned(bits: Word) -> Word:
    """Return the largest of a board's orientations. Its large tiles alone nearly always decide."""
    return ~engine.canonical(~bits)


@helper
def _same_move(bits: Word, move: int, turned: Word) -> int:
    """Return the move on a turned board that matches one on `bits`, or -1 if that is blocked."""
    after = engine.move(bits, move)
    for other, other_after in enumerate(engine.afterstates(turned)):
        if after != bits and other_after != turned and _turned(other_after) == _turned(after):
            return other
    return -1


@helper
def _place(key: Word, places: int) -> Word:
    return (key >> 32) * uint64(places) >> 32


@kernel
def _make_exceptions(
    positions: Array, moves: Array, count: int, buckets: Array, entries: Array
) -> None:
    for at, bits in enumerate(positions):
        key, move = stream.mix(_turned(bits)), _same_move(bits, int64(moves[at]), _turned(bits))
        buckets[at], entries[at] = (
            _place(key, count),
            int64(key & uint64(_TAG_MASK)) << 2 | move & 3,
        )


@helper
def _exception(pages: Pages, turned: Word) -> Word:
    """Return the move that a position is listed with, or -1."""
    key, entries = stream.mix(turned), pages.exceptions
    bucket = _place(key, len(pages.starts) - 1)
    for at in range(pages.starts[bucket], pages.starts[bucket + uint64(1)]):
        entry = int64(entries[at, 0]) | int64(entries[at, 1]) << 8 | int64(entries[at, 2]) << 16
        if entry >> 2 == int64(key & uint64(_TAG_MASK)):
            return entry & 3
    return -1


@helper
def _filter_bits(key: Word) -> Word:
    bits = uint64(0)
    for number in range(_BITS_PER_BOARD):
        bits |= uint64(1) << (key >> 6 * number & uint64(63))
    return bits


@kernel
def _fill_filter(words: Array, afterstates: Array) -> None:
    for bits in afterstates:
        key = stream.mix(_turned(bits))
        words[_place(key, len(words))] |= _filter_bits(key)


@helper
def _is_listed(words: Array, turned: Word) -> Word:
    key = stream.mix(turned)
    return not _filter_bits(key) & ~words[_place(key, len(words))]


@helper
def _follows_main_line(words: Array, turned: Word) -> bool:
    """Return whether a position, without one of its 2s or 4s, is on a main line."""
    for cell in range(16):
        exponent = turned >> 4 * cell & uint64(15)
        if 1 <= exponent <= 2 and _is_listed(words, turned ^ exponent << 4 * cell):
            return True
    return False


@helper
def _safest_move(network: SurvivalOnPacked, bits: Word) -> int:
    """Return the network's move on a packed board, or -1 if it has none."""
    afterstates, values = on_stack(4, np.uint64), on_stack(4, np.float64)
    for move, after in enumerate(engine.afterstates(bits)):
        afterstates[move] = after
    values_on_stack(network, afterstates, values)
    safest = -1
    for move in range(4):
        if afterstates[move] != bits and (safest < 0 or values[move] > values[safest]):
            safest = move
    return safest
