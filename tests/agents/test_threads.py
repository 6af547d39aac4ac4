import json
import threading

import numba
import numpy as np
import pytest

from bitboard2048 import Board
from bitboard2048.agents import ExpertAgent
from bitboard2048.search import scouts, threads
from bitboard2048.search.evaluator import estimate
from tests.agents.test_expert import CRAMPED, FULL, HARD
from tests.agents.test_memo import Counting
from tests.support import run


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 3)
    return threads.using_cores


@pytest.mark.parametrize("board", [HARD, Board.parse(FULL)])
def test_scouts_change_no_value(three_cores, board):
    agent, running = ExpertAgent(6), threading.active_count()
    alone = agent.analyze(board)
    with three_cores():
        together = agent.analyze(board)
    assert (together.values, together.nodes) == (alone.values, alone.nodes)
    assert sum(map(len, agent._searcher((4, 4))._idle.values())) == 3
    assert threading.active_count() == running


def test_threads_share_a_batch_and_change_no_value(three_cores):
    agent = ExpertAgent(4)
    boards = [board.bits for board, _ in CRAMPED.spawns() + HARD.spawns()]
    with three_cores():
        together = agent.batch_values(boards)
    assert np.array_equal(together, agent.batch_values(boards), equal_nan=True)


def test_the_leader_estimates_only_what_no_scout_left_on_this_lap():
    @numba.njit
    def walk(member, boards, values):
        for at in range(0, len(boards), 64):
            estimate(member, boards[at:], 64, values[at:])

    counts = [Counting(np.zeros(1, np.uint64)) for _ in range(2)]
    leader, scout = scouts.new_team(counts)
    boards = np.arange(1, 3 * scouts._RING_SIZE // 2 + 1, dtype=np.uint64)
    values = np.zeros(len(boards), np.float32)
    walk(scout, boards[: scouts._RING_SIZE], values.copy())
    walk(leader, boards, values)
    assert (values == boards).all()
    assert counts[0].asked[0] == scouts._HEAD_START + scouts._RING_SIZE // 2


def test_analyze_takes_a_number_of_threads():
    one, every = (
        json.loads(run("analyze", str(HARD), "--depth", 5, "--json", *more).stdout)
        for more in (("--threads", 1), ())
    )
    assert one == every
    assert "--threads must be" in run("analyze", str(HARD), "--threads", 0).stderr
