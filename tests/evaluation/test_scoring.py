"""Goals, illegal answers, spawners, many starts, and adding games. Each way of playing agrees."""

import json
import pickle
import shutil
import sys
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Rules, game_seed, jit
from bitboard2048.agents import ExpectimaxAgent, ExpertAgent, rows_agent
from bitboard2048.agents.spawners import worst
from bitboard2048.errors import AgentError
from bitboard2048.evaluation import compare, evaluate, load_evaluation, rank
from bitboard2048.formats import Record
from tests.support import DATA, played, run


def first_legal(board):
    return board.legal_moves()[0]


@numba.njit
def first_legal_compiled(bits):
    for move in range(4):
        if jit.move(bits, move) != bits:
            return move
    return None


class FirstLegal:
    def play_batch(self, boards, legal):
        return legal.argmax(axis=1)


class Lefty:
    """Answers left, until that is blocked twice in a row."""

    def __init__(self):
        self.asked = None

    def __call__(self, board):
        again, self.asked = board == self.asked, board
        return first_legal(board) if again else Move.LEFT


def facts(result):
    reached = None if result.reached is None else result.reached.tolist()
    return result.scores.tolist(), result.moves.tolist(), result.stopped, reached


STARTS = [played(seed=seed, moves=60).board for seed in range(3)]


@pytest.mark.parametrize(
    "options",
    [{}, {"goal": 64}, {"goal": 16, "boards": STARTS}, {"goal": 128, "max_moves": 90}],
)
def test_every_way_of_playing_gives_the_same_games(options):
    plain, *others = (
        evaluate(agent, games=30, seed=1, **options)
        for agent in (first_legal, first_legal_compiled, FirstLegal())
    )
    assert all(facts(other) == facts(plain) for other in others)
    assert all(other.game(7).board == plain.game(7).board for other in others)
    assert pickle.loads(pickle.dumps(others[0])).game("best").score == plain.scores.max()
    for agent in (ExpectimaxAgent(1), "greedy"):
        slow = ExpectimaxAgent(1).__call__ if agent != "greedy" else evaluate_greedy
        both = (evaluate(each, games=10, seed=1, **options) for each in (agent, slow))
        assert facts(next(both)) == facts(next(both))


def evaluate_greedy(board):
    return max(board.legal_moves(), key=lambda move: board.slide(move)[1])


def test_a_goal_stops_at_the_move_that_merges_it():
    result = evaluate("random", games=60, seed=1, goal=128)
    assert 0 < result.goal_rate == result.reached.mean() < 1
    assert result.moves_to_goal == result.moves[result.reached].mean()
    for at, reached in enumerate(result.reached):
        game = result.game(at)
        assert reached == game.board.has_tile(128) and (reached or game.over)
        assert game.undo() and game.board.max_tile < 128
    start = Board.parse("1024 2 - - / - - - - / - - - - / - - - -")
    assert evaluate("greedy", games=5, seed=1, board=start, goal=32).moves.min() > 7
    with pytest.raises(ValueError, match="only a merge makes"):
        evaluate("random", goal=4)


def test_with_a_goal_agents_are_compared_by_how_often_they_make_it():
    found = compare("random", "greedy", games=40, seed=1, goal=256)
    assert found.difference == pytest.approx(100 * (found.second.goal_rate - found.first.goal_rate))
    shown = run("compare", "random", "greedy", "random", "--goal", 256, "--games", 40, "--seed", 1)
    assert f"{found.second.goal_rate:.2%}" in shown.stdout and "random (3)" in shown.stdout


def test_games_start_from_the_boards_in_turn():
    result = evaluate("random", games=7, seed=1, boards=STARTS)
    assert [result.game(at).start for at in range(7)] == (STARTS * 3)[:7]


def test_illegal_answers_lose_the_game_or_are_skipped():
    class Batched:
        def play_batch(self, boards, legal):
            return np.where(legal[:, 0], 0, np.where(boards % 2, 0, 9))

    lost = evaluate(lambda board: Move.LEFT, games=9, seed=1, on_illegal="lose")
    assert lost.illegal.tolist() == [1] * 9 and not lost.stopped
    assert Move.LEFT not in lost.game(3).board.legal_moves()
    for agent in (Batched(), numba.njit(lambda bits: 0), rows_agent(lambda rows: "a")):
        for rule, count in (("lose", 1), ("skip", 10)):
            other = evaluate(agent, games=9, seed=1, on_illegal=rule)
            assert facts(other) == facts(lost) and other.illegal.tolist() == [count] * 9
    skipped = evaluate(Lefty(), games=5, seed=1, on_illegal="skip")
    assert facts(skipped) == facts(evaluate(first_legal, games=5, seed=1))
    assert skipped.illegal.min() > 0


