"""`compare`."""

from typing import Annotated

from typer import Argument, Option

from bitboard2048.cli import options as shared


@shared.with_groups
def compare(
    first: shared.AgentName,
    second: Annotated[
        list[str],
        Argument(metavar="AGENT...", help="Any agent may be a file that evaluate --json printed."),
    ],
    rules: shared.RuleOptions,
    notation: shared.Notation,
    run: shared.RunOptions,
    until_decided: Annotated[
        bool,
        Option(
            "--until-decided", help="Play two agents until a test decides, up to --games 10000."
        ),
    ] = False,
) -> None:
    """Play agents on the same seeds, and say which differences are real."""
    from bitboard2048.cli.scores import run_and_report

    run_and_report([first, *second], rules, notation, run, until_decided=until_decided)
