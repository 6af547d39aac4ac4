"""Solutions of small grids in the user's cache folder: opens them, and first makes them."""

import os
import warnings
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bitboard2048._util.files import clear_leftovers, os_error_text
from bitboard2048._util.machine import shortage
from bitboard2048._util.signals import uninterrupted
from bitboard2048.core.rules import Rules
from bitboard2048.errors import FormatError, InvalidValueError
from bitboard2048.solver import cache
from bitboard2048.solver.goals import Goal
from bitboard2048.solver.small_grids.kernels import Layers
from bitboard2048.solver.small_grids.problem import DISK_PER_STATE, MEMORY_PER_STATE, Problem
from bitboard2048.solver.small_grids.solution import Solution
from bitboard2048.solver.small_grids.sweep import SolvedLayers, sweep
from bitboard2048.tensor_file import SOLUTION, Array, TensorFile, open_tensors, write_tensors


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
    path = path_of(problem, rules.start)
    with suppress(FormatError):
        _open(path)
        return cost._replace(cached=True)
    try:
        cache.refuse_newer(path)
        problem.check_fits()
    except InvalidValueError as error:
        return cost._replace(obstacle=str(error))
    needed, free = int(cache.DISK_MARGIN * cost.disk), cache.free_disk()
    if needed > free:
        lack = shortage(needed, free, "disk")
        return cost._replace(obstacle=f"solving {rules.rows}x{rules.cols} {lack}")
    return cost


def solve_grid(rules: Rules, goal: Goal, progress: cache.Progress) -> Solution:
    """Return the solution from the cache. One that is missing or damaged is solved and saved."""
    problem = Problem.of(rules, goal)
    problem.warn_if_hopeless(goal, rules.base)
    path = path_of(problem, rules.start)
    with suppress(FormatError, OSError):
        return _load(path, rules, goal)
    cache.refuse_newer(path)
    problem.check_fits()
    with cache.show_progress(progress, problem.last_sum(), "steps") as advance, ExitStack() as lock:
        with suppress(OSError):  # then saving will fail too, and say why
            lock.enter_context(cache.file_lock(path, advance))
            clear_leftovers(path)
        try:
            return _load(path, rules, goal)  # another process may have made it meanwhile
        except (FormatError, OSError) as error:
            fault = str(error)
        cache.refuse_newer(path)
        if os.path.exists(path):  # noqa: PTH110 (Path's raises if a folder is closed)
            warnings.warn(f"{fault}; solving it again", stacklevel=3)
        starts = np.array([cells for cells, _ in problem.starts(rules.start)], np.uint8)
        solved = sweep(problem, starts, advance)
        try:
            _save(path, solved, rules, goal)
            return _load(path, rules, goal)
        except OSError as error:
            warnings.warn(
                f"the solution is not kept in {path}: {os_error_text(error)}", stacklevel=3
            )
            return Solution(rules, goal, solved.states, solved.layers())


def rules_to_solve(rules: Rules) -> Rules:
    """Return the rules to solve so as to play by these.

    A random start can deal every small start too, so one file serves both.
    """
    start = "random" if rules.big_spawn < 1 else rules.start
    return replace(rules, target=None, start=start)  # type: ignore[arg-type]


def known_optimum(rules: Rules) -> float | None:
    """Return the best expected score if the cache has it, and otherwise None."""
    for solved in (rules, rules_to_solve(rules)):
        with suppress(FormatError, OSError):
            file = _open(path_of(Problem.of(rules, "score"), solved.start))
            own_start, small_start = file.read("means", np.float64, (2,))
            return float(own_start if solved.start == rules.start else small_start)
    return None


def path_of(problem: Problem, start: str) -> Path:
    """Return where the solution of a problem from a `start` is kept."""
    (rows, cols), base, big_spawn, exponent = problem
    goal = f"exponent{exponent}" if exponent else f"score-base{base}"
    return cache.cache_folder() / f"{rows}x{cols}-{goal}-{start}-{big_spawn}.v1.safetensors"


def _open(path: Path) -> TensorFile:
    file = open_tensors(path, SOLUTION)
    if file.metadata.get("problem") != path.name:
        raise file.damaged("it is the solution of another game")
    return file


def _load(path: Path, rules: Rules, goal: Goal) -> Solution:
    file = _open(path)
    states, first_sum = file.read("counts", np.uint64, (2,)).tolist()
    ends = file.read("ends", np.uint64, (file.length("ends"),))
    file.read("means", np.float64, (2,))  # only to check it
    count = int(ends.max(initial=0))
    keys = file.read("keys", np.uint64, (count,), mapped=True)
    values = file.read("values", np.float64, (count,), mapped=True)
    for array in (ends, keys, values):
        array.flags.writeable = False
    return Solution(rules, goal, states, Layers(first_sum, ends, keys, values))


def _save(path: Path, solved: SolvedLayers, rules: Rules, goal: Goal) -> None:
    # The first three layers hold every start. Joining them all would double the memory.
    first_layers = SolvedLayers(0, solved.first_sum, solved.keys[:3], solved.values[:3]).layers()
    opening = Solution(rules, goal, 0, first_layers)
    small_start = opening._value_from("small") if rules.big_spawn < 1 else 0
    tensors: dict[str, Array | list[Array]] = {
        "counts": np.array([solved.states, solved.first_sum], np.uint64),
        "means": np.array([opening.value, small_start], np.float64),
        "ends": solved.ends(),
        "keys": solved.keys,
        "values": solved.values,
    }
    with uninterrupted():
        write_tensors(path, SOLUTION, tensors, {"problem": path.name})