def test_a_program_that_answers_badly_is_asked_again(tmp_path):
    code = "for n, _ in enumerate(x for x in open(0) if x[0] == 'b'):\n"
    code += "    print('0x2x1x3x'[n % 8], flush=True)"
    (tmp_path / "agent.py").write_text(code)
    command = f"exec:{sys.executable} {tmp_path / 'agent.py'}"
    result = evaluate(command, games=2, seed=1, on_illegal="skip")
    assert result.game(0).over and (result.illegal >= result.moves - 1).all()


def test_a_failure_keeps_the_finished_games_and_their_dataset(tmp_path):
    (tmp_path / "bad.py").write_text(
        "import itertools\ncalls = itertools.count()\n"
        "def agent(board):\n    return 9 if next(calls) == 500 else board.legal_moves()[0]\n"
    )
    done = run(
        "evaluate", "bad.py:agent", "--seed", 1, "--json", "--dataset", "d.npz", cwd=tmp_path
    )
    found, whole = json.loads(done.stdout), evaluate(first_legal, games=9, seed=1)
    count = int((whole.moves.cumsum() <= 500).sum())
    assert (done.returncode, found["partial"], found["games"]) == (1, True, count) and count
    assert len(np.load(tmp_path / "d.npz")["moves"]) == whole.moves[:count].sum()

    @numba.njit
    def fails_at_256(bits):
        return 7 if jit.max_exponent(bits) == 8 else first_legal_compiled(bits)

    with pytest.raises(AgentError, match="returned 7") as failure:
        evaluate(fails_at_256, games=50, seed=1)
    assert 0 < failure.value.finished[0].games < 50


def test_a_strategy_of_rows(tmp_path):
    shutil.copy(DATA / "wasd_strategy.txt", tmp_path / "wasd.py")
    done = run(
        "evaluate", "rows:wasd.py:strategy", "--games", 20, "--seed", 1, "--json", cwd=tmp_path
    )
    assert json.loads(done.stdout)["mean_score"] == 2435.8
    with pytest.raises(AgentError, match="returned 2, not W, A, S, D"):
        evaluate(rows_agent(lambda rows: 2))


def test_a_spawner_chooses_the_tiles(tmp_path):
    def first_gap(after):
        return (*divmod(after.exponents.index(0), 4), 4)

    result = evaluate(first_legal, games=2, seed=1, spawner=first_gap, dataset=tmp_path / "d.npz")
    game, boards = Game(Rules(start="random"), game_seed(1, 0)), []
    while not game.over:
        boards.append(game.board.bits)
        game.play(move := first_legal(game.board), first_gap(game.board.slide(move)[0]))
    assert result.game(0).board == pickle.loads(pickle.dumps(result)).game(0).board == game.board
    assert np.load(tmp_path / "d.npz")["boards"][: len(boards)].tolist() == boards
    with pytest.raises(AgentError, match=r"spawner returned .* is not empty"):
        evaluate("greedy", spawner=lambda after: (0, 0, 2))
    with pytest.raises(ValueError, match="its spawner is first_gap"):
        compare(result, "random")


class Exiting:
    def __array__(self, *arguments, **options):
        sys.exit()


def exiting_later(board):
    yield sys.exit()


@pytest.mark.parametrize("where", ["spawner", "lazy spawner", "start_game", "values", "tensor"])
def test_users_code_that_exits_is_an_agent_that_failed(where, tmp_path):
    agent, options = SimpleNamespace(play_batch=FirstLegal().play_batch), {}
    if where == "start_game":
        agent.start_game = lambda rules, seed: sys.exit()
    elif where == "values":
        agent.values, options = exiting_later, {"dataset": tmp_path / "d", "dataset_values": True}
    elif where == "tensor":
        agent.play_batch = lambda boards, legal: Exiting()
    else:
        options = {"spawner": exiting_later if "lazy" in where else lambda after: sys.exit()}
    with pytest.raises(AgentError, match="raised SystemExit"):
        evaluate(agent, games=2, **options)


