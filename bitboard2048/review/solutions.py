"""Whether a grid's exact solution may judge a game unasked, and what a larger one takes."""

from bitboard2048._util.machine import size_text
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.rules import Rules
from bitboard2048.solver.cache import cache_folder
from bitboard2048.solver.goals import as_goal
from bitboard2048.solver.small_grids.store import SolutionCost, rules_to_solve, solution_cost

SMALL_GRID_CELLS = 9  # a grid of up to this many cells is solved in seconds

_MAX_UNASKED_BYTES = 100_000_000  # a larger solution is written only if the user agrees


def is_solution_at_hand(rules: Rules, goal: int | None) -> bool:
    """Return whether the solution for a goal, or for the score, is in the cache or is small."""
    is_small = rules.rows * rules.cols <= SMALL_GRID_CELLS
    if goal is not None and not is_small:
        return False
    cost = solution_cost(rules_to_solve(rules), goal or "score")
    return cost.cached or (is_small and not cost.obstacle and cost.disk <= _MAX_UNASKED_BYTES)


def large_solution(agent: object, goal: int | None, rules: Rules) -> SolutionCost | None:
    """Return the cost of a large solution that the user should hear of before a game is judged.

    That is one which `agent` is about to write; or with no agent, one for want of which the
    default judge is not the perfect player. Returns None if there is no such solution.
    """
    wanted: object = goal or "score"
    if isinstance(agent, AgentSpec) and agent.is_exact and "formation" not in agent.options:
        wanted = agent.options.get("goal", wanted)
    elif agent is not None or rules.rows * rules.cols > SMALL_GRID_CELLS:
        return None
    cost = solution_cost(rules_to_solve(rules), as_goal(wanted))
    if agent is not None and cost.obstacle:
        return None  # the agent will say so itself, if it does need this solution
    return None if cost.cached or cost.disk <= _MAX_UNASKED_BYTES else cost


def describe_solution(cost: SolutionCost, rules: Rules) -> str:
    """Return a sentence on what a solution takes, or on why it cannot be made here."""
    if cost.obstacle:
        return f"There can be no exact solution here: {cost.obstacle}."
    return (
        f"The exact solution of {rules.rows}x{rules.cols} takes about {size_text(cost.disk)} of "
        f"disk in {cache_folder()}, and {size_text(cost.memory)} of memory while it is made."
    )
