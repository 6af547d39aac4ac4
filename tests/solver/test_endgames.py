"""Endgame tables against the definition, and against an independent solver's figures."""

import pickle
import random
from functools import cache

import numpy as np
import pytest

from bitboard2048 import Board, Move, Rules, Symmetry
from bitboard2048.agents import ExactAgent, make_agent
from bitboard2048.core.merge_rule import slide
from bitboard2048.evaluation import evaluate
from bitboard2048.review import review
from bitboard2048.review.results import describe_ending
from bitboard2048.solver import Formation, solve
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.formation import NAMES
from tests.support import line_cells

R = "x x x x / x x x x / - - - o / - - - -"
OPENING = "x x x x / x x x x / 2 2 2 4 / - - 2 2"
REAL = Board.parse("16384 4096 1024 256 / 8192 2048 512 128 / 2 2 2 4 / - - 2 2")
X = 15


def by_definition(drawing, goal, big_spawn):
    """The chance after each allowed move on some exponents, with `X` for a locked tile."""
    drawings = [each.replace("/", "").replace(" ", "") for each in drawing.split("+")]
    counting = {
        tuple(mark == "x" for mark in each): [
            at for at in range(16) if each[at] == "o" or "o" not in each
        ]
        for each in drawings
    }

    def moves(cells):
        found = {}
        for move in Move:
            after = list(cells)
            for line in (line_cells(at, move) for at in range(4)):
                for cell, tile in zip(line, slide([cells[c] for c in line], X)[0], strict=True):
                    after[cell] = tile
            if tuple(after) != cells and tuple(tile == X for tile in after) in counting:
                found[move] = chance(tuple(after))
        return found

    @cache
    def chance(after):
        if sum(2**tile for tile in after if 0 < tile < X) > goal + 128:
            return 0
        if any(2 ** after[at] == goal for at in counting[tuple(tile == X for tile in after)]):
            return 1
        empty = [at for at in range(16) if not after[at]]
        return sum(
            odds * max(moves((*after[:at], tile, *after[at + 1 :])).values(), default=0)
            for at in empty
            for tile, odds in ((1, 1 - big_spawn), (2, big_spawn))
        ) / len(empty)

    return moves, list(counting)


def as_text(cells):
    return " ".join("x" if tile == X else str(tile and 2**tile) for tile in cells)


@pytest.mark.parametrize(
    ("drawing", "goal", "big_spawn"),
    [
        ("xxxx/xxxx/x-o-/x---", 16, 0.1),
        ("xxxx/xxxx/xxx-/----", 32, 0.35),
        ("o-xx/--xx/-xxx/xxxx", 8, 0),
        ("xxxx/xxxx/xxo-/x---", 4, 1),
        ("xxxx/xxxx/xo--/xx--", 64, 0.1),
        ("xxxx/xxxx/xxo-/x--- + xxxx/xxxx/-oxx/---x + xxxx/xxxx/xx-o/---x", 16, 0.1),
    ],
)
def test_chances_are_those_of_the_definition(drawing, goal, big_spawn):
    moves, placements = by_definition(drawing, goal, big_spawn)
    table, chance, seen = solve(drawing, goal, big_spawn=big_spawn), random.Random(1), set()
    tiles = [0, 0, 1, 1, 2, *range(1, max(goal.bit_length(), 8))]
    for _ in range(400):
        cells = tuple(X if locked else chance.choice(tiles) for locked in chance.choice(placements))
        expected = moves(cells)
        assert table.values(as_text(cells)) == pytest.approx(expected, abs=3e-7), as_text(cells)
        seen |= {"some" if 0 < value < 1 else value for value in expected.values()}
    assert seen >= {0, 1} and ("some" in seen or goal <= 8)
    assert table.states == table._file.ranking.layer_sizes.sum()


@pytest.mark.parametrize(
    ("drawing", "goal", "chances"),
    [
        (R, 64, [0.982762, 0.982910, 0.982671]),
        (R, 128, [0.782219, 0.782384, 0.782203]),
        (R, 256, [0.124618, 0.124619, 0.124607]),
        (R.replace("o", "-"), 128, [0.795230, 0.795230, 0.795150]),
    ],
)
def test_the_figures_of_an_independent_solver(drawing, goal, chances):
    table = solve(Formation.parse(drawing), goal=goal)
    assert table.values(OPENING) == pytest.approx(dict(zip(Move, chances, strict=False)), abs=2e-5)
    cost = Endgame.of(table.formation, goal, 0.1).cost()
    assert 0.6 < table.path.stat().st_size / cost.disk < 1.3


def test_a_real_board_fits_in_all_eight_orientations():
    table = solve(R, 128)
    upright = table.values(OPENING)
    for symmetry in Symmetry:
        board = REAL.transform(symmetry)
        expected = {symmetry.map_move(move): value for move, value in upright.items()}
        assert table.values(board) == ExactAgent(128, R).values(board) == expected
        row = [expected.get(move, np.nan) for move in Move]
        assert np.array_equal(table.batch_values([board.bits, 0x21]), [row, [np.nan] * 4], True)
    past_four_bits = Board.parse(str(REAL).replace("16384", "131072"))
    assert pickle.loads(pickle.dumps(table)).values(past_four_bits) == upright