def test_a_spawner_that_exits_keeps_the_finished_games_and_their_records_are_assisted(tmp_path):
    (tmp_path / "tiles.py").write_text(
        "import itertools, sys\ncalls = itertools.count()\ndef first_gap(after):\n"
        "    if next(calls) == 900:\n        sys.exit()\n"
        "    return (*divmod(after.exponents.index(0), 4), 2)\n"
    )
    files = ["--out", "r.json", "--record-best", "best.txt"]
    done = run("evaluate", "random", "--spawner", "tiles.py:first_gap", *files, cwd=tmp_path)
    assert done.returncode == 1 and "the spawner raised SystemExit" in done.stderr
    result, record = load_evaluation(tmp_path / "r.json"), Record.load(tmp_path / "best.txt")
    assert result.partial and record.assisted and record.score == result.scores.max()


def test_one_game_is_one_game_and_has_no_histogram():
    shown = run("evaluate", "greedy", "--games", 1, "--max-moves", 5).stdout
    assert "greedy: 1 game\n" in shown and "1 game was stopped" in shown
    assert shown.split()[-4:-1] == ["moves", "a", "second"]
    assert "1 game," in repr(evaluate("greedy", games=1))


def test_the_worst_tile_kills_when_it_can_and_can_be_played_against():
    assert worst(Board.parse("2 8 2 8 / 8 2 8 2 / 2 8 16 2k / 16 32 2 -")) == (3, 3, 4)
    usual, cruel = (evaluate("greedy", games=9, seed=1, spawner=each) for each in (None, "worst"))
    assert cruel.mean_score < usual.mean_score / 2
    start = Board.parse("2 2 - - / - - - - / - - - - / - - - -")
    boards = run("play", "--board", start, "--spawner", "worst", stdin="left\n").stdout.splitlines()
    game = Game(board=start)
    game.play(Move.LEFT, worst(start.slide(Move.LEFT)[0]))
    assert "\n".join(boards[4:]) == str(game.board)


def test_an_extended_result_is_the_longer_run(tmp_path):
    (tmp_path / "starts.txt").write_text("\n".join(hex(board.bits) for board in STARTS))
    options = ["--seed", 5, "--goal", 128, "--boards", "starts.txt", "--json"]
    (tmp_path / "a.json").write_text(run("evaluate", "random", *options, cwd=tmp_path).stdout)
    more = run("evaluate", "random", "--extend", "a.json", "--games", 8, "--json", cwd=tmp_path)
    (tmp_path / "b.json").write_text(more.stdout)
    longer = load_evaluation(tmp_path / "b.json")
    assert facts(longer) == facts(evaluate("random", games=11, seed=5, goal=128, boards=STARTS))
    assert "random (a.json)" in run("compare", "a.json", "b.json", cwd=tmp_path).stdout
    with pytest.raises(ValueError, match="cannot add games of greedy"):
        evaluate("greedy", extend=longer)
    lost = evaluate(Lefty(), games=2, seed=1, on_illegal="lose")
    assert evaluate(Lefty(), games=2, extend=lost).illegal.tolist() == [1] * 4


def test_the_sequential_test_stops_early():
    found = compare("random", "greedy", games=9000, seed=1, until_decided=True)
    assert found.decided and found.games == found.first.games < 60 and found.interval[0] > 0
    assert not found.partial and found.first.scores.tolist() == (
        evaluate("random", games=found.games, seed=1).scores.tolist()
    )
    same = compare("random", "random", games=50, seed=1, until_decided=True)
    assert (same.decided, same.games, same.to_dict()["decided"]) == (False, 50, False)


def test_a_dataset_has_the_agents_values_in_full(tmp_path):
    for agent in (ExpertAgent(1), "greedy"):
        evaluate(
            agent, games=2, seed=1, max_moves=80, dataset=tmp_path / "d.npz", dataset_values=True
        )
        with np.load(tmp_path / "d.npz") as saved:
            assert np.nanargmax(saved["values"], axis=1).tolist() == saved["moves"].tolist()
    with pytest.raises(ValueError, match="an agent with values"):
        evaluate(first_legal, dataset=tmp_path / "d.npz", dataset_values=True)


def test_results_name_their_agents_options_and_stay_text_in_a_notebook():
    def agent(board):
        return first_legal(board)

    agent.__name__ = "<b>$x$"
    found = rank([ExpertAgent(1), ExpertAgent(depth=2), agent, agent], games=2, max_moves=9)
    assert [each.agent for each in found.results[:2]] == [f"ExpertAgent(depth={d})" for d in (1, 2)]
    assert "<b>$x$ (4)" in repr(found) and "a random start" in repr(found.results[0])
    assert "&lt;b&gt;" in found._repr_html_() and "<b>" not in found._repr_html_()
    assert np.asarray(STARTS[0]).tolist() == STARTS[0].to_rows()
