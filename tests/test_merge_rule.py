import json

import pytest

from bitboard2048 import Board, Move
from bitboard2048.core import merge_rule
from tests.support import DATA, listed


@pytest.mark.parametrize(
    ("before", "after", "gain"),
    [
        ("2 2 2 -", "4 2 - -", 4),
        ("2 2 2 2", "4 4 - -", 8),
        ("4 4 8 -", "8 8 - -", 8),
        ("2 - - 2", "4 - - -", 4),
        ("2 4 2 4", "2 4 2 4", 0),
    ],
)
def test_the_pair_nearest_the_wall_merges_first_and_once(before, after, gain):
    assert Board.parse(before).slide(Move.LEFT) == (Board.parse(after), gain)


def test_two_equal_tiles_make_the_next_power_of_the_base():
    assert Board.parse("3 3 9", 3).slide(Move.RIGHT) == (Board.parse("- 9 9", 3), 9)


def test_tiles_at_the_cap_stay_apart():
    assert merge_rule.slide([15, 15, 1, 1], cap=15) == ([15, 15, 2, 0], [2])


def test_both_engines_move_as_the_web_game_does():
    cases = [json.loads(text) for text in (DATA / "moves.jsonl").read_text().splitlines()]
    assert len(cases) == 600
    for case in cases:
        for board in (Board.from_rows(case["board"]), listed(Board.from_rows(case["board"]))):
            assert board.can_move() == case["can_move"]
            for move in Move:
                after, gain = board.slide(move)
                assert {"board": after.to_rows(), "gain": gain} == case[move.name.lower()]
                assert (move in board.legal_moves()) == (after != board)
