"""`replay`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice
from bitboard2048.core.game import Game
from bitboard2048.errors import FormatError


def replay(
    file: Annotated[Path, Argument(metavar="FILE", help="A record, as written by --record.")],
    verify: Annotated[
        bool, Option("--verify", help="Recompute the game, and name the first wrong move.")
    ] = False,
    plain: Annotated[bool, Option("--plain", help="Print every board, as in a pipe.")] = False,
    theme: shared.Theme = None,
) -> None:
    """Step or play through a recorded game, forwards and back."""
    from bitboard2048.formats.record import Record, verified

    record = Record.load(file)
    try:
        timeline = verified(record)
    except FormatError as error:
        raise FormatError(f"{file}: {error}") from None
    if verify:
        given = sum(step.given for step in record.steps)
        caveat = f"; {given:,} of its tiles were given, not drawn from the seed" if given else ""
        if record.start != Game(record.rules, record.seed).board:
            caveat += "; it starts from a given position"
        print(f"Verified: {timeline.moves} moves, score {timeline.score}{caveat}")
    elif plain or not has_terminal():
        for moves in range(len(record.steps) + 1):
            timeline.seek(moves)
            print(timeline.board)
        notice(f"Score: {timeline.score}")
    else:
        from bitboard2048.tui.replay_app import ReplayApp

        app = ReplayApp(timeline, theme or "")
        app.run(mouse=False)
        raise typer.Exit(app.return_code or 0)
