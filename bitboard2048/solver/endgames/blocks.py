"""Chances as they are stored: 512 boards to a block, which is checked whenever it is read.

Four in five boards are no afterstate or have a chance of 0, and take one bit each. In 64-bit words:

    [checksum] [8 words: a bit for each board with a chance] [those chances, 3 bytes each, padded]

A block with no chance at all is only its checksum. That depends on the table and on the block's
number, so a block in the wrong place is noticed too.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import stream, vectors
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import lowest_bit, popcount
from bitboard2048.rng import GAMMA

BLOCK = 512
_HEAD = 1 + BLOCK // 64  # words before the chances
MAX_WORDS = _HEAD + 3 * BLOCK // 8


class Blocks(NamedTuple):
    """The blocks of a table. The last layer's come first, in the order that they are made."""

    key: Word  # the endgame's, which seeds the checksums
    starts: Array  # [block]: where it starts in `words`; and last, where they end
    words: Array
    octets: Array  # the same memory, in bytes


def as_blocks(key: int, starts: Array, words: Array) -> Blocks:
    """Return `Blocks` over two uint64 arrays."""
    return Blocks(np.uint64(key), starts, words, words.view(np.uint8))


@helper
def _checksum(key: Word, number: int, words: Array, start: int, end: int) -> Word:
    """Return a sum of hashes, each invertible, so that any change to one word changes it."""
    total = salt = stream.draw(key, number)
    for at in range(uint64(start + 1), uint64(end)):
        salt += uint64(GAMMA)
        total += stream.mix(words[at] ^ salt)
    return total


@kernel
def pack(chances: Array, first: int, blocks: Blocks) -> int:
    """Write `chances` as the blocks numbered from `first`, and return how many words they take.

    `chances` must fill whole blocks. `blocks.starts` gets where each one ends.
    """
    end = 0
    for number in range(len(chances) // BLOCK):
        start, byte = end, uint64(8 * (end + _HEAD))
        for word in range(BLOCK // 64):
            group = number * BLOCK + 64 * word
            present = vectors.nonzero_lanes(vectors.load(chances, group, 64))
            blocks.words[start + 1 + word] = present
            while present:
                chance = chances[uint64(group + lowest_bit(present))]
                for part in range(3):
                    blocks.octets[byte + uint64(part)] = chance >> 8 * part
                byte, present = byte + uint64(3), present & present - uint64(1)
        vectors.store(blocks.octets, byte, vectors.broadcast(uint64(0), 8))  # the padding
        is_empty = int64(byte) == 8 * (start + _HEAD)
        end = start + 1 if is_empty else (int64(byte) + 7) // 8
        blocks.words[start] = _checksum(blocks.key, first + number, blocks.words, start, end)
        blocks.starts[number] = end
    return end


@helper
def is_intact(blocks: Blocks, number: int) -> Word:
    """Return whether a block has the right checksum and length, and so is safe to read."""
    start, end = int64(blocks.starts[number]), int64(blocks.starts[number + 1])
    if not (0 <= start < end <= len(blocks.words) and end - start <= MAX_WORDS):
        return False
    if blocks.words[start] != _checksum(blocks.key, number, blocks.words, start, end):
        return False
    chances = 0
    for word in range(start + 1, min(start + _HEAD, end)):
        chances += popcount(blocks.words[word])
    return end - start == (_HEAD + (3 * chances + 7) // 8 if chances else 1)


@helper
def read_chance(blocks: Blocks, number: int, place: int) -> Word:
    """Return the chance of the board at `place` in an intact block."""
    start, bit = int64(blocks.starts[number]), uint64(1) << uint64(place & 63)
    own_word = start + 1 + (place >> 6)
    if int64(blocks.starts[number + 1]) == start + 1 or not blocks.words[own_word] & bit:
        return 0
    earlier = popcount(blocks.words[own_word] & bit - uint64(1))
    for word in range(start + 1, own_word):
        earlier += popcount(blocks.words[word])
    byte = 8 * (start + _HEAD) + 3 * earlier
    return int64(blocks.octets[byte] | blocks.octets[byte + 1] << 8 | blocks.octets[byte + 2] << 16)


@kernel
def are_intact(blocks: Blocks, first: int, end: int) -> bool:
    """Return whether the blocks from `first` up to `end` are all intact."""
    for number in range(first, end):  # noqa: SIM110 (Numba has no generators)
        if not is_intact(blocks, number):
            return False
    return True


@kernel
def unpack(blocks: Blocks, first: int, out: Array) -> None:
    """Fill `out` with the chances in the intact blocks from `first` on."""
    for at in range(len(out)):
        out[at] = read_chance(blocks, first + at // BLOCK, at % BLOCK)
