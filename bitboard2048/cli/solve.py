"""`solve`."""

from dataclasses import asdict
from time import perf_counter
from typing import Annotated

from typer import Option

from bitboard2048.cli import options as shared
from bitboard2048.cli.output import print_json


@shared.with_groups
def solve(
    rule_options: shared.RuleOptions,
    goal: Annotated[
        str, Option(metavar="score|TILE", help="The best mean score, or the best chance of a tile.")
    ] = "score",
    as_json: shared.Json = False,
) -> None:
    """Work out perfect play on a small grid, for the agent exact. The result is kept."""
    from bitboard2048 import solver

    rules, began = rule_options.rules(start="random"), perf_counter()
    solution = solver.solve(rules, goal)
    if as_json:
        found = {name: getattr(solution, name) for name in ("states", "value", "unit", "goal")}
        print_json(found | {"rules": asdict(rules), "seconds": perf_counter() - began})
        return
    print(shared.as_options(rules))
    print(f"{solution.states:,} states, up to symmetry")
    if solution.goal == "score":
        print(f"Best expected score: {solution.value:,.6f}")
    else:
        print(f"Best chance of {solution.goal}: {solution.value:.6%}")
