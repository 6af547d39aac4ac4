"""The `estimate` command."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bitboard2048._util.checks import printable
from bitboard2048._util.messages import plural
from bitboard2048.cli import guard
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import print_json, stdout_reserved
from bitboard2048.core.texts import aligned

if TYPE_CHECKING:
    from bitboard2048.evaluation import Estimate

_STAGES_TO_32768 = 32


def estimate(
    agent: shared.AgentName,
    rounds: Annotated[
        int | None, Option(metavar="N", help="Passes through all the stages.  [default: 30]")
    ] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="Go on for this long.")] = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    seed: shared.Seed = None,
    threads: Annotated[
        int | None, Option(metavar="T", help="For a built-in search.  [default: all cores]")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Estimate a strong 4x4 agent's mean score from its stages, far sooner than whole games can."""
    from bitboard2048 import evaluation
    from bitboard2048.agents.names import parse_agents

    guard.check_outputs([], False, [weights], [agent])
    with stdout_reserved():
        [spec] = parse_agents([agent], depth=depth, weights=weights)
        result = evaluation.estimate(spec, rounds, seconds=seconds, seed=seed, threads=threads)
    if as_json:
        print_json(result.to_dict())
    else:
        print(printable(_report(result)))
    if result.partial:
        raise typer.Exit(130)


def _report(result: "Estimate") -> str:
    def row(name: str, form: str, value: float, interval: tuple[float, float] | None) -> list[str]:
        return [name, format(value, form), " to ".join(format(end, form) for end in interval or ())]

    rows = [["", "estimate", "95% interval"]]
    rows += [row("mean score", ",.0f", result.mean_score, result.mean_interval)]
    for tile, rate in list(result.tile_rates.items())[-4:]:
        rows += [row(f"makes {tile}", ".1%", rate, result.tile_intervals[tile])]
    title = (
        f"{result.agent}: {plural(result.rounds, 'round')}, {result.moves:,} moves in "
        f"{result.seconds:,.0f} s, seed {result.seed}{', PARTIAL' if result.partial else ''}"
    )
    return "\n".join([title, "", *aligned(rows), "", *aligned(_stage_rows(result))])


def _stage_rows(result: "Estimate") -> list[list[str]]:
    """Return how often a stage is lost, by how many large tiles it begins with."""
    tries, lost = Counter[tuple[bool, int]](), Counter[tuple[bool, int]]()
    for stage in result.stages:
        kind = stage.stage >= _STAGES_TO_32768, stage.stage.bit_count()
        tries[kind] += stage.tries
        lost[kind] += round(stage.tries * (1 - stage.passed))
    rows = [["stages with", "tries", "lost"]]
    for (is_late, tiles), count in sorted(tries.items()):
        name = f"{plural(tiles, 'tile')} from 1024 up{', after 32768' if is_late else ''}"
        rows += [[name, f"{count:,}", f"{lost[is_late, tiles] / count:.2%}"]]
    return rows