def test_a_drawing_in_any_orientation_has_the_same_table_and_is_read_as_drawn():
    mirrored, table = solve("x x x x / x x x x / o - - - / - - - -", 128), solve(R, 128)
    assert mirrored.path == table.path and mirrored.values(OPENING) != table.values(OPENING)
    turned = mirrored.values("x x x x / x x x x / 4 2 2 2 / 2 2 - -")
    assert {Symmetry.MIRROR.map_move(m): v for m, v in turned.items()} == table.values(OPENING)


def test_play_from_a_table_succeeds_as_often_as_it_says():
    table, games, won = solve(R, 128), 3000, 0
    for seed in range(games):
        cells = np.array(REAL.exponents, np.uint8)
        table._play(Rules(), cells, seed, 1000)
        won += cells[11] == 7
    chance = max(table.values(REAL).values())
    assert abs(won / games - chance) < 3 * (chance * (1 - chance) / games) ** 0.5


def test_the_agent_plays_an_endgame_out_and_its_game_can_be_reviewed():
    name, board = f"exact,goal=128,formation={R}", REAL.transform(Symmetry.TURN_LEFT)
    result = evaluate(name, games=40, seed=1, board=board, max_moves=150)
    assert 0.6 < result.tile_rates[32768] < 0.95
    assert result.game("best").score == result.scores.max()
    by_move = evaluate(make_agent(name).__call__, games=3, seed=1, board=board, max_moves=30)
    compiled = evaluate(name, games=3, seed=1, board=board, max_moves=30)
    assert by_move._played.move_logs == compiled._played.move_logs
    with pytest.warns(UserWarning, match=r"the grading stops after \d+ moves"):
        found = review(result.game("best"), name)
    assert "Only part" in describe_ending(found)
    assert found.unit == "chance" and found.accuracy == 100 and 40 < found.moves < 100


@pytest.mark.parametrize(
    ("position", "words"),
    [
        ("2 2 / - -", "endgames are for 4x4"),
        ("0x21", "in no orientation are its 6 largest tiles"),
        ("32k 32k 32k 32k / 32k 32k 32k - / - - - - / - - - 2", "must be tiles of up to 16384"),
    ],
)
def test_a_board_that_does_not_fit_is_refused_before_anything_is_solved(position, words, folder):
    with pytest.raises(ValueError, match=f"does not fit L3: .*{words}"):
        make_agent("exact,goal=512,formation=L3")(Board.parse(position))
    assert not folder.exists()


def test_with_no_allowed_move_the_endgame_is_lost():
    board = Board.parse("16384 4096 1024 256 / 8192 2048 512 128 / 2 4 8 16 / - - - -")
    assert ExactAgent(128, R).values(board) == {}
    with pytest.raises(ValueError, match="would shift a locked tile"):
        ExactAgent(128, "xxxx/xxxx/xxxx/----")(board)


def test_free_tiles_that_would_make_32768_are_over_the_limit_like_any_others():
    assert set(solve(R, 64).values("x x x x / x x x x / 16k 16k 2 4 / - - - 2").values()) == {0}


def test_formations_are_read_as_people_draw_them():
    l3 = Formation.parse("L3")
    assert str(l3) == "x x x - / x x x o / - - o - / - - - -" and l3.free_cells == 10
    assert str(Formation.parse("442")) == "x x x x / x x o - / - - - - / - - - -"
    for text in (
        " l3",
        "4411",
        "XXX.\r\nXXXO\r\n..O.\r\n....\r\n",
        "xxx-xxxo--o-----",
        "'x,x,x,0;x,x,x,o;0,0,o,0;0,0,0,0'",
    ):
        assert Formation.parse(text) == l3
    for name in NAMES:
        assert repr(Formation.parse(str(Formation.parse(name)))) == f"Formation.parse({name!r})"


@pytest.mark.parametrize("name", ["44", "442", "4421", "4431", "444", "4441", "4432", "4442"])
def test_a_numeric_name_counts_the_free_cells_of_each_row(name):
    rows = str(Formation.parse(name)).split(" / ")
    assert "".join(str(4 - row.count("x")) for row in reversed(rows)).rstrip("0") == name


@pytest.mark.parametrize("name", ["t", "442t", "L3t", "L3f"])
def test_moves_lead_to_every_drawing_of_a_formation_whose_tiles_shift(name):
    drawings = [each.replace("/", "").strip().replace("o", "-") for each in NAMES[name].split("+")]
    reached = drawings[:1]
    for drawing in reached:
        for later in set(drawings) - set(reached):
            if any(can_slide_to(drawing, later, direction) for direction in range(4)):
                reached.append(later)
    assert sorted(reached) == sorted(drawings)


def can_slide_to(drawing, later, direction):
    """Whether each locked tile can reach its place. No gap between it and the wall can grow."""
    for at in range(4):
        before, after = (
            [len(gap) for gap in "".join(d[c] for c in line_cells(at, direction)).split("x")[:-1]]
            for d in (drawing, later)
        )
        if len(before) != len(after) or any(a > b for a, b in zip(after, before, strict=True)):
            return False
    return True


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("L4", "use 44, L1, L3"),
        ("free10", "agent deep"),
        ("4442FF-2k", "agent deep"),
        ("3x4", "give it as the size"),
        ("l3t_512", "the formation and the goal apart"),
        ("xxx/xxxo-/--o-/----", "four rows of four"),
        ("x" * 16, "every cell is locked"),
        (f"{R} + {R}", "lock the same cells"),
        (f"{R} + {NAMES['L3']}", "same number of locked"),
        (" " * 20_000, "over the limit"),
    ],
)
def test_a_bad_formation_says_why(text, words):
    with pytest.raises(ValueError, match=words):
        Formation.parse(text)
