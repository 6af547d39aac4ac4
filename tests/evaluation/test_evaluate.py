import concurrent.futures
import random
import re
import signal

import numba
import numpy as np
import pytest

from bitboard2048 import Board, Game, Rules, batch, game_seed
from bitboard2048.agents import DeepAgent, GreedyAgent, RandomAgent
from bitboard2048.errors import AgentError, ClusterError
from bitboard2048.evaluation import compare, evaluate, intervals
from bitboard2048.evaluation.players import Player


def test_random_runs_on_the_playouts_and_equals_the_agent_in_python(monkeypatch):
    class InPython(RandomAgent):
        pass

    slow = evaluate(InPython(), games=60, seed=3)
    monkeypatch.setattr(Player, "_play_one_by_one", None)
    fast = evaluate("random", games=150_000, seed=3, workers=2)
    assert np.array_equal(fast.scores, batch.random_playouts(150_000, seed=3).scores)
    assert np.array_equal(fast.scores[:60], slow.scores)
    assert fast.seeds[:60].tolist() == [game_seed(3, index) for index in range(60)]


@pytest.mark.parametrize("name", ["random", "greedy"])
def test_the_best_and_worst_games_are_kept(name):
    result = evaluate(name, games=30, seed=1)
    assert (result.game("best").score, result.game("worst").score) == (
        max(result.scores),
        min(result.scores),
    )
    assert result.game("best").seed == result.seeds[result.scores.argmax()]


def test_workers_change_no_score_even_for_an_agent_that_calls_random(tmp_path):
    path = tmp_path / "dice.py"
    path.write_text("import random\nplay = lambda board: random.choice(board.legal_moves())")
    state = random.getstate()
    here, there = (
        compare(f"{path}:play", GreedyAgent(), games=40, seed=2, workers=n) for n in (1, 2)
    )
    assert np.array_equal(here.first.scores, there.first.scores)
    assert np.array_equal(here.second.scores, there.second.scores)
    assert random.getstate() == state


def test_results_are_merged_as_they_come_and_others_are_played_again(monkeypatch):
    monkeypatch.setattr("bitboard2048.evaluation.played._MAX_LOG_BYTES", 0)
    expected = evaluate("greedy", Rules(2, 2), 50, 1)
    result = evaluate(GreedyAgent().__call__, Rules(2, 2), 50, 1)
    assert np.array_equal(result.scores, expected.scores) and len(result._played.move_logs) == 2
    assert result.game("best").score == max(expected.scores)
    assert [result.game(at).score for at in range(50)] == expected.scores.tolist()


def test_an_agent_is_not_told_the_seed_of_the_tiles():
    class Spy(GreedyAgent):
        def start_game(self, rules, seed):
            self.told = True
            told.append(seed)

        def values(self, board):
            assert self.told
            return super().values(board)

    told = []
    result = evaluate(Spy(), games=5, seed=1)
    assert len(set(told)) == 5 and not set(told) & set(result.seeds.tolist())


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        (lambda board: 0, "left, which is blocked"),
        (lambda board: 140.5, "rates boards goes in expectimax, as its evaluate_board"),
        (lambda board: "west", "returned 'west'"),
        (lambda board: None, "returned None"),
        (lambda board: 7, "returned 7"),
        (lambda board: True, "returned True"),
        (lambda board: 1 / 0, "ZeroDivisionError.*test_evaluate.py"),
        (lambda board: exit(), "SystemExit"),
    ],
)
def test_a_failing_agent_is_reported_with_what_reproduces_it(agent, words):
    with pytest.raises(AgentError, match=words) as caught:
        evaluate(agent, seed=1)
    seed, position = re.search(
        r"seed=(\d+) Rules.*start='random'\)\n.*board: (.*)", str(caught.value)
    ).groups()
    game = Game(Rules(start="random"), int(seed))
    while "blocked" in words and game.play(0):
        pass
    assert game.board == Board.parse(position)


def test_workers_that_cannot_work_say_so(tmp_path):
    with pytest.raises(TypeError, match="cannot be sent"):
        evaluate(lambda board: 0, workers=2)
    (tmp_path / "dies.py").write_text("import os\nplay = lambda board: os._exit(1)")
    with pytest.raises(ClusterError, match="worker failed"):
        evaluate(f"{tmp_path / 'dies.py'}:play", workers=2)


