import json
import pickle

import numba
import numpy as np
import pytest

from bitboard2048 import Board, Move, batch, bitboard, game_seed, jit, rng
from bitboard2048.batch import functions
from bitboard2048.jit.intrinsics import on_stack
from tests.support import random_bits

BITS = random_bits(600)
BOARDS = np.array(BITS, np.uint64)
EXTRA = {"move": (3,), "gain": (2,), "spawn": (2**63 + 5, 9, 0.5)}


@pytest.mark.parametrize("name", bitboard.__all__)
def test_the_three_speeds_agree(name):
    rest = EXTRA.get(name, ())
    expected = [getattr(bitboard, name)(bits, *rest) for bits in BITS]
    assert [getattr(jit, name)(bits, *rest) for bits in BITS] == expected
    assert np.array_equal(getattr(batch, name)(BOARDS, *rest), np.array(expected, np.uint64))
    assert getattr(batch, name)(BOARDS[:0], *rest).shape == np.shape(expected[:1] * 0) + np.shape(
        expected[0]
    )


def test_the_compiled_stream_is_the_same():
    for seed in (0, 7, 2**64 - 1):
        assert (jit.draw(seed, 5), jit.game_seed(seed, 5)) == (
            rng.draw(seed, 5),
            game_seed(seed, 5),
        )


def test_jit_takes_moves_and_refuses_nonsense():
    assert numba.njit(lambda bits: jit.move(bits, Move.RIGHT))(0x1) == 0x1000
    with pytest.raises(ValueError, match="direction"):
        jit.move(1, -1)
    with pytest.raises(numba.TypingError, match="needs an integer"):
        jit.move(1.0, 0)


@numba.njit
def count_leaves(bits, depth):
    total = 0
    for after in jit.afterstates(bits):
        empty = jit.empty_mask(after) if after != bits else np.uint64(0)
        if depth == 1:
            total += 2 * jit.count_empty(after) * (after != bits)
            continue
        for cell in range(16):
            bit = empty & np.uint64(1) << 4 * cell
            if bit:
                total += count_leaves(after | bit, depth - 1) + count_leaves(
                    after | bit << 1, depth - 1
                )
    return total


def test_deep_move_tree_counts():
    assert count_leaves(np.uint64(0x0100_0001_0000_0000), 4) == 105327528
    assert count_leaves(np.uint64(0x2679_0154_0032_0001), 5) == 22356614


def test_awkward_arrays_work(monkeypatch):
    monkeypatch.setattr(functions, "_SLICE", 100)
    directions, frozen = np.arange(len(BITS)) % 4, BOARDS.copy()
    frozen.flags.writeable = False
    expected = np.array(list(map(bitboard.move, BITS, directions)), np.uint64)
    for boards in (frozen, BOARDS.astype(">u8"), BOARDS.repeat(2)[::2], BITS):
        assert np.array_equal(batch.move(boards, directions.astype(">i2")), expected)
    assert np.array_equal(batch.move(BOARDS[::-1], directions[::-1].tolist()), expected[::-1])
    spawned = [bitboard.spawn(bits, seed, 4) for bits, seed in zip(BITS, directions, strict=True)]
    assert batch.spawn(BOARDS, directions, 4).tolist() == spawned


@pytest.mark.parametrize(
    ("bits", "direction", "error", "words"),
    [
        (np.zeros(2, np.int64), 0, TypeError, "uint64, not int64"),
        (np.zeros(2), 0, TypeError, "not float64"),
        (5, 0, TypeError, "array"),
        ([[2, 2], [0, 4]], 0, TypeError, "list of lists"),
        ([Board.parse("2 - / - -")], 0, TypeError, "batch.unpack"),
        (np.zeros(16, np.uint8), 0, ValueError, "rows, cols"),
        (np.zeros((100, 16), np.uint8), 0, ValueError, "sides of 1 to 64"),
        (np.full((2, 2), 255, np.uint8), 0, ValueError, "up to 254"),
        ([np.zeros((2, 2), np.uint8), np.zeros((2, 2), np.uint64)], 0, ValueError, "one dtype"),
        (BOARDS[:4].reshape(2, 2), [[0, 1], [4, 0]], ValueError, r"direction\[1, 0\]"),
        (BOARDS[:2], [[0], [1]], ValueError, r"shape \(2,\)"),
        (BOARDS[:2], 4, ValueError, "direction"),
        (BOARDS[:2], [0, -1], ValueError, r"direction\[1\]"),
        (BOARDS[:2], [256, 0], ValueError, r"direction\[0\]"),
        (BOARDS[:2], [0, 1, 2], ValueError, r"shape \(2,\)"),
        (BOARDS[:2], [0.0, 1.0], TypeError, "integer"),
    ],
)
def test_bad_arguments_never_reach_a_kernel(bits, direction, error, words):
    with pytest.raises(error, match=words):
        batch.move(bits, direction)


def test_packing():
    assert batch.unpack([0x21])[0, 0].tolist() == [2, 4, 0, 0]
    for exponents in (False, True):
        cells = batch.unpack(BOARDS, exponents=exponents)
        assert np.array_equal(batch.pack(cells, exponents=exponents), BOARDS)
        assert np.array_equal(
            batch.pack(cells.transpose(0, 2, 1), exponents=exponents), batch.transpose(BOARDS)
        )
        assert batch.pack(cells[:0]).shape == (0,)
    for tile in (3, 65536, -2, 1):
        with pytest.raises(ValueError, match=f"is {tile}"):
            batch.pack(np.full((1, 4, 4), tile))


def test_a_board_s_bits_reach_a_compiled_function_unsigned():
    legal = numba.njit(lambda bits: [move for move in range(4) if jit.move(bits, move) != bits])
    first = Board.parse("- 2 - - / 4 8 16 32 / 8 16 32 64 / 16 32 64 128")
    for board in (first, *map(Board.from_bits, random_bits(100))):
        if not bitboard.overflows(board.bits):
            assert legal(board.bits) == list(board.legal_moves())
    assert legal(first.bits) == [0, 1, 2] and isinstance(first.bits, int)
    assert repr(first.bits) == json.dumps(first.bits) == str(0x7654654354320010)
    assert b"bitboard2048" not in pickle.dumps(first.bits)


def test_an_array_on_the_stack_holds_its_values():
    @numba.njit
    def sum_of_squares(count):
        squares = on_stack(count, numba.int32)
        for at in range(count):
            squares[at] = at * at
        return len(squares), squares.sum()

    assert sum_of_squares(5) == (5, 30)
