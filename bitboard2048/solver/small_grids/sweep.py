"""Solves a small grid, one layer at a time. A layer is all the boards with one sum of tiles.

A move keeps the sum of the tiles, and a new tile adds 2 or 4. So the boards of one sum depend only
on those of the next two sums. A sweep forwards lists the afterstates that games reach, and a sweep
backwards gives each its value: the expected score to come, or the chance of the goal. Only
afterstates (boards after the slide) are kept, since a board's value is that of its best move.

    sum s              sum s + 2          sum s + 4
    boards             boards             boards
      | move        _/^  | move        _/^  | move
    afterstates -a 2   afterstates -a 2   afterstates
          `------------- a new 4 ---------^
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bitboard2048._util.machine import check_memory, usable_cores
from bitboard2048._util.messages import plural
from bitboard2048._util.waiting import Advance
from bitboard2048.jit.ahead import compiling_in_background
from bitboard2048.jit.compiler import Array
from bitboard2048.rng import spawn_odds
from bitboard2048.solver.small_grids import kernels
from bitboard2048.solver.small_grids.problem import Problem

_T = TypeVar("_T")

_SMALLEST_TASK, _LARGEST_TASK = 2048, 1 << 18  # in boards
_BYTES_PER_BOARD = 200  # while its moves and their new tiles are being listed
_NO_BOARDS = np.empty(0, np.uint64)
_NO_LAYER = kernels.HashedLayer(np.zeros(1, kernels.ENTRY))


class SolvedLayers(NamedTuple):
    """The result of `sweep`: each layer's sorted afterstates, and their values."""

    states: int  # how many boards games reach with the player to move
    first_sum: int
    keys: list[Array]
    values: list[Array]

    def ends(self) -> Array:
        """Return offsets: once the layers are joined, layer i runs from entry i to entry i + 1."""
        return np.cumsum([0, *map(len, self.keys)], dtype=np.uint64)

    def layers(self) -> kernels.Layers:
        """Return the layers joined, as the kernels read them."""
        arrays = self.ends(), np.concatenate(self.keys), np.concatenate(self.values)
        for array in arrays:
            array.flags.writeable = False  # like a mapped file's, so that Numba compiles once
        return kernels.Layers(self.first_sum, *arrays)


def sweep(problem: Problem, starts: Array, advance: Advance) -> SolvedLayers:
    """Solve all that follows from `(n, cells)` exponents. Progress runs to `problem.last_sum()`."""
    pool = ThreadPoolExecutor(usable_cores())
    try:
        return _Sweep(problem, pool, advance).run(starts)
    finally:
        pool.shutdown(cancel_futures=True)


def _distinct(parts: list[Array]) -> Array:
    """Return the distinct boards of some arrays, sorted."""
    keys = np.concatenate(parts)
    keys.sort()
    return keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys


