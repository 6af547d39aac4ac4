"""Solving, layer by layer.

A move keeps the sum of the tiles, and a new tile adds 2 or 4. So the boards of one sum depend only
on those of the next two sums. A sweep forwards lists the afterstates that games reach, and a sweep
backwards gives each its value. Only afterstates are kept: a board's value is its best move's.

    sum s              sum s + 2          sum s + 4
    boards             boards             boards
      | move        _/^  | move        _/^  | move
    afterstates  --'   afterstates  --'   afterstates
          `------------- a new 4 ---------^
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bitboard2048._util.machine import check_memory, usable_cores
from bitboard2048._util.waiting import Advance
from bitboard2048.jit.ahead import compiling_beside
from bitboard2048.jit.compiler import Array
from bitboard2048.rng import spawn_odds
from bitboard2048.solver.small_grids import kernels
from bitboard2048.solver.small_grids.problem import Problem, pack

_T = TypeVar("_T")

_LEAST_SHARE, _MOST_SHARE = 2048, 1 << 18  # boards in one task
_NONE = np.empty(0, np.uint64)
_NO_LAYER = kernels.Hashed(np.zeros(1, kernels.ENTRY))


class Swept(NamedTuple):
    states: int
    first_sum: int
    keys: list[Array]
    values: list[Array]

    def ends(self) -> Array:
        return np.cumsum([0, *map(len, self.keys)], dtype=np.uint64)

    def layers(self) -> kernels.Layers:
        arrays = self.ends(), np.concatenate(self.keys), np.concatenate(self.values)
        for array in arrays:
            array.flags.writeable = False  # as mapped ones are, so that the same code serves both
        return kernels.Layers(self.first_sum, *arrays)


def sweep(problem: Problem, starts: Sequence[Sequence[int]], advance: Advance) -> Swept:
    """Solve all that follows some boards. `advance` counts up to the problem's `last_sum`."""
    pool = ThreadPoolExecutor(usable_cores())
    try:
        return _Sweep(problem, pool, advance).run(starts)
    finally:
        pool.shutdown(cancel_futures=True)


def _distinct(parts: list[Array]) -> Array:
    keys = np.concatenate(parts)
    keys.sort()
    return keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys


class _Sweep:
    def __init__(self, problem: Problem, pool: ThreadPoolExecutor, advance: Advance) -> None:
        self._problem, self._pool, self._advance = problem, pool, advance
        self._grid, self._goal, self._cores = problem.new_grid(), problem.goal_bits, usable_cores()
        self._odds = [(np.uint64(tile), chance) for tile, chance in spawn_odds(problem.big_spawn)]

    def run(self, starts: Sequence[Sequence[int]]) -> Swept:
        by_sum: dict[int, list[Array]] = {}
        later = self._grid, _NONE, *self._odds[0], _NO_LAYER, self._goal, np.empty(0)
        with compiling_beside(kernels.add_expected, *later):
            for cells in starts:
                key = kernels.canonical_start(self._grid, pack(self._grid, cells), self._goal)
                total = sum(1 << tile for tile in cells if tile)
                by_sum.setdefault(total, []).append(np.array([key] if key else [], np.uint64))
            first_sum = min(by_sum)
            states, keys = self._forwards(by_sum, first_sum)
            # The other core has the more to compile, so get ready here for reading the result.
            nothing = Swept(0, 0, [_NONE], [np.empty(0)]).layers()
            kernels.move_values(self._grid, nothing, self._goal, np.uint64(0), np.empty(4))
        return Swept(states, first_sum, keys, self._backwards(keys))

    def _forwards(self, waiting: dict[int, list[Array]], total: int) -> tuple[int, list[Array]]:
        states, layers, last = 0, list[Array](), self._problem.last_sum()
        while waiting:
            boards = _distinct(waiting.pop(total, [_NONE]))
            check_memory(200 * len(boards), "the next layer of the solution")
            layers.append(_distinct(self._shared(self._afterstates, boards)))
            for children in self._shared(self._children, layers[-1]) if len(layers[-1]) else ():
                for (tile, _), some in zip(self._odds, children, strict=True):
                    waiting.setdefault(total + 2 ** int(tile), []).append(some)
            states, total = states + len(boards), total + 2
            self._advance(min(total, last) // 2, f"solving: {states:,} states")
        return states, layers

    def _backwards(self, layers: list[Array]) -> list[Array]:
        values, last = [np.zeros(len(keys)) for keys in layers], self._problem.last_sum()
        ahead = [_NO_LAYER] * 2

        def fill(grid: Any, keys: Array, out: Array) -> None:
            for tile, chance in self._odds:
                kernels.add_expected(
                    grid, keys, tile, chance, ahead[int(tile) - 1], self._goal, out
                )

        for done, (keys, out) in enumerate(zip(layers[::-1], values[::-1], strict=True), 1):
            self._shared(fill, keys, out)
            ahead = [kernels.Hashed(np.zeros(2 * len(keys) + 1, kernels.ENTRY)), ahead[0]]
            kernels.fill_hashed(ahead[0].entries, keys, out)
            self._advance(last // 2 + last // 2 * done // len(layers), "solving: their values")
        return values

    def _afterstates(self, grid: Any, boards: Array) -> Array:
        out = np.empty(4 * len(boards), np.uint64)
        return _distinct([out[: kernels.make_moves(grid, boards, self._goal, out)]])

    def _children(self, grid: Any, afterstates: Array) -> list[Array]:
        out = np.empty(grid.size * len(afterstates), np.uint64)
        return [
            _distinct([out[: kernels.add_tiles(grid, afterstates, tile, self._goal, out)]])
            for tile, _ in self._odds
        ]

    def _shared(self, work: Callable[..., _T], *arrays: Array) -> list[_T]:
        """Share some equally long arrays out among the threads.

        The first layers are small. So compiling happens in this thread, where Ctrl-C can stop it.
        """
        count = len(arrays[0])
        if count <= _LEAST_SHARE:
            return [work(self._grid, *arrays)]
        step = min(max(-(-count // self._cores), _LEAST_SHARE), _MOST_SHARE)

        def task(start: int) -> _T:
            grid = self._grid._replace(cells=self._grid.cells.copy())
            return work(grid, *(array[start : start + step] for array in arrays))

        return list(self._pool.map(task, range(0, count, step)))
