"""Solutions in the user's cache folder: found there, or else made and put there."""

import os
import warnings
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bitboard2048._util.files import clear_leftovers, reason
from bitboard2048._util.machine import shortage
from bitboard2048._util.signals import uninterrupted
from bitboard2048.core.rules import Rules
from bitboard2048.errors import FormatError, InvalidValueError, NewerVersionError
from bitboard2048.solver.cache import Progress, cache_folder, free_disk, showing, turn_at
from bitboard2048.solver.goals import Goal
from bitboard2048.solver.small_grids.kernels import Layers
from bitboard2048.solver.small_grids.problem import DISK_PER_STATE, MEMORY_PER_STATE, Problem
from bitboard2048.solver.small_grids.solution import Solution
from bitboard2048.solver.small_grids.sweep import Swept, sweep
from bitboard2048.tensor_file import SOLUTION, TensorFile, open_tensors, write_tensors

_DISK_MARGIN = 1.25  # the size is an estimate, and a disk should not be filled to the brim


class SolutionCost(NamedTuple):
    """What `solve` would take for a small grid. The sizes are estimates, in bytes."""

    cached: bool  # it is solved already, and costs nothing more
    disk: int
    memory: int
    obstacle: str | None  # why it cannot be solved and kept here; None if there is room


def solution_cost(rules: Rules, goal: Goal = "score") -> SolutionCost:
    """Return what `solve(rules, goal)` would take, without solving or writing anything."""
    problem = Problem.of(rules, goal)
    states = problem.estimated_states()
    cost = SolutionCost(False, states * DISK_PER_STATE, states * MEMORY_PER_STATE, None)
    try:
        _open(path_of(problem, rules.start))
    except NewerVersionError as error:
        return cost._replace(obstacle=str(error))
    except FormatError:
        pass  # it is missing or damaged, so it would be solved
    else:
        return cost._replace(cached=True)
    try:
        problem.check_fits()
    except InvalidValueError as error:
        return cost._replace(obstacle=str(error))
    needed, free = int(_DISK_MARGIN * cost.disk), free_disk()
    if needed > free:
        lack = shortage(needed, free, "disk")
        return cost._replace(obstacle=f"solving {rules.rows}x{rules.cols} {lack}")
    return cost


def solve_grid(rules: Rules, goal: Goal, progress: Progress) -> Solution:
    problem = Problem.of(rules, goal)
    problem.warn_if_hopeless(goal, rules.base)
    path = path_of(problem, rules.start)
    with suppress(FormatError, OSError):
        return _load(path, rules, goal)
    problem.check_fits()
    with showing(progress, problem.last_sum(), "steps") as advance, ExitStack() as locks:
        with suppress(OSError):  # then saving will fail too, and say why
            locks.enter_context(turn_at(path, advance))
            clear_leftovers(path)
        try:
            return _load(path, rules, goal)
        except (FormatError, OSError) as error:
            if os.path.exists(path):  # noqa: PTH110 (Path's raises if a folder is closed)
                warnings.warn(f"{error}; solving it again", stacklevel=3)
        swept = sweep(problem, [cells for cells, _ in problem.starts(rules.start)], advance)
        try:
            _save(path, swept, rules, goal)
            return _load(path, rules, goal)
        except OSError as error:
            warnings.warn(f"the solution is not kept in {path}: {reason(error)}", stacklevel=3)
            return Solution(rules, goal, swept.states, swept.layers())


def covering(rules: Rules) -> Rules:
    """The rules to solve for play. A random start includes the small one, so one file does both."""
    return replace(rules, target=None, start="random" if rules.big_spawn < 1 else rules.start)  # type: ignore[arg-type]


def known_optimum(rules: Rules) -> float | None:
    """The best expected score, if it has been solved for."""
    for solved in (rules, covering(rules)):
        with suppress(FormatError, OSError):
            file = _open(path_of(Problem.of(rules, "score"), solved.start))
            return float(file.read("means", np.float64, (2,))[int(solved.start != rules.start)])
    return None


def path_of(problem: Problem, start: str) -> Path:
    (rows, cols), base, big_spawn, exponent = problem
    goal = f"exponent{exponent}" if exponent else f"score-base{base}"
    return cache_folder() / f"{rows}x{cols}-{goal}-{start}-{big_spawn}.v1.safetensors"


def _open(path: Path) -> TensorFile:
    file = open_tensors(path, SOLUTION)
    if file.notes.get("problem") != path.name:
        raise file.damaged("it is the solution of another game")
    return file


def _load(path: Path, rules: Rules, goal: Goal) -> Solution:
    file = _open(path)
    states, first_sum = file.read("counts", np.uint64, (2,)).tolist()
    ends = file.read("ends", np.uint64, (file.length("ends"),))
    file.read("means", np.float64, (2,))
    count = int(ends.max(initial=0))
    keys, values = (
        file.read(name, dtype, (count,), mapped=True)
        for name, dtype in (("keys", np.uint64), ("values", np.float64))
    )
    for array in (ends, keys, values):
        array.flags.writeable = False
    return Solution(rules, goal, states, Layers(first_sum, ends, keys, values))


def _save(path: Path, swept: Swept, rules: Rules, goal: Goal) -> None:
    opening = Swept(0, swept.first_sum, swept.keys[:3], swept.values[:3]).layers()
    first_moves = Solution(rules, goal, 0, opening)
    small = first_moves._value_from("small") if rules.big_spawn < 1 else 0
    tensors = {
        "counts": np.array([swept.states, swept.first_sum], np.uint64),
        "means": np.array([first_moves.value, small], np.float64),
        "ends": swept.ends(),
    }
    layers = {"keys": swept.keys, "values": swept.values}
    with uninterrupted():
        write_tensors(path, SOLUTION, {**tensors, **layers}, {"problem": path.name})
