"""The `compare` command."""

from typing import Annotated

from typer import Argument, Option

from bitboard2048.cli import options as shared
from bitboard2048.cli.evaluate import RunOptions


@shared.with_groups
def compare(
    first: shared.AgentName,
    second: Annotated[
        list[str],
        Argument(metavar="AGENT...", help="Any agent may be a result that evaluate saved."),
    ],
    rules: shared.RuleOptions,
    notation: shared.Notation,
    run: RunOptions,
    until_decided: Annotated[
        bool,
        Option(
            "--until-decided", help="Play two agents until a test decides, up to --games 10000."
        ),
    ] = False,
) -> None:
    """Play agents on the same seeds, and say which differences are real."""
    from bitboard2048.cli.scores import run_compare

    run_compare([first, *second], rules, notation, run, until_decided)
