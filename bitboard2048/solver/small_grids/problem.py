"""A game on a small grid as the solver sees it, and an estimate of how large it is."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import comb, log10
from typing import NamedTuple

import numpy as np

from bitboard2048._util.checks import short_repr
from bitboard2048._util.machine import check_memory
from bitboard2048._util.messages import Message
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import exponent_of
from bitboard2048.errors import InvalidValueError, UnreachableTargetWarning
from bitboard2048.jit import grids
from bitboard2048.jit.compiler import Word
from bitboard2048.rng import spawn_odds
from bitboard2048.search.units import Unit
from bitboard2048.solver.goals import Goal, goal_bits

# An afterstate's key and value take 16 bytes, and there are about 6 afterstates to 10 states.
DISK_PER_STATE = 10
MEMORY_PER_STATE = 14  # at the peak


def pack(grid: grids.PackedGrid, cells: Sequence[int]) -> Word:
    """Return a board's exponents as one packed board."""
    shifts = grid.places[0].tolist()
    return np.uint64(sum(tile << shift for tile, shift in zip(cells, shifts, strict=True)))


class Problem(NamedTuple):
    """All that a solution's values depend on."""

    size: grids.Size
    base: int  # 2 if the goal is a tile, since then the points do not matter
    big_spawn: float
    exponent: int  # of the goal; 0 for the score

    @staticmethod
    def of(rules: Rules, goal: Goal) -> "Problem":
        """Return the problem of playing for a goal under some rules."""
        size, base = (rules.rows, rules.cols), rules.base
        if isinstance(goal, str):
            return Problem(size, base, rules.big_spawn, 0)
        if not (exponent := exponent_of(goal, base)):
            template = "{goal} must be a tile, and {_tile} is no power of {_base}"
            raise InvalidValueError(Message(template, _tile=short_repr(goal), _base=base))
        return Problem(size, 2, rules.big_spawn, exponent)

    @property
    def unit(self) -> Unit:
        return Unit.CHANCE if self.exponent else Unit.POINTS

    @property
    def cells(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def largest(self) -> int:
        """The exponent of the largest tile that the grid can make."""
        return self.cells + 1 if self.big_spawn > 0 else self.cells

    @property
    def goal_bits(self) -> Word:
        return goal_bits(self.exponent)

    def new_grid(self) -> grids.PackedGrid:
        """Return the grid for the kernels, for one thread."""
        return grids.new_packed_grid(self.size, self.base)

    def last_sum(self) -> int:
        """Return the largest sum of tiles that a game from a usual start has before it is won."""
        top = min(self.largest, self.exponent - 1) if self.exponent else self.largest
        return sum(2 ** min(top, self.largest - rank) for rank in range(self.cells))

    def starts(self, start: str) -> Iterator[tuple[list[int], float]]:
        """Yield the exponents of each first board, with its chance."""
        odds = spawn_odds(self.big_spawn if start == "random" else 0)
        for places in combinations(range(self.cells), 2):
            for (first, p), (second, q) in product(odds, odds):
                cells = [0] * self.cells
                cells[places[0]], cells[places[1]] = first, second
                yield cells, p * q / comb(self.cells, 2)

    def estimated_states(self) -> int:
        """Return a count of states that is from half the true one to three times it, where known.

        The kth largest tile must be built in the cells that the larger ones leave. The boards that
        respect this are counted as parking functions are. The share of them that games reach is
        fitted to known counts.
        """
        cells, choices = self.cells, 1 + len(spawn_odds(self.big_spawn))
        boards = choices * (cells + choices) ** (cells - 1)
        boards = boards * 14 * 84**cells // (10 * 100**cells)  # times 1.4 * 0.84**cells, exactly
        if self.exponent:
            boards = min(boards, min(self.exponent, self.largest + 1) ** cells * 6 // 10)
        symmetries = 8 if self.size[0] == self.size[1] else 4
        return max(1, int(boards // symmetries))

    def check_fits(self) -> None:
        """Refuse at once what cannot be solved on this machine."""
        states, name = self.estimated_states(), "{}x{}".format(*self.size)
        try:
            if states > 10**15 or self.cells > grids.MAX_CELLS:
                raise InvalidValueError(
                    f"solving {name} takes about 10**{int(log10(states))} states, and the "
                    f"limits are {grids.MAX_CELLS} cells and as many states as fit in memory"
                )
            purpose = f"solving {name}, of about {states:.1e} states,"
            check_memory(states * MEMORY_PER_STATE, purpose)
        except InvalidValueError as error:
            if self.size != grids.FULL:
                raise
            template = "{_fault}; an endgame there can be solved, given its {formation}"
            raise InvalidValueError(Message(template, _fault=error)) from None

    def warn_if_hopeless(self, goal: Goal, base: int) -> None:
        """Warn if the goal is a larger tile than the grid can make."""
        if self.exponent > self.largest:
            warnings.warn(
                f"goal {short_repr(goal)} is out of reach: "
                f"tiles stop at {short_repr(base**self.largest)}",
                UnreachableTargetWarning,
                stacklevel=4,
            )
