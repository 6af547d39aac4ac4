"""How many threads a search may use, and sharing out a batch or a board. Values stay the same."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import repeat

import numpy as np

from bitboard2048._util.machine import usable_cores
from bitboard2048._util.signals import uninterrupted
from bitboard2048.search.expectimax import SLICE_NODES, advance
from bitboard2048.search.plans import FixedDepth, Plan
from bitboard2048.search.relay import new_relays
from bitboard2048.search.workspace import Search

_allowed_threads = ContextVar[int | None]("allowed_threads", default=None)


@contextmanager
def using_cores(threads: int | None = None) -> Iterator[None]:
    """Let this thread's deep searches use every core, or at most `threads` of them."""
    token = _allowed_threads.set(min(threads or usable_cores(), usable_cores()))
    try:
        yield
    finally:
        _allowed_threads.reset(token)


def threads_for(plan: Plan, least_depth: int) -> int:
    """Return how many threads to use: one, unless the plan has a fixed `least_depth` or more."""
    is_deep = isinstance(plan, FixedDepth) and plan.depth >= least_depth
    return (_allowed_threads.get() or 1) if is_deep else 1


def most_threads() -> int:
    """Return how many threads work may use that takes every core unless it is told otherwise."""
    return _allowed_threads.get() or usable_cores()


def share_out(work: Callable[[int, int, threading.Event], None], count: int, threads: int) -> None:
    """Cover `range(count)` with calls of `work(start, end, stop)`, which ends early on `stop`."""
    stop = threading.Event()
    if threads == 1 or count <= 1:
        work(0, count, stop)
        return
    work(0, 1, stop)  # compile here, where Ctrl-C can interrupt it
    cuts = np.linspace(1, count, 4 * threads + 1, dtype=int).tolist()
    with ThreadPoolExecutor(threads) as pool:
        try:
            list(pool.map(work, cuts, cuts[1:], repeat(stop)))
        finally:
            stop.set()


@contextmanager
def with_scouts(searches: list[Search], plan: Plan) -> Iterator[Search]:
    """Yield the first of several searches of one board, while threads run the others as scouts.

    The module `relay` tells how they work together.
    """
    relays, stop = new_relays(len(searches)), threading.Event()
    leader, *scouts = (s._replace(relay=relay) for s, relay in zip(searches, relays, strict=True))

    def run_scout(search: Search) -> None:
        while not stop.is_set():
            advance(search, plan, 4 * SLICE_NODES)
            if search.state[0]["level"] < 0:
                return

    advance(leader, plan, 0)  # compile here, where Ctrl-C can interrupt it
    pool = ThreadPoolExecutor(len(scouts))
    try:
        with uninterrupted():
            pool.map(run_scout, scouts)
        yield leader
    finally:
        with uninterrupted():  # or a scout might still be using memory that is lent out again
            stop.set()
            pool.shutdown()
