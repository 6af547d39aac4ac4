"""A log of boards is a game wherever one is asked for."""

import json

import pytest

from bitboard2048 import Board, Rules
from bitboard2048.agents import ExactAgent
from bitboard2048.cli.judging import Reviewer
from bitboard2048.formats.games import load_game
from bitboard2048.review import review
from bitboard2048.session.store import Store
from tests.support import DATA, played, run


def write_log(path, boards):
    path.write_text(json.dumps([board.to_rows() for board in boards]))
    return path


@pytest.mark.parametrize("name", ["transitions.csv", "history.json"])
def test_another_programs_log_is_reviewed(name):
    result = review(DATA / "logs" / name)
    assert [turn.played.name for turn in result.turns] == ["UP", "LEFT", "DOWN"]
    assert result.score == 12


def test_where_two_moves_fit_the_judge_takes_the_better(tmp_path):
    exact, improved = ExactAgent(), 0
    for seed in range(40):
        moves = played(Rules(2, 3), seed, 999).moves
        boards = [played(Rules(2, 3), seed, count).board for count in range(moves + 1)]
        log = write_log(tmp_path / "log.json", boards)
        by_points, by_command = load_game(log).steps, Reviewer(None).read(str(log)).steps
        for index, turn in enumerate(review(log).turns):
            before, values = boards[index], exact.values(boards[index])
            fitting = [
                move for move in values if boards[index + 1] in dict(before.slide(move)[0].spawns())
            ]
            assert values[turn.played] == max(values[move] for move in fitting)
            assert by_command[index].move == turn.played
            improved += values[turn.played] > values[by_points[index].move]
    assert improved


def test_the_mistakes_of_a_log_are_practised_and_it_joins_the_history_once(home, tmp_path):
    moves = played(Rules(2, 3), 3, 999).moves
    boards = [played(Rules(2, 3), 3, count).board for count in range(moves + 1)]
    log = write_log(tmp_path / "log.json", boards)
    assert Board.parse(run("practice", "--mistakes", log, stdin="board\n").stdout) in boards
    assert run("review", log, "--agent", "greedy", "--mine").returncode == 0
    [entry] = Store(home).entries()
    assert (entry.moves, entry.mine, entry.assisted) == (moves, True, False)
