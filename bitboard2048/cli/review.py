"""The `review` command."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bitboard2048._util.checks import printable
from bitboard2048._util.files import write_atomically
from bitboard2048._util.signals import postponed
from bitboard2048._util.waiting import only_quick
from bitboard2048.cli import guard, inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, print_json, stdout_reserved, write_each
from bitboard2048.errors import InvalidValueError
from bitboard2048.formats.record import Record
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySettings

if TYPE_CHECKING:
    from bitboard2048.review.grading import GradedGame


def review(
    games: Annotated[
        list[str],
        Argument(metavar="GAME...", help="Records, saves, replays, logs, or ids from history."),
    ],
    agent: shared.JudgeName = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    formation: shared.FormationName = None,
    goal: shared.Goal = None,
    plain: Annotated[bool, Option("--plain", help="Print a report, as in a pipe.")] = False,
    plot: shared.Plot = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write the review as one web page.")
    ] = None,
    theme: shared.Theme = None,
    mine: Annotated[
        bool, Option("--mine", help="You played these games: count them in your statistics.")
    ] = False,
    no_history: shared.NoHistory = False,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Grade every move of a game, and find where it went wrong."""
    if len(games) > 1 and (plot or html):
        raise InvalidValueError("--plot and --html are for one game")
    if mine and no_history:
        raise InvalidValueError(
            "--mine counts a game in your history, so it is not for --no-history"
        )
    outputs = [(plot, guard.CHART), (html, guard.PAGE)]
    guard.check_outputs(outputs, overwrite, [*games, weights], [agent])
    from bitboard2048.cli.judging import Reviewer
    from bitboard2048.cli.screens import Screens
    from bitboard2048.review.page import check_size
    from bitboard2048.session.mistakes import ReviewKeeper
    from bitboard2048.session.store import Store

    only_quick.set(True)
    store, hinter = Store(), Hinter(agent, depth, weights)
    with stdout_reserved():
        reviewer = Reviewer(hinter.chosen_agent(), formation, inputs.goal_tile(goal))
    keeper = None if no_history else ReviewKeeper(store)

    def review_and_keep(record: Record, refined: bool = True) -> "GradedGame":
        game = reviewer.review(record)
        if keeper and not game.review.partial:
            keeper.keep(game, mine)  # before it is refined, since practice asks the quick judge
        while store.messages:
            notice(store.messages.pop(0))
        if refined:
            game.refine()
        return game

    if len(games) > 1:
        raise typer.Exit(_review_many(games, reviewer.read, review_and_keep, as_json))
    record = reviewer.read(games[0])
    if html:
        check_size(record)
    on_screen = has_terminal() and not (as_json or plain or html)
    game = review_and_keep(record, refined=bool(plot) or not on_screen)  # a screen does it itself
    on_screen = on_screen and not game.review.partial
    try:
        _write_files(game, _title(games[0]), plot, html)
    finally:  # a file that cannot be written must not lose the review
        if as_json:
            print_json(game.review.to_dict())
        elif not on_screen:
            print(_report(game))
    if on_screen:
        settings = PlaySettings(hinter) if no_history else PlaySettings(hinter, store)
        raise typer.Exit(Screens(store, settings, theme).review(game))
    if game.review.partial:
        raise typer.Exit(130)


def _review_many(
    names: list[str],
    read: Callable[[str], Record],
    review_game: Callable[[Record], "GradedGame"],
    as_json: bool,
) -> int:
    """Print each review as soon as it is made, holding one at a time. Returns the exit status.

    A file that cannot be read is skipped. However the run ends, the JSON is closed.
    """
    unread, separator, is_complete = [], "", False
    if as_json:
        print('{"games": [', end="")
    try:
        for name in names:
            try:
                record = read(name)
            except InvalidValueError as error:
                notice(f"Error: {error}")
                unread.append(_title(name))
                continue
            game = review_game(record)
            if as_json:
                text = json.dumps(game.review.to_dict() | {"game": _title(name)}, allow_nan=False)
            else:
                text = f"== {_title(name)}\n{_report(game)}\n"
            with postponed():  # Ctrl-C must not leave half a game
                print(separator + text, end="", flush=True)
                separator = ", " if as_json else "\n"
            if game.review.partial:
                return 130
            del game, record, text  # or they would be held during the next review
        is_complete = True
    finally:
        if as_json:
            print(f'], "unread": {json.dumps(unread)}, "partial": {json.dumps(not is_complete)}}}')
    return 2 if unread else 0


def _report(game: "GradedGame") -> str:
    from bitboard2048.review.report import report

    with stdout_reserved():  # its reasons ask the judge, which may be a user's agent that prints
        return report(game)


def _write_files(game: "GradedGame", title: str, plot: Path | None, html: Path | None) -> None:
    from bitboard2048.cli.charts import draw_review
    from bitboard2048.review.page import page

    with stdout_reserved():  # the page's searches come first, since no Ctrl-C stops the writing
        content = page(game, title).encode(errors="replace") if html else b""
    write_each(
        partial(draw_review, game.review, plot) if plot else None,
        partial(write_atomically, html, content) if html else None,
    )
    for path in filter(None, (plot, html)):
        notice(f"Wrote {path}")


def _title(name: str) -> str:
    """Return a GAME's file name without its folders, since a page may be shared."""
    is_file_name = name != "-" and len(name) < 1000  # a pasted replay is longer
    return printable(Path(name).name) if is_file_name else "A game"
