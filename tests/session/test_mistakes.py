"""What is kept of reviews, and practice from it."""

import json
import shutil

import pytest

from bitboard2048 import Board, Rules
from bitboard2048.agents import GreedyAgent
from bitboard2048.formats import Record
from bitboard2048.review.grading import GradedGame
from bitboard2048.session.drills import from_mistakes
from bitboard2048.session.mistakes import ReviewKeeper, mistakes_to_practise, read_notes
from bitboard2048.session.practice import Practice
from bitboard2048.session.progress import progress
from bitboard2048.session.store import Store
from tests.support import COMMAND, DATA, played, run, start

ROWS = "x x x x / x x x x / - - - o / - - - -"


def reviewed(store, seed):
    game = GradedGame(Record.from_game(played(Rules(2, 4), seed, 999)))
    ReviewKeeper(store).keep(game, mine=True)
    return game


def test_a_reviewed_game_joins_the_history_once_and_leaves_with_its_notes(home):
    store = Store(home)
    game, _ = reviewed(store, 1), reviewed(store, 1)
    [entry] = store.entries()
    assert (entry.score, entry.over, entry.assisted) == (game.record.score, True, False)
    assert read_notes(store, entry.path).accuracies == {
        "exact": game.review.accuracy
    } and not store.resume(None)
    ReviewKeeper(store).keep(GradedGame(game.record, GreedyAgent()))
    assert read_notes(store, entry.path).accuracies == {"exact": game.review.accuracy}
    store.delete(entry)
    assert not list(home.glob("*/*"))


def test_a_mistake_that_is_missed_again_comes_back_sooner(home):
    store = Store(home)
    for seed in (3, 20):
        reviewed(store, seed)
    due = mistakes_to_practise(store)
    costs = [past.mistake.cost for past in due]
    assert len(due) > 5 and costs == sorted(costs, reverse=True)
    practice, boards = Practice(from_mistakes(store, due, None), seed=1), []
    for number in range(5):
        values = practice.drill.judge.values([board := practice.drill.board], 0)[0]
        boards.append(board)
        practice.play((min if number == 1 else max)(board.legal_moves(), key=values.__getitem__))
        if number < 4:
            practice.next()
        if number == 3:
            assert mistakes_to_practise(store)[0] == due[1]
    assert boards == [due[at].board for at in (0, 1, 2, 3, 1)]
    assert (practice.tries, practice.successes) == (5, 4)
    assert mistakes_to_practise(Store(home)) == [*due[4:], due[0], due[2], due[3], due[1]]


def test_progress_is_by_period_and_by_endgame(home):
    store = Store(home)
    games = [reviewed(store, seed) for seed in range(8)]
    [grid] = progress(store, store.entries())
    [whole] = grid.periods(1)
    tiles = [game.boards[-1].max_tile for game in games]
    assert whole.score == pytest.approx(sum(game.record.score for game in games) / 8)
    assert whole.accuracy == pytest.approx(sum(game.review.accuracy for game in games) / 8)
    assert whole.endgames[64] == (sum(tile >= 64 for tile in tiles), 8)
    assert [period.games for period in grid.periods(3)] == [2, 3, 3]
    done = run("history", "--progress", "--plot", home / "progress.svg")
    assert "made 64" in done.stdout and "made 64" in (home / "progress.svg").read_text()
    assert json.loads(run("history", "--progress", "--json").stdout)["progress"][0]["games"] == 8


def test_the_frozen_notes_open_and_damaged_ones_are_set_aside(home):
    shutil.copytree(DATA / "coached-v1", home)
    store = Store(home)
    [entry] = store.entries()
    due = mistakes_to_practise(store)
    assert len(due) == len(read_notes(store, entry.path).mistakes) > 1 and not store.messages
    assert due[0].mistake.cost < due[-1].mistake.cost  # the costliest has been passed
    for text in ('{"version": 1, "streaks": {"a": 1}}', '{"version": 2}'):
        (home / "practice.json").write_text(text)
        assert mistakes_to_practise(store)[0] == due[-1]
    assert "set aside" in store.messages[0] and "newer version" in store.messages[1]


def test_practice_by_lines_grades_each_move_against_the_table():
    position = "x x x x / x x x x / 2 2 2 4 / - - 2 2"
    lines = "down\nright\nretry\nleft\nsideways\nboard\n"
    done = run("practice", position, "--formation", ROWS, "--goal", 64, "--seed", 1, stdin=lines)
    blocked, best, good, board = (line.split(" ", 4) for line in done.stdout.splitlines())
    assert (blocked, best[:4]) == (["blocked", "right"], ["best", "right", "0", "playing"])
    assert good[:2] == ["good", "right"] and " ".join(board) == good[4]
    assert float(good[2]) == pytest.approx(0.982910 - 0.982762, abs=2e-5)
    assert "Tries: 2, Made 64: 0, Chance of 64 with best play: 98.3%" in done.stderr


def test_following_the_best_moves_of_an_opening_makes_the_goal():
    command = [*COMMAND, "practice", "--formation", ROWS, "--goal", 16, "--seed", 1]
    with start(command) as process:

        def answer(line):
            print(line, file=process.stdin, flush=True)
            return process.stdout.readline().split()

        while (best := answer("down"))[0] == "blocked":
            state = answer(best[1])[3]
        _, errors = process.communicate("next\n")
    assert (best, state) == (["over"], "won") and "Made 16: 1" in errors


def test_many_games_are_reviewed_and_then_practised(home, tmp_path):
    for seed in (1, 2):
        Record.from_game(played(Rules(2, 4), seed, 999)).save(tmp_path / f"{seed}.txt")
    assert "`review` a game first" in run("practice", "--mistakes").stderr
    run("review", "1.txt", "--no-history", cwd=tmp_path)
    assert not Store(home).entries()
    games = json.loads(run("review", "1.txt", "2.txt", "--json", cwd=tmp_path).stdout)["games"]
    assert [game["game"] for game in games] == ["1.txt", "2.txt"]
    board = run("practice", "--mistakes", "2.txt", stdin="board\n", cwd=tmp_path).stdout
    worst = max(games[1]["turns"], key=lambda turn: turn["loss"])["number"]
    assert Board.parse(board) == played(Rules(2, 4), 2, worst - 1).board
    assert len(Store(home).entries()) == 2


def test_a_followed_game_survives_a_kill(home):
    with start([*COMMAND, "follow", "--agent", "greedy", "2 2 - / - - - / - - -"]) as process:
        print("left 2 2 2\nup 2 2 4\nundo", file=process.stdin, flush=True)
        assert all(process.stdout.readline() for _ in range(4))
        process.kill()
    [entry] = Store(home).entries()
    assert (entry.moves, entry.score, entry.assisted) == (1, 4, True)
