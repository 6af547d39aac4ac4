"""`review`."""

from functools import partial
from typing import Annotated

import typer
from typer import Option

from bitboard2048.cli import guard, inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, print_json, stdout_reserved, write_each
from bitboard2048.session.hints import Hinter
from bitboard2048.session.texts import review_report


def review(
    game: shared.GameName,
    agent: shared.Adviser = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    plain: Annotated[bool, Option("--plain", help="Print a report, as in a pipe.")] = False,
    plot: shared.Plot = None,
    theme: shared.Theme = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Grade every move of a game, and find where it went wrong."""
    from bitboard2048.cli import charts, screens

    guard.check_outputs([(plot, guard.CHART)], overwrite, [game, weights], [agent])
    record, hinter = inputs.named_game(game).record, Hinter(agent, depth, weights)
    with stdout_reserved():
        found = screens.graded(record, hinter)
    try:
        write_each(partial(charts.draw_review, found, plot) if plot else None)
    finally:
        if as_json:
            print_json(found.to_dict())
        elif plain or found.partial or not has_terminal():
            print(review_report(found, record))
    if found.partial:
        raise typer.Exit(130)
    if not (as_json or plain) and has_terminal():
        raise typer.Exit(screens.review_then_play(record, found, hinter, theme or ""))
