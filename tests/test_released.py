"""What version 1.0 wrote or named still works. `v1.pickle` was made by that version."""

import importlib
import pickle

import pytest

from bitboard2048 import Board, Move, Rules, Symmetry
from bitboard2048._util.moved import MOVED
from bitboard2048.formats.profile import best_score_key
from tests.support import DATA


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_module_name_gives_the_very_same_module(old, new):
    assert importlib.import_module(f"bitboard2048.{old}").__name__ == f"bitboard2048.{new}"


def test_its_pickles_open_and_go_on_as_they_did():
    things = pickle.loads((DATA / "v1.pickle").read_bytes())
    game, board = things["game"], Board.parse("4 - 2 - / 8 - - - / - 4 - - / - - - -")
    assert (game.board, game.score, game.turn(0)) == (board, 20, things["turn"])
    assert things["record"].replay().board == board and things["symmetry"] is Symmetry.FLIP
    assert things["wide"].undo() and things["wide"].rules == Rules(3, 5, 3)
    lefts = [agent.values(board)[Move.LEFT] for agent in things["agents"]]
    assert lefts == [19935.625, 0.25, 0.0, 1313.6, 2439.31005859375]
    assert things["agents"][1](board) == Move.DOWN
    assert things["training"].curve[-1].episodes == 200
    assert things["playouts"].scores.tolist() == [1332, 1308, 660]
    assert round(things["comparison"].difference) == -953
    assert things["env"].step(0)[1] == 4 and things["envs"].step([0, 2])[0].sum() == 7


def test_best_scores_keep_their_keys():
    assert best_score_key(Rules()) == "--size 4x4 --start small"
    assert best_score_key(Rules(2, 2)) == "--size 2x2 --start small"
    assert (
        best_score_key(Rules(3, 5, 3, 81, 0.25, "random"))
        == "--size 3x5 --start random --base 3 --target 81 --big-spawn 0.25"
    )
