import json

import numpy as np
import pytest

from bitboard2048 import Board, Rules
from bitboard2048.agents import ExpertAgent
from bitboard2048.evaluation import estimate, estimation, evaluate
from bitboard2048.evaluation.options import Options
from bitboard2048.evaluation.players import PlayerSpec
from bitboard2048.evaluation.stage_tries import play_stage, spread_over
from tests.support import run_here

WEAK = "expectimax,depth=1"  # its games last a few stages


@pytest.fixture(autouse=True)
def small_rounds(monkeypatch):
    monkeypatch.setattr(estimation, "_TRIES", 30)


def test_it_agrees_with_whole_games():
    games, stages = evaluate(WEAK, games=1000, seed=1), estimate(WEAK, 30, seed=1)
    (low, high), (our_low, our_high) = games.mean_interval, stages.mean_interval
    assert our_low < high and low < our_high and our_high - our_low < 0.3 * games.mean_score
    assert stages.tile_rates[2048] == pytest.approx(games.tile_rates[2048], abs=0.08)
    assert stages.rounds == 30 and not stages.partial and len(stages.stages) > 2


def test_threads_change_nothing():
    one, two = (estimate(WEAK, 5, seed=2, threads=threads) for threads in (1, 2))
    assert (one.mean_score, one.stages) == (two.mean_score, two.stages)


def test_luck_has_a_mean_of_zero_and_explains_most_outcomes():
    board = Board.parse("16k 8k 4k 2k / 2 256 512 1k / - 4 8 64 / - - 2 4")
    spec = PlayerSpec(ExpertAgent(1), "expert", Options(Rules(), 0))
    tries = play_stage(spec, 31, np.tile(np.array(board.exponents, np.uint8), (200, 1)), 1)
    assert abs(tries.luck.mean()) < 4 * tries.luck.std() / 200**0.5
    assert np.var(tries.passed - tries.luck) < np.var(tries.passed) / 2


def test_every_board_gets_a_fair_share_of_the_next_stage():
    ends, random = np.eye(16, dtype=np.uint8)[:5] * 3, np.random.default_rng(1)
    assert (spread_over(ends, 10, random).sum(axis=0)[:5] == 6).all()
    drawn = sum(spread_over(ends, 2, random).astype(int).sum(axis=0) for _ in range(200))
    assert drawn[:5] / 3 == pytest.approx([80] * 5, abs=25)


def test_ctrl_c_keeps_the_finished_rounds():
    def interrupt(rounds):
        if rounds == 3:
            raise KeyboardInterrupt

    result = estimate(WEAK, 50, seed=1, progress=interrupt)
    assert result.partial and result.mean_score == estimate(WEAK, 3, seed=1).mean_score


def test_the_command_takes_any_agent_and_prints_json():
    done = run_here("estimate", "greedy", "--rounds", 2, "--seed", 1, "--json")
    assert json.loads(done.stdout)["mean_score"] == estimate("greedy", 2, seed=1).mean_score
    with pytest.raises(ValueError, match="rounds"):
        estimate("greedy", 0)