def test_ctrl_c_keeps_the_finished_games():
    def interrupt(done, total):
        if done == 7:
            raise KeyboardInterrupt

    outcome = compare("greedy", "greedy", games=100, seed=1, progress=interrupt)
    assert (outcome.partial, outcome.first.games, outcome.games) == (True, 4, 3)
    assert (outcome.difference, outcome.p_value, outcome.significant) == (0, 1, False)
    assert outcome.interval is None


def test_any_rules_and_a_limit_on_moves():
    result = evaluate("greedy", Rules(6, 6, 10**9), 3, 1, max_moves=40)
    assert (result.moves.tolist(), result.stopped) == ([40] * 3, 3)
    assert result.mean_score == pytest.approx(sum(result.scores) / 3) and result.mean_score > 2**64


def test_tile_rates_count_at_least_each_tile():
    result, finals = evaluate("random", games=500, seed=1), batch.random_playouts(500, 1).boards
    assert result.tile_rates[128] == (batch.max_exponent(finals) >= 7).mean()
    assert (result.tile_rates[2], result.tile_rates[2048]) == (1, 0)
    assert result.median_score == np.median(result.scores)
    assert evaluate("random", games=1).mean_interval is None


def test_intervals_match_the_textbook():
    for freedom, critical in ((1, 12.706), (2, 4.303), (9, 2.262), (30, 2.042), (10**6, 1.960)):
        assert intervals.t_tail(critical, freedom) == pytest.approx(0.05, abs=1e-4)
    values = np.arange(1.0, 11)
    assert intervals.mean_interval(values) == pytest.approx((3.334, 7.666), abs=1e-3)
    assert intervals.paired(np.full(10, 3.334), values).p_value == pytest.approx(0.05, abs=1e-3)
    assert intervals.median_interval(values) == (2, 9)
    assert intervals.median_interval(np.arange(1.0, 101)) == (40, 61)
    assert intervals.median_interval(values[:5]) is None
    assert intervals.rate_interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert intervals.rate_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_randomness_in_compiled_code_repeats():
    draw = numba.njit(lambda count: (np.random.randint(count) + random.randrange(count)) % count)

    def agent(board):
        return board.legal_moves()[draw(len(board.legal_moves()))]

    first, again = (evaluate(agent, games=5, seed=1).scores.tolist() for _ in range(2))
    assert first == again and len(set(first)) > 1


def test_ctrl_c_waits_until_the_futures_are_unlocked(monkeypatch):
    finished = []

    def wait(*arguments, **options):
        signal.raise_signal(signal.SIGINT)
        finished.append(concurrent.futures.wait(*arguments, **options))
        return finished[-1]

    monkeypatch.setattr("bitboard2048.evaluation.scheduling.wait", wait)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    try:
        assert evaluate("random", games=10**6, workers=2).partial and len(finished) == 1
    finally:
        signal.signal(signal.SIGINT, before)


def test_ctrl_c_keeps_the_games_that_a_batched_agent_has_just_finished():
    class Interrupted:
        def play_batch(self, boards, legal):
            if len(boards) < 5:
                raise KeyboardInterrupt
            return legal.argmax(axis=1)

    whole = evaluate(lambda board: board.legal_moves()[0], games=5, seed=1)
    result = evaluate(Interrupted(), games=5, seed=1)
    assert result.partial and result.scores.tolist() == [whole.scores[whole.moves.argmin()]]


def test_an_agent_that_takes_seconds_is_asked_only_in_games_that_have_begun(monkeypatch, tmp_path):
    calls = []

    def values(self, board, moves):
        calls.append("values")
        return dict.fromkeys(moves, 0.5)

    monkeypatch.setattr(DeepAgent, "_values", values)
    monkeypatch.setattr(DeepAgent, "start_game", lambda *_: calls.append("start"))
    evaluate("deep", games=1, max_moves=1, dataset=tmp_path / "d.npz", dataset_values=True)
    assert calls == ["start", "values"] * 2  # the game, and then its values; there is no warm-up


def test_every_game_of_a_long_run_has_its_own_seed():
    seeds = evaluate("random", games=70_000, seed=3, max_moves=1).seeds
    assert seeds.tolist() == [game_seed(3, index) for index in range(70_000)]
