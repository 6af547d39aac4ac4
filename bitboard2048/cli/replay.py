"""The `replay` command: step through a game, print its boards, or verify it."""

from typing import Annotated

import typer
from typer import Option

from bitboard2048._util.messages import plural
from bitboard2048.cli import options as shared
from bitboard2048.cli.inputs import read_game_file
from bitboard2048.cli.output import has_terminal, notice
from bitboard2048.core.game import Game
from bitboard2048.formats.record import verify_record


def replay(
    file: shared.GameName,
    verify: Annotated[
        bool, Option("--verify", help="Recompute the game, and name the first wrong move.")
    ] = False,
    plain: Annotated[bool, Option("--plain", help="Print every board, as in a pipe.")] = False,
    theme: shared.Theme = None,
) -> None:
    """Step or play through a recorded game, forwards and back."""
    record, file_format, _ = read_game_file(file)
    timeline = verify_record(record)
    if verify:
        given = sum(step.given for step in record.steps)
        caveat = f"; it has {plural(given, 'tile')} that the seed did not draw" if given else ""
        if record.start != Game(record.rules, record.seed).board:
            caveat += "; it starts from a given position"
        if record.assisted:
            caveat += "; it was assisted"
        verdict = "Verified"
        if file_format == "replay" and not timeline.over:
            verdict = "Legal so far"
            caveat += ". The game is not over, and a replay cannot show whether it was cut short"
        print(f"{verdict}: {plural(timeline.moves, 'move')}, score {timeline.score}{caveat}")
    elif plain or not has_terminal():
        for moves in range(len(record.steps) + 1):
            timeline.seek(moves)
            print(timeline.board)
        notice(f"Score: {timeline.score}")
    else:
        from bitboard2048.tui.replay_app import ReplayApp

        raise typer.Exit(ReplayApp(timeline, theme or "").show())
