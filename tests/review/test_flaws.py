"""The facts that habits are made of, against drawn boards and the plain rule."""

import random

import pytest

from bitboard2048 import Board, Move, Rules, Symmetry
from bitboard2048.core.board import from_cells
from bitboard2048.core.habits import KINDS
from bitboard2048.review import flaws
from bitboard2048.review.flaws import FLAWS, has_flaw, measure_flaws
from tests.support import played

DRAWN = [
    ("corner", "256 64 8 - / 4 16 2 - / 2 - - - / - 2 - -", "right", "left"),
    ("corner", "- 256 64 8 / 4 16 2 - / 2 - - - / - 2 - -", "right", "left"),
    ("wrong-way", "256 64 32 8 / 16 4 2 - / 8 2 - - / 2 - - -", "down", "right"),
    ("forced", "256 64 32 8 / 16 8 - 4 / - - - - / - - - -", "left", "down"),
    ("open-row", "256 64 32 - / 16 4 - 8 / 2 - - - / - - - -", "left", "up"),
    ("buried", "256 64 32 16 / - 2 64 8 / 16 32 4 - / 2 - - -", "left", "right"),
    ("late-merge", "256 64 32 4 / 16 16 2 - / 4 - - 2 / - - - -", "up", "left"),
]


@pytest.mark.parametrize(("name", "position", "flawed", "sound"), DRAWN)
def test_a_flaw_is_seen_in_every_orientation(name, position, flawed, sound):
    for symmetry in Symmetry:
        board = Board.parse(position).transform(symmetry)
        bad, good = (symmetry.map_move(Move[word.upper()]) for word in (flawed, sound))
        assert has_flaw(name, board, bad, good) and not has_flaw(name, board, good, bad)


def test_every_flaw_has_words():
    assert tuple(KINDS) == FLAWS


def forcing_tiles(after):
    """The plain rule, for a board whose corner is the top left and whose anchor row is the top."""
    count = 0
    for board, _ in after.spawns():
        legal = board.legal_moves()
        kept = [m for m in legal if board.slide(m)[0].exponents[0] >= board.exponents[0]]
        count += bool(legal) and set(kept) <= {Move.DOWN}
    return count


def largest_merge(board, move):
    after = board.slide(move)[0].exponents
    made = max((e for e in after if after.count(e) > board.exponents.count(e)), default=0)
    return made if made >= 4 else 0


@pytest.mark.parametrize(("rows", "cols"), [(4, 4), (3, 5), (2, 3)])
def test_forcing_tiles_and_merges_are_as_the_plain_rule_has_them(rows, cols):
    rng, boards = random.Random(rows), []
    for _ in range(300):
        filled = rng.randrange(cols, rows * cols)
        cells = [12, 11, *(rng.choice((0, *range(1, 8))) for _ in range(filled))][: rows * cols]
        boards.append(from_cells(tuple(cells + [0] * (rows * cols - len(cells))), (rows, cols, 2)))
    amounts, seen = dict(zip(FLAWS, measure_flaws(boards), strict=True)), 0
    for index, board in enumerate(boards):
        for move in board.legal_moves():
            after = board.slide(move)[0]
            expected = forcing_tiles(after) if after.exponents[0] == 12 else 0
            assert amounts["forced"][index, move] == expected, (board, move)
            assert amounts["late-merge"][index, move] == -largest_merge(board, move)
            seen += expected > 0
    assert seen > 5


def test_a_long_game_is_measured_in_parts(monkeypatch):
    boards = [played(Rules(3, 4), 1, moves).board for moves in range(0, 60, 7)]
    whole = measure_flaws(boards)
    monkeypatch.setattr(flaws, "_CELLS_AT_ONCE", 30)
    assert whole.any() and (measure_flaws(boards) == whole).all()
