"""`evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bitboard2048.cli import options as shared


@shared.with_groups
def evaluate(
    agent: shared.AgentName,
    rules: shared.RuleOptions,
    notation: shared.Notation,
    run: shared.RunOptions,
    dataset: Annotated[
        Path | None, Option(metavar="FILE.npz", help="Write every board, move and gain.")
    ] = None,
    dataset_values: Annotated[
        bool, Option("--dataset-values", help="Add the agent's value of each move to that.")
    ] = False,
    extend: Annotated[
        Path | None, Option(metavar="RESULT", help="Add the games to this saved result.")
    ] = None,
) -> None:
    """Score an agent over many seeded games, which start at random unless told otherwise."""
    from bitboard2048.cli.scores import run_and_report

    run_and_report([agent], rules, notation, run, dataset, dataset_values, extend)
