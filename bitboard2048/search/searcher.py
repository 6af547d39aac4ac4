"""Running the compiled search from Python, for any number of threads."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from bitboard2048.core.moves import MOVES, Move
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit import any_size, grids
from bitboard2048.jit.ahead import compile_together
from bitboard2048.jit.compiler import Array
from bitboard2048.search import many
from bitboard2048.search.cells import new_cells_engine
from bitboard2048.search.detached import attach, new_detached
from bitboard2048.search.evaluator import EstimateError, Evaluator
from bitboard2048.search.expectimax import SLICE, advance
from bitboard2048.search.packed import Packed
from bitboard2048.search.plans import ByEffort, Plan
from bitboard2048.search.shrink import shrink, shrinking_leaves
from bitboard2048.search.threads import share_out, threads_for, with_scouts
from bitboard2048.search.workspace import MAX_DEPTH, Search, new_search

ROOMY = 256  # cells. A search of more gets memory only for the depth that it is asked for.
_SCOUTED_DEPTH, _SHARED_DEPTH = 5, 4  # from which threads pay: on one board, and on many


class Progress(NamedTuple):
    """How a search stands."""

    values: dict[Move, float] | None  # None until there are any to go by
    depth: int
    nodes: int


class Searcher:
    """An evaluator, and memory to search with it: as much as there have been searches at once."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self._idle: dict[tuple[bool, int], list[tuple[Search, Any]]] = {}  # with its estimator
        self._points = any_size.points_table(2)

    def run(self, exponents: Sequence[int], plan: Plan) -> Iterator[Progress]:
        """A search that reports after each slice of work."""
        tiles, evaluator = list(exponents), self.evaluator
        packs = shrink(tiles, evaluator.terms.shrink, plan.depth) and evaluator.takes_packed
        if not packs and max(tiles) > any_size.MAX_EXPONENT:
            raise InvalidValueError(f"a search takes exponents up to {any_size.MAX_EXPONENT}")
        threads = threads_for(plan, _SCOUTED_DEPTH) if evaluator.is_costly else 1
        with ExitStack() as stack:
            searches = [stack.enter_context(self._borrowed(packs, plan)) for _ in range(threads)]
            for search in searches:
                search.engine.take(search.replies, np.array(tiles, np.int64))
            if threads > 1:
                search = stack.enter_context(with_scouts(searches, plan, _boards(search)))
            level, offset = 0, evaluator.offset
            while level >= 0:
                advance(search, plan, SLICE)
                level, nodes, depth, values, *_ = search.state.item()
                legal = {
                    m: v + offset for m, v in zip(MOVES, values.tolist(), strict=True) if v == v
                }
                yield Progress(legal if level < 0 or type(plan) is ByEffort else None, depth, nodes)

    def value_boards(self, boards: Array, plan: Plan) -> tuple[Array, Array]:
        """`(n, 4)` values of packed boards, and which were left out for needing over 64 bits."""
        out, left_out = np.full((len(boards), 4), np.nan), np.zeros(len(boards), np.bool_)

        def fill(at: int, end: int, over: threading.Event) -> None:
            tiles = np.empty(16, np.int64)
            with self._borrowed(True, plan) as search:
                while at < end and not over.is_set():
                    at = many.value_boards(search, plan, boards[:end], at, out, left_out, tiles)

        share_out(fill, len(boards), threads_for(plan, _SHARED_DEPTH))
        out += self.evaluator.offset
        return out, left_out

    def play(self, cells: Array, seed: int, limit: int, plan: Plan) -> bytes:
        """Play a game from its start, in place, to its end or for `limit` moves. Returns those."""
        cols, packs = self.evaluator.size[1], self.evaluator.takes_packed
        scratch = np.empty(len(cells), np.int64), np.empty(SLICE, np.uint8)
        play = many.Play(cells, cols, np.uint64(seed), limit, packs, self._points, *scratch)
        path = bytearray()
        while True:
            with self._borrowed(packs, plan) as search:
                outcome = many.PAUSED
                while outcome == many.PAUSED:
                    made, outcome = many.play_moves(search, plan, play, len(path))
                    path += play.path[:made].data
            if outcome == many.ENDED:
                return bytes(path)
            packs = not packs

    @contextmanager
    def _borrowed(self, packs: bool, plan: Plan) -> Iterator[Search]:
        if type(plan) is ByEffort and not self.evaluator.unit.is_risk:
            raise InvalidValueError("only an evaluation of risks can be searched by effort")
        rows, cols = self.evaluator.size
        kind = packs, MAX_DEPTH if rows * cols <= ROOMY else plan.depth
        idle = self._idle.setdefault(kind, [])
        try:
            search, estimator = idle.pop()
        except IndexError:
            search, estimator = self._new_search(*kind, plan)
        try:
            yield search
        except EstimateError:
            raise self.evaluator.explain(estimator)  # noqa: B904 (it sets its own cause)
        finally:
            search.state["level"] = -1  # it may have been dropped half way
            idle.append((search, estimator))

    def _new_search(self, packs: bool, depth: int, plan: Plan) -> tuple[Search, Any]:
        evaluator = self.evaluator
        engine: Any
        if packs:
            engine, estimator = Packed(grids.new_grid(evaluator.size)), evaluator.for_packed()
        else:
            engine = new_cells_engine(evaluator.size, depth)
            estimator = evaluator.for_cells() or shrinking_leaves(evaluator)
        merged = packs and evaluator.is_cheap
        called = estimator if merged else new_detached()
        search = new_search(engine, called, evaluator.terms, evaluator.dtype, depth)
        if not merged:
            parts = called, estimator, _boards(search), search.replies.value
            compile_together((advance, search, plan, SLICE), (attach, *parts))
            attach(*parts)
        return search, estimator


def _boards(search: Search) -> Array:
    """What its estimator is shown."""
    boards: Array = getattr(search.engine, "boards", search.replies.key)
    return boards
