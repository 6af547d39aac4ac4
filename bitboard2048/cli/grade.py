"""The `grade` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bitboard2048._util.checks import printable
from bitboard2048._util.waiting import only_quick
from bitboard2048.cli import guard
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import print_json, stdout_reserved
from bitboard2048.core.texts import aligned, board_lines
from bitboard2048.errors import AgentError

if TYPE_CHECKING:
    from bitboard2048.evaluation import Grade


def grade(
    agent: shared.AgentName,
    positions: Annotated[
        Path | None,
        Option(metavar="FILE", help="From analyze --each --json, or positions that can be solved."),
    ] = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    in_flight: shared.InFlight = 1,
    timeout: shared.Timeout = None,
    on_error: shared.OnError = None,
    seed: Annotated[int, Option(metavar="S", help="For an agent that uses randomness.")] = 0,
    as_json: shared.Json = False,
) -> None:
    """Grade an agent by a few hundred positions whose exact values are known."""
    from bitboard2048 import evaluation
    from bitboard2048.agents.names import parse_agents

    guard.check_outputs([], False, [positions, weights], [agent])
    only_quick.set(True)
    failure = None
    try:
        with stdout_reserved():
            [spec] = parse_agents([agent], depth=depth, weights=weights)
            result = evaluation.grade(
                spec, positions, seed=seed, in_flight=in_flight, timeout=timeout, on_error=on_error
            )
    except AgentError as error:
        if not any(partial.positions for partial in error.finished):
            raise
        failure, [result] = error, error.finished
    if as_json:
        print_json(result.to_dict())
    else:
        print(printable(_report(result)))
    if failure:
        raise failure
    if result.partial:
        raise typer.Exit(130)


def _report(result: "Grade") -> str:
    lines = [f"{result.agent}: PARTIAL" if result.partial else result.agent, ""]
    lines += aligned(result._table())
    if result.errors:
        lines += ["", result._describe_errors()]
    for answer in result.worst:
        lines += ["", result._describe(answer).capitalize() + ":"]
        lines += [f"    {line}" for line in board_lines(answer.board)]
    if result.unit == "chance":
        lines += ["", "A cost is the chance of winning the endgame that a move gave away."]
    return "\n".join(lines)
