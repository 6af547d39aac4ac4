"""Giving a search more cores. Its values stay the same."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import repeat

import numpy as np

from bitboard2048._util.machine import usable_cores
from bitboard2048._util.signals import uninterrupted
from bitboard2048.jit.compiler import Array
from bitboard2048.search.detached import attach, new_detached
from bitboard2048.search.expectimax import SLICE, advance
from bitboard2048.search.plans import FixedDepth, Plan
from bitboard2048.search.relay import new_team
from bitboard2048.search.workspace import Search

_allowed = ContextVar("allowed", default=1)


@contextmanager
def using_cores(threads: int | None = None) -> Iterator[None]:
    """Let this thread's deep searches use every core, or up to so many."""
    before = _allowed.set(min(threads or usable_cores(), usable_cores()))
    try:
        yield
    finally:
        _allowed.reset(before)


def threads_for(plan: Plan, least_depth: int) -> int:
    return _allowed.get() if type(plan) is FixedDepth and plan.depth >= least_depth else 1


def share_out(work: Callable[[int, int, threading.Event], None], count: int, threads: int) -> None:
    """Have `work` cover parts of a range. It is to stop early once its event is set."""
    over, own = threading.Event(), count if threads == 1 else min(count, 1)
    work(0, own, over)  # compile here, where Ctrl-C can interrupt it
    if own < count:
        cuts = np.linspace(own, count, 4 * threads + 1, dtype=int).tolist()
        with ThreadPoolExecutor(threads) as pool:
            try:
                list(pool.map(work, cuts, cuts[1:], repeat(over)))
            finally:
                over.set()


@contextmanager
def with_scouts(searches: list[Search], plan: Plan, boards: Array) -> Iterator[Search]:
    """The first of some searches of one board, while the others run ahead of it. See `relay`."""
    team, over = new_team([search.evaluator for search in searches]), threading.Event()
    leader, *scouts = teamed = [search._replace(evaluator=new_detached()) for search in searches]
    for search, member in zip(teamed, team, strict=True):
        attach(search.evaluator, member, boards, search.replies.value)

    def scout(search: Search, member: object) -> None:
        """It holds `member`, whose arrays the search knows only by their addresses."""
        while not over.is_set():
            advance(search, plan, 4 * SLICE)
            if search.state[0]["level"] < 0:
                return

    advance(leader, plan, 0)  # compile here, where Ctrl-C can interrupt it
    pool = ThreadPoolExecutor(len(scouts))
    try:
        with uninterrupted():
            pool.map(scout, scouts, team[1:])
        yield leader
    finally:
        with uninterrupted():  # or a scout might outlast the loan of its search
            over.set()
            pool.shutdown()
