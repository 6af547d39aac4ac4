"""Perfect play: whole games on small grids, and endgames on 4x4.

>>> from bitboard2048 import Rules
>>> from bitboard2048.solver import solve
>>> solution = solve(Rules(2, 2, start="random"))
>>> solution.states, round(solution.value, 6)
(110, 66.964149)
"""

from typing import TYPE_CHECKING

from bitboard2048._util.lazy import load_on_use

if TYPE_CHECKING:
    from bitboard2048.solver.endgames.formation import Formation
    from bitboard2048.solver.endgames.table import EndgameTable
    from bitboard2048.solver.small_grids.solution import Solution
    from bitboard2048.solver.solving import solve

__all__ = ["EndgameTable", "Formation", "Solution", "solve"]

_HOMES = {
    "solver.endgames.formation": ["Formation"],
    "solver.endgames.table": ["EndgameTable"],
    "solver.small_grids.solution": ["Solution"],
    "solver.solving": ["solve"],
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = load_on_use(globals(), _HOMES)
