"""The `solve` command: solves a small grid or an endgame, or lists what is solved."""

from dataclasses import asdict
from time import perf_counter
from typing import Annotated

from typer import Option

from bitboard2048._util.checks import printable
from bitboard2048._util.machine import size_text
from bitboard2048._util.messages import plural
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import notice, print_json
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.errors import InvalidValueError


@shared.with_groups
def solve(
    rule_options: shared.RuleOptions,
    goal: Annotated[
        str, Option(metavar="score|TILE", help="The best mean score, or the best chance of a tile.")
    ] = "score",
    as_json: shared.Json = False,
    formation: shared.FormationName = None,
    listing: Annotated[bool, Option("--list", help="Show what is solved, and where.")] = False,
) -> None:
    """Work out perfect play on a small grid or in a 4x4 endgame. The result is kept."""
    if listing:
        if rule_options.given or formation is not None or goal != "score":
            raise InvalidValueError("--list shows all that is solved, and takes only --json")
        _list_cache(as_json)
    elif formation is None:
        _solve_grid(rule_options.rules(start="random"), goal, as_json)
    else:
        _solve_endgame(formation, rule_options.rules(), goal, as_json)


def _solve_grid(rules: Rules, goal: str, as_json: bool) -> None:
    from bitboard2048 import solver

    began = perf_counter()
    solution = solver.solve(rules, goal)
    if as_json:
        fields = {name: getattr(solution, name) for name in ("states", "value", "unit", "goal")}
        print_json(fields | {"rules": asdict(rules), "seconds": perf_counter() - began})
        return
    print(shared.as_options(rules))
    print(f"{plural(solution.states, 'state')}, up to symmetry")
    if solution.goal == "score":
        print(f"Best expected score: {solution.value:,.6f}")
    else:
        print(f"Best chance of {solution.goal}: {solution.value:.6%}")


def _solve_endgame(name: str, rules: Rules, goal: str, as_json: bool) -> None:
    from bitboard2048 import solver
    from bitboard2048.solver.endgames import store
    from bitboard2048.solver.endgames.endgame import Endgame

    if shape_of(rules) != PACKED_SHAPE:
        raise InvalidValueError("--formation is for 4x4 in base 2")
    formation, began = solver.Formation.parse(name), perf_counter()
    endgame = Endgame.of(formation, goal, rules.big_spawn)
    path = store.path_of(endgame)
    was_there = path.exists()
    if not was_there:
        store.check_can_build(endgame, path)
        notice(f"The table for {endgame} has {endgame.cost()}.")
    try:
        table = solver.solve(formation, goal, big_spawn=rules.big_spawn)
        if was_there:
            table._check()
    except KeyboardInterrupt:
        notice("Interrupted. The same command goes on from the last whole layer.")
        raise
    size = path.stat().st_size
    if as_json:
        fields = {"formation": str(formation), "goal": table.goal, "big_spawn": rules.big_spawn}
        figures = {"states": table.states, "bytes": size, "seconds": perf_counter() - began}
        print_json(fields | figures | {"path": str(path)})
        return
    print(f"{formation}, to {table.goal}")
    print(printable(f"{table.states:,} states in {size_text(size)}: {path}"))


def _list_cache(as_json: bool) -> None:
    from bitboard2048.solver.cache import cache_folder
    from bitboard2048.solver.listing import cached_files

    folder, files = cache_folder(), cached_files()
    if as_json:
        tables = [file._asdict() | {"path": str(file.path)} for file in files]
        print_json({"folder": str(folder), "tables": tables})
        return
    total = size_text(sum(file.bytes for file in files))
    print(printable(f"{folder} holds {total}:" if files else f"Nothing is solved yet in {folder}"))
    for file in files:
        label = file.options or ("unknown" if file.newer else "unknown or damaged")
        if file.newer:
            label += " (from a newer version)"
        if not file.finished:
            label += " (unfinished)"
        print(printable(f"{size_text(file.bytes):>9}  {label}\n{'':>9}  in {file.path.name}"))
