import json
import threading

import numpy as np
import pytest

from bitboard2048 import Board
from bitboard2048.agents import ExpertAgent
from bitboard2048.search import relay, threads
from bitboard2048.search.expectimax import advance
from tests.agents.test_expert import CRAMPED, FULL, HARD
from tests.support import run


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 3)
    return threads.using_cores


@pytest.mark.parametrize(("board", "searches"), [(HARD, 3), (Board.parse(FULL), 1)])
def test_scouts_change_no_value(three_cores, board, searches):
    agent, running = ExpertAgent(6), threading.active_count()
    alone = agent.analyze(board)
    with three_cores():
        together = agent.analyze(board)
    assert (together.values, together.nodes) == (alone.values, alone.nodes)
    assert (
        sum(map(len, agent._searcher((4, 4))._idle.values())) == searches
    )  # only packed ones share
    assert threading.active_count() == running


def test_threads_share_a_batch_and_change_no_value(three_cores):
    agent = ExpertAgent(4)
    boards = [board.bits for board, _ in CRAMPED.spawns() + HARD.spawns()]
    with three_cores():
        together = agent.batch_values(boards)
    assert np.array_equal(together, agent.batch_values(boards), equal_nan=True)


def test_the_leader_takes_only_what_a_scout_left_on_this_lap():
    agent = ExpertAgent(6)
    searcher, plan = agent._searcher((4, 4)), agent._plan(6, (4, 4))

    def search_with(part):
        part.own[:] = part.leader_frame[:] = 0
        with searcher._borrow(True, plan) as search:
            search.engine.load(search.replies, np.array(CRAMPED.exponents))
            advance(search._replace(relay=part), plan, 2**60)
            return search.state["values"].tobytes(), search.state["nodes"].item()

    leader, scout = relay.new_relays(2)
    alone = search_with(leader)
    search_with(scout)
    assert not leader.ring[: relay._HEAD_START].any() and search_with(leader) == alone
    leader.ring[:] &= ~np.uint64(2**32 - 1)  # every total becomes 0
    assert search_with(leader) != alone
    leader.ring[leader.ring > 0] += 1 << relay._LAP
    assert search_with(leader) == alone


def test_analyze_takes_a_number_of_threads():
    one, every = (
        json.loads(run("analyze", str(HARD), "--depth", 5, "--json", *more).stdout)
        for more in (("--threads", 1), ())
    )
    assert one == every
    assert "--threads must be" in run("analyze", str(HARD), "--threads", 0).stderr