class _Sweep:
    def __init__(self, problem: Problem, pool: ThreadPoolExecutor, advance: Advance) -> None:
        self._problem, self._pool, self._advance = problem, pool, advance
        self._grid, self._goal, self._cores = problem.new_grid(), problem.goal_bits, usable_cores()
        self._odds = [(np.uint64(tile), chance) for tile, chance in spawn_odds(problem.big_spawn)]

    def run(self, starts: Array) -> SolvedLayers:
        grid, goal = self._grid, self._goal
        # The backward pass compiles meanwhile. These arguments only give it their types.
        backward_arguments = grid, _NO_BOARDS, *self._odds[0], _NO_LAYER, goal, np.empty(0)
        with compiling_in_background(kernels.add_expected, *backward_arguments):
            by_sum = self._first_boards(starts)
            first_sum = min(by_sum)
            states, keys = self._forwards(by_sum, first_sum)
            # While the other core is still compiling, compile `move_values` by a dummy call.
            empty = SolvedLayers(0, 0, [_NO_BOARDS], [np.empty(0)]).layers()
            kernels.move_values(grid, empty, goal, np.uint64(0), np.empty(4))
        return SolvedLayers(states, first_sum, keys, self._backwards(keys))

    def _first_boards(self, starts: Array) -> dict[int, list[Array]]:
        """Return the starts that are not won, packed and canonical, by the sums of their tiles."""
        keys = np.empty(len(starts), np.uint64)
        kernels.canonical_starts(self._grid, starts, self._goal, keys)
        sums = (1 << starts.astype(np.int32) & ~1).sum(axis=1)  # an empty cell adds 0
        order = sums.argsort()
        totals, firsts = np.unique(sums[order], return_index=True)
        groups = zip(totals.tolist(), np.split(keys[order], firsts[1:]), strict=True)
        return {total: [group[group != 0]] for total, group in groups}

    def _forwards(self, by_sum: dict[int, list[Array]], total: int) -> tuple[int, list[Array]]:
        """List all boards from the sum `total` on. Return their count, and their afterstates."""
        states, last = 0, self._problem.last_sum()
        layers: list[Array] = []
        while by_sum:
            boards = _distinct(by_sum.pop(total, [_NO_BOARDS]))
            check_memory(_BYTES_PER_BOARD * len(boards), "the next layer of the solution")
            afterstates = _distinct(self._in_parallel(self._afterstates, boards))
            layers.append(afterstates)
            if len(afterstates):
                for by_tile in self._in_parallel(self._children, afterstates):
                    for (tile, _), children in zip(self._odds, by_tile, strict=True):
                        by_sum.setdefault(total + 2 ** int(tile), []).append(children)
            states, total = states + len(boards), total + 2
            self._advance(min(total, last) // 2, f"solving: {plural(states, 'state')}")
        return states, layers

    def _backwards(self, layers: list[Array]) -> list[Array]:
        """Return the values of each layer's afterstates."""
        values, last = [np.zeros(len(keys)) for keys in layers], self._problem.last_sum()
        next_layers = [_NO_LAYER] * 2  # after a new 2, and after a new 4

        def fill(grid: Any, keys: Array, out: Array) -> None:
            for tile, chance in self._odds:
                layer = next_layers[int(tile) - 1]
                kernels.add_expected(grid, keys, tile, chance, layer, self._goal, out)

        for done, (keys, out) in enumerate(zip(layers[::-1], values[::-1], strict=True), 1):
            self._in_parallel(fill, keys, out)
            entries = np.zeros(2 * len(keys) + 1, kernels.ENTRY)
            next_layers = [kernels.HashedLayer(entries), next_layers[0]]
            kernels.fill_hashed(entries, keys, out)
            # This pass is the second half of the progress.
            self._advance(last // 2 + last // 2 * done // len(layers), "solving: their values")
        return values

    def _afterstates(self, grid: Any, boards: Array) -> Array:
        out = np.empty(4 * len(boards), np.uint64)
        return _distinct([out[: kernels.make_moves(grid, boards, self._goal, out)]])

    def _children(self, grid: Any, afterstates: Array) -> list[Array]:
        """Return the boards that each size of new tile makes from some afterstates."""
        out = np.empty(grid.size * len(afterstates), np.uint64)
        return [
            _distinct([out[: kernels.add_tiles(grid, afterstates, tile, self._goal, out)]])
            for tile, _ in self._odds
        ]

    def _in_parallel(self, work: Callable[..., _T], *arrays: Array) -> list[_T]:
        """Call `work(grid, *parts)` on parts of equally long arrays, and return the results.

        The first layers are small, so compiling happens in this thread, where Ctrl-C can stop it.
        """
        count = len(arrays[0])
        if count <= _SMALLEST_TASK:
            return [work(self._grid, *arrays)]
        step = min(max(-(-count // self._cores), _SMALLEST_TASK), _LARGEST_TASK)

        def task(start: int) -> _T:
            return work(self._grid, *(array[start : start + step] for array in arrays))

        return list(self._pool.map(task, range(0, count, step)))
