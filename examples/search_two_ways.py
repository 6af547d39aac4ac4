"""The same small expectimax, written with `bitboard` and with `jit`.

Each finds the expected score of the next `depth` moves, played as well as possible.
"""

import time

import numba

from bitboard2048 import Board, bitboard, jit


def in_python(bits, depth):
    best = 0.0
    for move in range(4):
        after = bitboard.move(bits, move)
        if after != bits:
            value, empty = float(bitboard.gain(bits, move)), bitboard.empty_mask(after)
            for cell in range(16 if depth > 1 else 0):
                bit = empty & 1 << 4 * cell
                if bit:
                    two = in_python(after | bit, depth - 1)
                    four = in_python(after | bit << 1, depth - 1)
                    value += (0.9 * two + 0.1 * four) / bitboard.count_empty(after)
            best = max(best, value)
    return best


@numba.njit("float64(uint64, int64)")
def compiled(bits, depth):
    best = 0.0
    for move in range(4):
        after = jit.move(bits, move)
        if after != bits:
            value, empty = float(jit.gain(bits, move)), jit.empty_mask(after)
            for cell in range(16 if depth > 1 else 0):
                bit = empty & numba.uint64(1) << 4 * cell  # a plain 1 would make it signed
                if bit:
                    two = compiled(after | bit, depth - 1)
                    four = compiled(after | bit << 1, depth - 1)
                    value += (0.9 * two + 0.1 * four) / jit.count_empty(after)
            best = max(best, value)
    return best


if __name__ == "__main__":
    position = Board.parse("2 - - - / 4 8 - - / 16 32 2 - / 512 128 64 4")
    for search in (in_python, compiled):
        began = time.perf_counter()
        points = search(position.bits, 4)
        print(f"{search.__name__}: {points:.6f} points, {time.perf_counter() - began:.4f} s")
