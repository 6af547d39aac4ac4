"""`solve`, which leads to both solvers."""

from collections.abc import Callable
from typing import overload

from bitboard2048._util.checks import as_float, check_callback, short_repr
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.solver.cache import Progress
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.formation import Formation, as_formation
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
    """Return the `Solution` of whole games under some `Rules`, or a formation's `EndgameTable`.

    A game is played for the best expected score, or for the best chance of the tile `goal`. An
    endgame is always played for a tile: by default the one that would make 32768. Its formation
    may be given as text, and `big_spawn` is its chance of a new 4.

    Solving uses every core, and is done once: the result is kept in the user's cache folder. What
    cannot fit is refused. `progress` is called with the work done and the total.
    """
    check_callback(progress, "progress")
    if isinstance(rules, Rules):
        if big_spawn is not None:
            raise InvalidValueError("big_spawn is for a formation: give it in the rules")
        return solve_grid(rules, as_goal(goal), progress)
    if not isinstance(rules, Formation | str):
        raise InvalidTypeError(f"rules must be a Rules or a Formation, not {short_repr(rules)}")
    formation = as_formation(rules)
    big_spawn = BIG_SPAWN if big_spawn is None else as_float(big_spawn, "big_spawn")
    return EndgameTable(formation, Endgame.of(formation, goal, big_spawn), progress)
