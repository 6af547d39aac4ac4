"""Perfect play on small grids.

>>> from bitboard2048 import Rules
>>> solution = solve(Rules(2, 2, start="random"))
>>> solution.states, round(solution.value, 6)
(110, 66.964149)
"""

from bitboard2048.solver.cache import solve
from bitboard2048.solver.solution import Solution

__all__ = ["Solution", "solve"]
