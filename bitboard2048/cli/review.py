"""`review`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bitboard2048._util.checks import printable
from bitboard2048._util.files import write_atomically
from bitboard2048._util.waiting import only_quick
from bitboard2048.cli import guard, inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, print_json, stdout_reserved, write_each
from bitboard2048.errors import InvalidValueError
from bitboard2048.session.hints import Hinter

if TYPE_CHECKING:
    from bitboard2048.review.grading import GradedGame


def review(
    game: Annotated[
        list[str],
        Argument(metavar="GAME...", help="Records, saves, replays, or ids from history."),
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
    no_history: shared.NoHistory = False,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Grade every move of a game, and find where it went wrong."""
    games = game
    if len(games) > 1 and (plot or html):
        raise InvalidValueError("--plot and --html are for one game")
    outputs = [(plot, guard.CHART), (html, guard.PAGE)]
    guard.check_outputs(outputs, overwrite, [*games, weights], [agent])
    read, hinter = list(map(inputs.named_game, games)), Hinter(agent, depth, weights)
    from bitboard2048.cli import charts, screens
    from bitboard2048.review import page, report
    from bitboard2048.session.lessons import keep_review
    from bitboard2048.session.store import Store, state_folder

    only_quick.set(True)
    if html:
        page.check_size(read[0].record)
    store, done, tile = Store(state_folder()), list["GradedGame"](), inputs.goal_tile(goal)
    with stdout_reserved(), suppress(KeyboardInterrupt):
        for record, _, helped in read:
            done.append(screens.graded(record, hinter, formation=formation, goal=tile))
            if done[-1].review.partial:
                break
            if not no_history:
                keep_review(store, done[-1], helped)
    for message in store.messages:
        notice(message)
    if not done:
        raise typer.Exit(130)
    first, cut_short = done[0], done[-1].review.partial or len(done) < len(games)
    on_screen = has_terminal() and not (as_json or plain or html or cut_short or len(games) > 1)
    with stdout_reserved():  # its searches must hear Ctrl-C, so they come before the writing
        content = page.page(first, _title(games[0])).encode(errors="replace") if html else b""
    try:
        write_each(
            partial(charts.draw_review, first.review, plot) if plot else None,
            partial(write_atomically, html, content) if html else None,
        )
    finally:
        if as_json:
            found = [each.review.to_dict() for each in done]
            named = [
                each | {"game": _title(name)} for each, name in zip(found, games, strict=False)
            ]
            print_json(found[0] if len(games) == 1 else {"games": named, "partial": cut_short})
        elif not on_screen:
            for at, (name, each) in enumerate(zip(games, done, strict=False)):
                heading = "\n" * bool(at) + f"== {_title(name)}\n" * (len(games) > 1)
                with stdout_reserved():
                    text = report.report(each)
                print(heading + text)
    if cut_short:
        raise typer.Exit(130)
    if on_screen:
        raise typer.Exit(screens.Screens(store, hinter, theme, not no_history).review(first))


def _title(name: str) -> str:
    """A file's name without its folders, as a page may be shared."""
    return printable(Path(name).name) if name != "-" and len(name) < 1000 else "A game"
