import copy
import pickle
from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitboard2048 import Board, Move, Symmetry, bitboard
from bitboard2048.core import merge_rule
from tests.support import DEAD, listed


@st.composite
def boards(draw):
    rows, cols = draw(st.sampled_from([(4, 4), (4, 4), (1, 1), (1, 4), (5, 1), (2, 3), (5, 5)]))
    base = draw(st.sampled_from([2, 2, 3, 10]))
    tile = st.sampled_from([0, 0, base, base, base**2, base**15, base**17])
    return Board.from_rows([[draw(tile) for _ in range(cols)] for _ in range(rows)], base)


@given(boards())
def test_a_board_survives_every_round_trip(board):
    twins = [
        Board.parse(str(board), board.base),
        Board.from_rows(board.to_rows(), board.base),
        eval(repr(board)),
        pickle.loads(pickle.dumps(board)),
        copy.deepcopy(board),
    ]
    assert {board, *twins} == {board}


@given(boards(), st.sampled_from(Symmetry), st.sampled_from(Move))
def test_moves_map_across_symmetries(board, symmetry, move):
    after, gain = board.slide(move)
    turned = board.transform(symmetry)
    assert turned.slide(symmetry.map_move(move)) == (after.transform(symmetry), gain)
    assert turned.transform(symmetry.inverse) == board


@given(boards())
def test_all_symmetries_share_one_canonical_form(board):
    assert len(board.symmetries()) == (8 if board.rows == board.cols else 4)
    canonical = board.transform(board.canonical_symmetry())
    assert {form.canonical() for form in board.symmetries()} == {canonical}


@given(boards(), st.sampled_from(Move))
def test_a_slide_follows_the_plain_rule(board, move):
    to_left = [Symmetry.IDENTITY, Symmetry.MIRROR, Symmetry.TRANSPOSE, Symmetry.TURN_RIGHT][move]
    turned = board.transform(to_left)
    lines = [
        merge_rule.slide(row) for row in np.reshape(turned.exponents, (turned.rows, -1)).tolist()
    ]
    after, gain = board.slide(move)
    assert list(after.transform(to_left).exponents) == [tile for slid, _ in lines for tile in slid]
    assert gain == sum(board.base ** slid[place] for slid, merged in lines for place in merged)
    assert (move in board.legal_moves()) == (after != board)


