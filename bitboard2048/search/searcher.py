"""Running the compiled search from Python: on one board, on a batch, or through a whole game."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from bitboard2048.core.moves import Move
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit import any_size, grids
from bitboard2048.jit.ahead import compile_together
from bitboard2048.jit.compiler import Array
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.analysis import by_move
from bitboard2048.search.book import NO_BOOK, list_book_moves, put_book_moves_first
from bitboard2048.search.bulk import ENDED, PAUSED, GameInPlay, play_moves, value_boards
from bitboard2048.search.cells import new_cells_engine
from bitboard2048.search.evaluator import EstimateError, Evaluator
from bitboard2048.search.expectimax import SLICE_NODES, advance
from bitboard2048.search.indirect import bind, new_indirect
from bitboard2048.search.packed import Packed
from bitboard2048.search.plans import ByEffort, Plan
from bitboard2048.search.shrink import shrink, shrinking_leaves
from bitboard2048.search.threads import share_out, threads_for, with_scouts
from bitboard2048.search.units import Unit
from bitboard2048.search.workspace import MAX_DEPTH, Search, new_search

# A search on a grid of more cells gets memory only for the depth that it is asked for.
MAX_CELLS_FOR_ANY_DEPTH = 256
_THREADED_DEPTH = 5  # from which threads pay on one board
_THREADED_BATCH_DEPTH = 4  # and on a batch


class Progress(NamedTuple):
    """The state of a search."""

    values: dict[Move, float] | None  # None until there are any to go by
    depth: int
    nodes: int


class AnySearcher(Protocol):
    """What `Searcher` and `LevelSearcher` have in common. The second takes only a `FixedDepth`."""

    unit: Unit

    def run(self, exponents: Sequence[int], plan: Any) -> Iterator[Progress]: ...

    def value_boards(self, boards: Array, plan: Any) -> Array: ...


class Searcher:
    """Searches with one evaluator. Each running search borrows memory, so threads may share it."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.unit = evaluator, evaluator.unit
        # By engine and greatest depth. A search's estimator is kept beside it, to keep it alive.
        self._idle: dict[tuple[bool, int], list[tuple[Search, Any]]] = {}
        self._points = any_size.points_table(2)

    def run(self, exponents: Sequence[int], plan: Plan) -> Iterator[Progress]:
        """Search one board, yielding after each slice of work. The last yield is the result."""
        tiles, evaluator = list(exponents), self.evaluator
        packs = shrink(tiles, evaluator.terms.shrink, plan.depth) and evaluator.takes_packed
        if not packs:
            check_exponent(max(tiles))
        threads = threads_for(plan, _THREADED_DEPTH) if packs and evaluator.is_costly else 1
        with ExitStack() as stack:
            searches = [stack.enter_context(self._borrow(packs, plan)) for _ in range(threads)]
            for search in searches:
                search.engine.load(search.replies, np.array(tiles, np.int64))
            if threads > 1:
                search = stack.enter_context(with_scouts(searches, plan))
            level = 0
            while level >= 0:
                advance(search, plan, evaluator.slices_at_once * SLICE_NODES)
                level, nodes, depth, by_direction, *_ = search.state.item()
                table = self._with_book(plan, [exponents], by_direction[None])
                values = by_move(table[0].tolist(), evaluator.offset)
                has_values = level < 0 or isinstance(plan, ByEffort)  # which has them at once
                yield Progress(values if has_values else None, depth, nodes)

    def value_boards(self, boards: Array, plan: Plan) -> Array:
        """Return the `(n, 4)` values of rows of exponents, with NaN for a blocked move."""
        values, skipped = self._value_with_engine(self.evaluator.takes_packed, boards, plan)
        if skipped.any():
            values[skipped] = self._value_with_engine(False, boards[skipped], plan)[0]
        return self._with_book(plan, boards, values) + self.evaluator.offset

    def _book(self, plan: Plan) -> Any:
        return self.evaluator.book if plan.big_spawn == BIG_SPAWN else NO_BOOK

    def _with_book(self, plan: Plan, boards: ArrayLike, values: Array) -> Array:
        """Return the `(n, 4)` values of boards, with the book's moves as the best."""
        if (book := self._book(plan)) is not NO_BOOK:
            values = values.astype(np.float64)
            put_book_moves_first(book, np.array(boards, np.int64), values)
        return values

    def _value_with_engine(self, packs: bool, boards: Array, plan: Plan) -> tuple[Array, Array]:
        """Return the values that one engine gives, and a mask of the boards that need the other."""
        values, skipped = np.full((len(boards), 4), np.nan), np.zeros(len(boards), np.bool_)

        def fill(start: int, end: int, stop: threading.Event) -> None:
            part, tiles = boards[:end], np.empty(boards.shape[1], np.int64)
            with self._borrow(packs, plan) as search:
                while start < end and not stop.is_set():
                    start = value_boards(search, plan, part, packs, start, values, skipped, tiles)

        share_out(fill, len(boards), threads_for(plan, _THREADED_BATCH_DEPTH))
        return values, skipped

    def play(self, cells: Array, seed: int, limit: int, plan: Plan) -> bytes:
        """Play a new game on `cells`, in place, for at most `limit` moves. Return the moves."""
        cols, packs = self.evaluator.size[1], self.evaluator.takes_packed
        scratch = np.empty(len(cells), np.int64), np.empty(SLICE_NODES, np.uint8)
        book = self._book(plan)
        game = GameInPlay(cells, cols, np.uint64(seed), limit, packs, book, self._points, *scratch)
        moves = bytearray()
        while True:
            with self._borrow(packs, plan) as search:
                status = PAUSED
                while status == PAUSED:
                    count, status = play_moves(search, plan, game, len(moves))
                    moves += game.new_moves[:count].data
            if status == ENDED:
                return bytes(moves)
            packs = not packs  # the board now needs the other engine

    @contextmanager
    def _borrow(self, packs: bool, plan: Plan) -> Iterator[Search]:
        """Lend an idle search, or a new one, with the packed engine if `packs`."""
        if isinstance(plan, ByEffort) and not self.evaluator.unit.is_risk:
            raise InvalidValueError("only an evaluation of risks can be searched by effort")
        rows, cols = self.evaluator.size
        depth = MAX_DEPTH if rows * cols <= MAX_CELLS_FOR_ANY_DEPTH else plan.depth
        idle = self._idle.setdefault((packs, depth), [])
        try:
            search, estimator = idle.pop()
        except IndexError:
            search, estimator = self._new_search(packs, depth, plan)
        try:
            yield search
        except EstimateError:
            raise self.evaluator.explain(estimator)  # noqa: B904 (it sets its own cause)
        finally:
            search.state["level"] = -1  # it may have been dropped half way
            idle.append((search, estimator))

    def _new_search(self, packs: bool, depth: int, plan: Plan) -> tuple[Search, Any]:
        """Return a new search, and the estimator that it calls."""
        evaluator = self.evaluator
        engine: Any
        if packs:
            engine, estimator = Packed(grids.new_grid(evaluator.size)), evaluator.for_packed()
        else:
            engine = new_cells_engine(evaluator.size, depth)
            estimator = evaluator.for_cells() or shrinking_leaves(evaluator)
        if packs and evaluator.is_cheap:
            return new_search(engine, estimator, evaluator.terms, evaluator.dtype, depth), estimator
        search = new_search(engine, new_indirect(), evaluator.terms, evaluator.dtype, depth)
        arguments = search.estimator, estimator, _leaf_boards(search), search.replies.value
        calls: list[Any] = [(advance, search, plan, SLICE_NODES), (bind, *arguments)]
        if (book := self._book(plan)) is not NO_BOOK:
            no_boards, no_moves = np.empty((0, 16), np.int64), np.empty(0, np.int64)
            calls.append((list_book_moves, book, no_boards, no_moves))
        compile_together(*calls)
        bind(*arguments)
        return search, estimator


def check_exponent(largest: int) -> None:
    """Refuse a board whose largest tile could outgrow a byte during a search."""
    if largest > any_size.MAX_EXPONENT:
        raise InvalidValueError(f"a search takes exponents up to {any_size.MAX_EXPONENT}")


def _leaf_boards(search: Search) -> Array:
    """Return the array from which a search's estimator is given its boards."""
    boards: Array = (
        search.replies.key if isinstance(search.engine, Packed) else search.engine.boards
    )
    return boards
