import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Symmetry, bitboard
from bitboard2048.core import merge_rule
from tests.support import every_line, line_cells, listed, random_bits


@pytest.mark.parametrize("direction", range(4))
@pytest.mark.parametrize("at", range(4))
def test_every_row_in_every_place(direction, at):
    w, x, y, z = (16**cell for cell in line_cells(at, direction))
    for (a, b, c, d), (e, f, g, h), gain in every_line():
        before, after = a * w + b * x + c * y + d * z, e * w + f * x + g * y + h * z
        assert bitboard.move(before, direction) == after
        assert bitboard.gain(before, direction) == gain
        assert bitboard.slide_unchecked(before, direction) == (after, gain)
        assert bitboard.legal_mask(before) >> direction & 1 == (after != before)


def test_every_function_equals_the_list_engine():
    for bits in random_bits(1500):
        board = listed(Board.from_bits(bits))
        cells = board.exponents
        lines = [[cells[cell] for cell in line_cells(at, d)] for at in range(4) for d in range(4)]
        overflows = any(16 in merge_rule.slide(tiles)[0] for tiles in lines)
        assert bitboard.overflows(bits) == overflows
        assert bitboard.transpose(bits) == board.transform(Symmetry.TRANSPOSE).bits
        assert bitboard.canonical(bits) == board.canonical().bits
        assert bitboard.count_empty(bits) == cells.count(0)
        assert bitboard.empty_mask(bits) == sum(16**at for at, tile in enumerate(cells) if not tile)
        assert list(bitboard.empty_cells(bits)) == [at for at in range(16) if not cells[at]]
        assert bitboard.max_exponent(bits) == max(cells)
        if not overflows:
            slid = [board.slide(move) for move in Move]
            assert bitboard.afterstates(bits) == tuple(after.bits for after, _ in slid)
            assert bitboard.gains(bits) == tuple(gain for _, gain in slid)


def test_spawn_deals_a_game_s_tiles():
    game = Game(seed=9)
    assert game.board.bits == bitboard.spawn(bitboard.spawn(0, 9, 0, 0), 9, 1, 0)
    slid = bitboard.move(game.board.bits, move := game.board.legal_moves()[0])
    game.play(move)
    assert game.board.bits == bitboard.spawn(slid, 9, 2)
    assert bitboard.spawn(0x1212_2121_1212_2121, 9, 2) == 0x1212_2121_1212_2121


@pytest.mark.parametrize("kind", [np.uint64, np.int64, np.uint16])
def test_numpy_integers_give_plain_results(kind):
    for name in set(bitboard.__all__):
        rest = {"move": (2,), "gain": (1,), "spawn": (5, 7)}.get(name, ())
        result = getattr(bitboard, name)(kind(0x1102), *map(kind, rest))
        expected = getattr(bitboard, name)(0x1102, *rest)
        assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize("function", [bitboard.move, bitboard.gain])
@pytest.mark.parametrize(
    ("bits", "direction", "error"),
    [(-1, 0, ValueError), (2**64, 2, ValueError), (1.0, 0, TypeError), (1, 4, ValueError),
     (1, -1, ValueError), (1, "west", ValueError), (None, 3, TypeError)],
)  # fmt: skip
def test_bad_arguments_are_refused(function, bits, direction, error):
    with pytest.raises(error, match=r"bits|direction"):
        function(bits, direction)
