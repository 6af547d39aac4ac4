"""Stored data still opens. Each `v1.N.pickle` was made by that version."""

import copy
import io
import pickle

import pytest

import bitboard2048
from bitboard2048 import Board, Game, Move, Rules, Symmetry
from bitboard2048.formats.profile import best_score_key
from tests.support import DATA, python

VERSIONS = ["1.0", "1.1", "1.2", "1.3"]


def sample(version):
    return (DATA / f"v{version}.pickle").read_bytes()


@pytest.mark.parametrize("version", VERSIONS)
def test_pickled_boards_rules_and_games_open_and_play_on(version):
    stored = pickle.loads(sample(version))
    for old, new in (stored["game"], Game(seed=1)), (stored["wide"], Game(Rules(3, 5, 3), 2)):
        for move in (0, 2, 1, 3, 0, 2):
            new.play(move)
        assert old.play(Move.DOWN) and new.play(Move.DOWN)
        assert (old.rules, old.board, old.score) == (new.rules, new.board, new.score)
        assert old.undo() and new.undo() and old.turn(-1) == new.turn(-1)
    assert (stored["board"], stored["turn"]) == (stored["game"].board, stored["game"].turn(0))
    assert stored["listed"].slide(Move.LEFT)[0].max_tile == 65536
    assert stored["rules"] == Rules(3, 5, 3, 81, 0.25, "random")
    assert stored["symmetry"] is Symmetry.FLIP


def test_an_old_pickle_opens_before_the_package_is_imported():
    code = f"import pickle; print(pickle.loads({sample('1.0')!r})['rules'].target)"
    assert python(code) == "81"


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_new_pickles_name_only_public_names(protocol):
    names = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    stored = pickle.loads(sample("1.2"))
    again = Spy(io.BytesIO(pickle.dumps(stored, protocol))).load()
    assert names and names <= {f"bitboard2048.{name}" for name in bitboard2048.__all__}
    assert again["listed"] == stored["listed"] and again["game"].start == stored["game"].start


def test_an_empty_board_is_copied():
    assert copy.deepcopy(Board.from_bits(0)) == Board.from_bits(0)


def test_best_scores_keep_their_keys():
    assert best_score_key(Rules()) == "--size 4x4 --start small"
    assert best_score_key(Rules(2, 2)) == "--size 2x2 --start small"
    assert (
        best_score_key(Rules(3, 5, 3, 81, 0.25, "random"))
        == "--size 3x5 --start random --base 3 --target 81 --big-spawn 0.25"
    )
