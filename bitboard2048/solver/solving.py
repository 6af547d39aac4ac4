"""The one way in to both solvers."""

from collections.abc import Callable
from typing import overload

from bitboard2048._util.checks import as_float, check_callback, shown
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.solver.cache import Progress
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.formation import Formation, as_formation
from bitboard2048.solver.endgames.store import stored_table
from bitboard2048.solver.endgames.table import EndgameTable
from bitboard2048.solver.goals import Goal, as_goal
from bitboard2048.solver.small_grids.solution import Solution
from bitboard2048.solver.small_grids.store import solve_grid


@overload
def solve(rules: Rules, goal: Goal = ..., *, progress: Progress = ...) -> Solution: ...
@overload
def solve(
    rules: Formation | str,
    goal: Goal = ...,
    *,
    progress: Progress = ...,
    big_spawn: float | None = ...,
) -> EndgameTable: ...
def solve(
    rules: Rules | Formation | str,
    goal: int | str = "score",
    *,
    progress: Callable[[int, int], None] | None = None,
    big_spawn: float | None = None,
) -> Solution | EndgameTable:
    """Perfect play: of whole games under some `Rules`, or of the endgame of a `Formation`.

    A game is played for the best expected score, or for the best chance of the tile `goal`. An
    endgame is always played for a tile: by default the one that would make 32768. `big_spawn` is
    for an endgame, whose formation may be given as text.

    It takes every core, and is done once: the result is kept in the user's cache folder. What
    cannot fit is refused. `progress` is called with the work done and its total.
    """
    check_callback(progress, "progress")
    if isinstance(rules, Rules):
        if big_spawn is not None:
            raise InvalidValueError("big_spawn is for a formation: give it in the rules")
        return solve_grid(rules, as_goal(goal), progress)
    if not isinstance(rules, Formation | str):
        raise InvalidTypeError(f"rules must be a Rules or a Formation, not {shown(rules)}")
    formation, odds = as_formation(rules), BIG_SPAWN if big_spawn is None else big_spawn
    endgame = Endgame.of(formation, goal, as_float(odds, "big_spawn"))
    return EndgameTable(formation, endgame, stored_table(endgame, progress))
