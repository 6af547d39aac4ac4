import copy
import pickle

import pytest

from bitboard2048 import Board, Game, Move, Rules, Spawn, Turn, bitboard
from bitboard2048.core import list_engine
from bitboard2048.formats import Record
from tests.support import DEAD, played


@pytest.mark.parametrize("start", ["small", "random"])
def test_both_engines_play_the_same_seeded_games(start):
    for seed in range(30):
        fast, slow = (played(Rules(start=start), seed, 999, engine=e) for e in ("bitboard", "list"))
        assert fast.over and (fast.board, fast.score) == (slow.board, slow.score)
        assert all(fast.turn(index) == slow.turn(index) for index in range(fast.moves))


@pytest.mark.parametrize(("engine", "other"), [("list", bitboard), ("auto", list_engine.Grid)])
def test_each_engine_runs_without_the_other(engine, other, monkeypatch):
    for name in ("slide", "slide_unchecked", "legal_mask", "legal_mask_unchecked", "empty_cells"):
        monkeypatch.setattr(other, name, None, raising=False)
    assert played(engine=engine).moves == 50


def test_a_seed_always_gives_this_game():
    game = Game(seed=1)
    assert game.board == Board.parse("- - - - / - - - - / - 2 - - / 2 - - -")
    game.play(Move.LEFT)
    assert game.turn(0) == Turn(Move.LEFT, Spawn(3, 3, 2), 0, False)


def test_a_blocked_move_changes_nothing_and_draws_nothing():
    board = Board.parse("2 - - / 4 - -")
    game, twin = Game(seed=3, board=board), Game(seed=3, board=board)
    assert game.play(Move.LEFT) is False
    assert (game.board, game.moves, game.undo()) == (board, 0, False)
    assert game.play(Move.RIGHT) and twin.play(Move.RIGHT) and game.board == twin.board


def test_undo_rewinds_the_board_the_score_and_the_stream():
    game = played(moves=80)
    board, score, turns = game.board, game.score, [game.turn(i) for i in range(game.moves)]
    while game.undo():
        pass
    assert (game.board, game.score) == (Game(seed=1).board, 0)
    for turn in turns:
        game.play(turn.move)
    assert (game.board, game.score, game.start) == (board, score, Game(seed=1).board)


def test_a_game_goes_on_past_a_win_and_past_32768():
    game = Game(seed=1, board=Board.from_bits(0xFF))
    assert game.won and game.play(Move.LEFT) and game.won and not game.over
    assert (game.score, game.board.max_tile) == (65536, 65536)
    assert Game(board=Board.parse(DEAD)).over


@pytest.mark.parametrize(
    ("spawn", "words"),
    [((0, 0, 2), "not empty"), ((1, 1, 8), "2 or 4"), ((2, 0, 2), "row"), (5, "row, col, value")],
)
def test_a_bad_given_tile_changes_nothing(spawn, words):
    game = Game(board=Board.parse("2 2 / - -"))
    with pytest.raises((ValueError, TypeError), match=words):
        game.play(Move.LEFT, spawn)
    assert game.moves == game.score == 0
    assert game.play(Move.LEFT, (1, 0, 4)) and game.board == Board.parse("4 - / 4 -")


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_is_independent_and_goes_on_alike(clone):
    game = played(moves=20)
    twin, move = clone(game), game.board.legal_moves()[0]
    twin.play(move)
    assert (game.moves, twin.moves) == (20, 21)
    game.play(move)
    assert game.board == twin.board


def next_tiles(game):
    for _ in range(10):
        game.play(game.board.legal_moves()[0])
    return [game.turn(index).spawn for index in range(-10, 0)]


def test_a_fork_has_the_position_and_score_but_other_tiles():
    game = played(seed=1, moves=20)
    forks = [game.fork(seed) for seed in (0, 1, 2, None)]  # 1 is the game's own seed
    assert {(f.board, f.score, f.moves, f.rules) for f in forks} == {
        (game.board, game.score, 20, game.rules)
    }
    assert next_tiles(game.fork(2)) == next_tiles(game.fork(2))
    tiles = [tuple(next_tiles(each)) for each in (*forks, game)]
    assert len(set(tiles)) == 5 and list(tiles[-1]) == next_tiles(played(seed=1, moves=20))


def test_a_fork_can_be_undone_stored_and_recorded():
    fork = pickle.loads(pickle.dumps(played(moves=20).fork(5)))
    assert fork.undo() and fork.play(fork.board.legal_moves()[0])
    assert [fork.turn(index).given for index in (0, 18, -2, 19, -1)] == [1, 1, 1, 0, 0]
    assert Record.parse(str(Record.from_game(fork))).replay().board == fork.board


def test_a_move_may_be_given_by_name():
    game, twin = Game(seed=1), Game(seed=1)
    assert game.play("left") and twin.play(Move.LEFT) and game.turn(0) == twin.turn(0)
    assert game.turn(0).move is Move.LEFT and game.board == twin.board


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"rules": Rules(5, 5), "engine": "bitboard"}, "4x4 in base 2"),
        ({"rules": Rules(), "board": Board.parse("2 2")}, "board is 1x2"),
        ({"engine": "fast"}, "auto, bitboard, list"),
        ({"seed": -1}, "seed"),
        ({"rules": 7}, "must be a Rules"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, words):
    with pytest.raises((ValueError, TypeError), match=words):
        Game(**arguments)
