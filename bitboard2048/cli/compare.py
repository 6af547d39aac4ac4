"""`compare`."""

from bitboard2048.cli import options as shared


@shared.with_groups
def compare(
    first: shared.AgentName,
    second: shared.AgentName,
    rules: shared.RuleOptions,
    run: shared.RunOptions,
) -> None:
    """Play two agents on the same seeds, and say whether the difference is real."""
    from bitboard2048.cli.scores import run_and_report

    run_and_report([first, second], rules.rules(start="random"), run)