@given(boards())
def test_cells_are_read_and_placed_by_row_and_column(board):
    rows, base = board.to_rows(), board.base
    cells = [(row, col) for row in range(board.rows) for col in range(board.cols)]
    assert [board[cell] for cell in cells] == [base**e if e else 0 for e in board.exponents]
    assert [board[cell] for cell in cells] == [tile for row in rows for tile in row]
    assert board[-1, np.int8(-1)] == rows[-1][-1]
    assert board.empty_cells() == tuple(cell for cell in cells if not board[cell])
    placed = [board.place(*cell, tile) for cell in board.empty_cells() for tile in (base, base**2)]
    assert placed == [spawned for spawned, _ in board.spawns()]
    for tile in (0, base**15, base**16):
        rows[-1][0] = tile  # which must not change any board
        assert board.place(-1, 0, tile).slide("up") == Board.from_rows(rows, base).slide(Move.UP)
    assert board.to_rows() != rows


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda board: board[0][1], TypeError, r"board\[row, col\]"),
        (lambda board: list(board), TypeError, "to_rows"),
        (lambda board: board[0, :], TypeError, "a column must be an integer"),
        (lambda board: board[0, 3], IndexError, r"2x3 board has no cell \(0, 3\)"),
        (lambda board: board.place(-3, 0, 2), ValueError, "no cell"),
        (lambda board: board.place(0, 0, 3), ValueError, "3 is no tile in base 2"),
        (lambda board: board.slide("west"), ValueError, "left, right, up, down or 0 to 3"),
    ],
)
def test_mistakes_with_cells_and_moves_name_the_cause(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(Board.parse("2 - - / - 4 -"))


def test_a_move_is_read_from_its_name_or_number():
    assert [Move.parse(text) for text in (" Left", "RIGHT\n", "2", 3)] == list(Move)
    assert Symmetry.MIRROR.map_move("left") is Move.RIGHT
    assert (bitboard.move(0x11, "right"), bitboard.gain(0x11, "left")) == (0x2000, 4)
    for text in ("", "4", "l", "left right", 4):
        with pytest.raises(ValueError, match="0 to 3"):
            Move.parse(text)


def test_the_turns_are_named_as_they_look():
    board = Board.parse("2 4 / 8 16")
    assert board.transform(Symmetry.TURN_RIGHT) == Board.parse("8 2 / 16 4")
    assert board.transform(Symmetry.MIRROR) == Board.parse("4 2 / 16 8")


@pytest.mark.parametrize("engine", [listed, copy.copy])
@pytest.mark.parametrize(
    ("position", "moves"),
    [
        ("8 8 2 4 / 4 2 4 2 / 2 4 2 4 / 4 2 4 2", (Move.LEFT, Move.RIGHT)),  # first row
        ("8 4 2 4 / 8 2 4 2 / 2 4 2 4 / 4 2 4 2", (Move.UP, Move.DOWN)),  # first column
        ("2 4 2 4 / 4 2 4 2 / 2 4 2 8 / 4 2 4 8", (Move.UP, Move.DOWN)),  # last column
        ("2 4 2 8 / 8 2 4 2 / 2 4 2 4 / 4 2 4 2", ()),  # a row's end does not touch the next row
        (DEAD, ()),
    ],
)
def test_a_lone_merge_on_an_edge_counts(engine, position, moves):
    board = engine(Board.parse(position))
    assert (board.legal_moves(), board.can_move(), board.has_empty()) == (moves, bool(moves), False)


def test_an_empty_board_can_move_but_has_no_legal_move():
    board = Board.from_bits(0)
    assert (board.can_move(), board.legal_moves(), board.max_tile) == (True, (), 0)


def test_play_is_exact_past_32768():
    board = Board.from_rows([[16384, 16384, 32768, 0], *[[0] * 4] * 3])
    twice, _ = board.slide(Move.LEFT)
    assert twice.bits == 0xFF
    assert Move.LEFT in twice.legal_moves()
    merged, gain = twice.slide(Move.LEFT)
    assert (merged.max_tile, gain) == (65536, 65536)
    assert merged.has_tile(65536) and not merged.has_tile(32768) and not merged.has_tile(0)
    with pytest.raises(ValueError, match="does not pack"):
        _ = merged.bits


def test_the_engines_give_equal_boards_but_other_rules_do_not():
    board = Board.parse(DEAD)
    assert {board, listed(board)} == {board}
    assert Board.parse("4 -", 2) != Board.parse("9 -", 3) != Board.parse("9 / -", 3)


@pytest.mark.parametrize(
    ("position", "leaves"),
    [
        ("- - - - / - - - - / 2 - - - / - - 2 -", [112, 11508, 1122464]),
        ("2 - - - / 4 8 - - / 16 32 2 - / 512 128 64 4", [24, 796, 25054, 752106]),
        ("2 - 4 / - 2 2 / 8 4 -", [28, 654, 16362, 395056, 9247048]),
    ],
)
def test_move_tree_counts(position, leaves):
    level = Counter([Board.parse(position)])
    for expected in leaves:
        afterstates, following = Counter(), Counter()
        for board, ways in level.items():
            for move in board.legal_moves():
                afterstates[board.slide(move)[0]] += ways
        for after, ways in afterstates.items():
            for child, _ in after.spawns():
                following[child] += ways
        level = following
        assert level.total() == expected


def test_2x2_is_solved():
    seen = set()

    @cache
    def best(board):
        seen.add(board)
        slid = map(board.slide, board.legal_moves())
        return max(
            (g + sum(p * best(b) for b, p in after.spawns()) for after, g in slid), default=0
        )

    empty = Board.parse("- - / - -")
    value = sum(p * q * best(two) for one, p in empty.spawns() for two, q in one.spawns())
    assert value == pytest.approx(66.964149, abs=1e-6)
    assert (len(seen), len({board.canonical() for board in seen})) == (662, 110)


@pytest.mark.parametrize(
    ("rows", "error", "words"),
    [
        ([[2, 4], [2]], ValueError, "row 2 has 1 cells"),
        ([[2, 4], [2, 6]], ValueError, "row 2, cell 2: 6"),
        ([[9, 27]], ValueError, "base=3"),
        ([[1, 2]], ValueError, "cell 1: 1 is no tile"),
        ([[-2]], ValueError, "not -2"),
        ([[2.0]], TypeError, "integer"),
        ([2, 4], TypeError, "row 1 must be a list"),
        ("2 4", TypeError, "Board.parse"),
        ([], ValueError, "empty"),
        ([[0] * 65], ValueError, "1 to 64"),
    ],
)
def test_bad_rows_name_the_cause(rows, error, words):
    with pytest.raises(error, match=words):
        Board.from_rows(rows)


def test_numpy_values_are_taken():
    board = Board.from_rows([np.array([128, 128], np.uint8)], np.int8(2))
    assert board.slide(np.int64(0)) == (Board.parse("256 -"), 256)
