"""The turning point and the habits. tools/check_lesson.py measures both on many games."""

import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048.agents import ExpertAgent
from bitboard2048.core.habits import KINDS, Habit, describe_habit, habits_among
from bitboard2048.review import GradedTurn, review
from bitboard2048.review.habits import tally_flaws
from bitboard2048.review.turning_point import find_turning_point
from bitboard2048.search.units import Unit
from tests.support import played

HOME = Board.parse("512 128 8 - / 4 16 2 - / 2 - - - / - 2 - -")
OUT = Board.parse("2 512 128 8 / - 4 16 2 / - - - 2 / - - - -")
OTHER_CORNER = Board.parse("2 8 128 512 / - 4 16 2 / - - - 2 / - - - -")
CUT_OFF = Board.parse("512 2 128 8 / 4 16 2 - / 2 - - - / - - - -")
DEAD = Board.parse("2 512 128 8 / 8 4 16 2 / 2 8 2 4 / 4 2 4 2")
DEAD_CUT_OFF = Board.parse("512 2 128 8 / 8 4 16 2 / 2 8 2 4 / 4 2 4 2")


def turning_point(*spells, fatal=None, grade="good", loss=1e-4, chance=0.5):
    """The turning point of a game that stands on each board for so many moves."""
    boards = [board for board, moves in spells for _ in range(moves)]
    turns = [
        GradedTurn(n, Move.RIGHT, Move.UP, loss, grade, 1.0, chance=chance)
        for n in range(1, len(boards))
    ]
    return find_turning_point(boards, turns, fatal)


def test_the_turning_point_is_where_the_corner_was_left_for_good():
    found = turning_point((HOME, 100), (OUT, 30), (HOME, 70), (OUT, 300), (DEAD, 1), fatal=499)
    assert found.number == 200 and found.text.startswith("Right took the 512 out of its corner")


@pytest.mark.parametrize(
    ("after", "number"),
    [
        ([(OUT, 50), (HOME, 10)], 100),  # passing through is no return
        ([(OUT, 2), (HOME, 10)], 112),
        ([(OUT, 5), (OTHER_CORNER, 30)], 100),
        ([(OUT, 5), (OTHER_CORNER, 40)], 145),
    ],
)
def test_only_a_stay_counts_as_a_return(after, number):
    assert turning_point((HOME, 100), *after, (OUT, 99), (DEAD, 1)).number == number


def test_a_forced_move_is_blamed_on_the_one_that_allowed_it():
    before = Board.parse("512 128 32 8 / 16 8 - 4 / - - - - / - - - -")
    forced = Board.parse("512 128 32 8 / 16 8 4 2 / - - - - / - - - -")
    boards = [HOME] * 60 + [before, forced] + [OUT] * 40 + [DEAD]
    moves = [Move.LEFT] * 61 + [Move.DOWN] * 41
    turns = [GradedTurn(n, move, Move.DOWN, 1e-4, "good", 1.0) for n, move in enumerate(moves, 1)]
    found = find_turning_point(boards, turns, None)
    assert found.number == 61 and found.text.startswith("Left let a new tile force the 512")


def test_with_the_corner_held_it_is_where_the_two_largest_tiles_parted():
    found = turning_point((HOME, 100), (CUT_OFF, 60), (DEAD_CUT_OFF, 1), fatal=159)
    assert found.number == 100 and "the 128 was cut off from the 512" in found.text


def test_the_last_gasp_of_a_lost_game_is_no_turning_point():
    spells = (HOME, 100), (OUT, 5), (DEAD, 1)
    assert turning_point(*spells) is None
    assert turning_point(*spells, fatal=90).number == 90
    assert turning_point(*spells, fatal=103, grade="blunder").number == 100
    assert turning_point(*spells, fatal=103, chance=0.95).number == 100


def test_there_is_none_without_a_corner_to_lose_or_an_error():
    assert turning_point((HOME, 25), (OUT, 300), (DEAD, 1)) is None
    assert turning_point((HOME, 100), (OUT, 300), (DEAD, 1), loss=0, grade="best") is None
    assert turning_point((HOME, 300)) is None


def test_an_open_game_has_one_unless_a_larger_tile_came_since():
    larger = Board.parse("2 1024 2 8 / - 4 16 2 / - - - 2 / - - - -")
    assert turning_point((HOME, 100), (OUT, 50)).number == 100
    assert turning_point((HOME, 100), (OUT, 50), (larger, 5)) is None


def test_a_lapse_needs_a_clearly_worse_move_and_counts_once():
    # Right both leaves the corner and puts off the merge of the 16s.
    board = Board.parse("512 128 8 - / 4 16 2 - / - 16 - - / - - - -")
    moves = [Move.RIGHT] * 6 + [Move.UP] * 4
    costs = [0.01, 0.03, 0.02, 0.01, 0.01, 0.5, 0, 0, 0, 0]
    turns = [GradedTurn(i + 1, moves[i], Move.UP, 0.0, "good", 0.99, costs[i]) for i in range(10)]
    values = np.tile([0.99, 0.9, 0.99, 0.99], (10, 1))
    values[5, Move.RIGHT] = 0.9899
    corner, *others = tally_flaws([board] * 10, turns, values, Unit.SURVIVAL)
    assert corner[2:] == ((1, 2, 3, 4, 5), 9, pytest.approx(1 - 0.99**3 * 0.97 * 0.98), 2)
    assert not any(tally.moves for tally in others)
    assert "5 of the 9 times" in describe_habit(corner) and "7.8%" in describe_habit(corner)


def test_habits_are_the_three_costliest_that_are_too_frequent_for_chance():
    def tally(name, lapses, occasions, cost):
        return Habit(name, KINDS[name].text, tuple(range(lapses)), occasions, cost)

    frequent = [tally(name, 20, 40, cost) for cost, name in enumerate(list(KINDS)[:4])]
    rare, few = tally("buried", 20, 190, 9), tally("late-merge", 3, 3, 9)
    assert habits_among([*frequent, rare, few], 1000) == tuple(frequent[:0:-1])
    assert habits_among(frequent, 40_000) == ()


@pytest.mark.parametrize("is_planted", [False, True])
def test_a_planted_habit_is_named_and_good_play_has_none(is_planted):
    game, agent, planted = Game(seed=5), ExpertAgent(depth=2), []
    while game.moves < 400 and not game.over:
        values, cells = agent.values(game.board), game.board.exponents
        move = max(values, key=values.get)
        corners = [cell for cell in (0, 3, 12, 15) if cells[cell] == max(cells) >= 6]
        if is_planted and corners and game.moves % 10 == 0:
            away = [m for m in values if game.board.slide(m)[0].exponents[corners[0]] < max(cells)]
            move = max(away or values, key=values.get)
            planted.append(game.moves + 1)
        game.play(move)
    habits = review(game, "expert").to_dict()["habits"]
    if is_planted:
        assert habits[0]["name"] == "corner" and len(set(habits[0]["moves"]) - set(planted)) <= 2
    else:
        assert habits == []


@pytest.mark.parametrize("rules", [Rules(1, 5), Rules(2, 2), Rules(2, 3, base=3)])
def test_a_tiny_grid_has_a_lesson_too(rules):
    result = review(played(rules, 1, 999))
    assert result.turning_point == (result.fatal and result.fatal.number)
