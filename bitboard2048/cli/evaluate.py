"""The `evaluate` command, and the options that it shares with `compare`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from bitboard2048.cli import options as shared


@dataclass(frozen=True)
class RunOptions:
    """How `evaluate` and `compare` play their games, and where the results go."""

    games: Annotated[
        int | None, Option(metavar="N", help="How many games to play.  [default: 100]")
    ] = None
    seed: shared.Seed = None
    depth: shared.Depth = None
    weights: shared.Weights = None
    workers: Annotated[int, Option(metavar="W", help="Play in this many processes.")] = 1
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Play on this Dask cluster.")
    ] = None
    max_moves: Annotated[
        int | None, Option(metavar="M", help="Stop each game here; large grids may never end.")
    ] = None
    board: Annotated[
        str | None, Option(metavar="POSITION", help="Start every game from this text or file.")
    ] = None
    boards: Annotated[
        str | None, Option(metavar="FILE", help="Start the games from these positions, in turn.")
    ] = None
    goal: shared.Goal = None
    on_illegal: Annotated[
        Literal["stop", "lose", "skip"],
        Option(help="After an illegal move: end the run, end that game, or ask again."),
    ] = "stop"
    on_error: shared.OnError = None
    spawner: shared.Spawner = None
    batch_size: Annotated[
        int, Option(metavar="N", help="The most games in one call of an agent's play_batch.")
    ] = 1024
    in_flight: shared.InFlight = 1
    timeout: shared.Timeout = None
    plot: shared.Plot = None
    record_best: Annotated[
        Path | None, Option(metavar="FILE", help="Write the best game's record.")
    ] = None
    record_worst: Annotated[
        Path | None, Option(metavar="FILE", help="Write the worst game's record.")
    ] = None
    overwrite: shared.Overwrite = False
    as_json: shared.Json = False


@shared.with_groups
def evaluate(
    agent: shared.AgentName,
    rules: shared.RuleOptions,
    notation: shared.Notation,
    run: RunOptions,
    dataset: Annotated[
        Path | None, Option(metavar="FILE.npz", help="Write every board, move and gain.")
    ] = None,
    dataset_values: Annotated[
        bool, Option("--dataset-values", help="Add the agent's value of each move to that.")
    ] = False,
    extend: Annotated[
        Path | None, Option(metavar="RESULT", help="Add the games to this saved result.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="RESULT", help="Save the result as JSON. It may be the file of --extend."),
    ] = None,
) -> None:
    """Score an agent over many seeded games, which start at random unless told otherwise."""
    from bitboard2048.cli.scores import run_evaluate

    run_evaluate(agent, rules, notation, run, dataset, dataset_values, extend, out)
