"""`play`."""

import sys
import warnings
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from bitboard2048.cli import guard, inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, stdout_reserved
from bitboard2048.cli.plain import PlainGame, ask_rules
from bitboard2048.core.game import Game
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySession
from bitboard2048.session.recorder import Recorder
from bitboard2048.session.series import Series


@shared.with_groups
def play(
    rule_options: shared.RuleOptions,
    notation: shared.Notation,
    ask: Annotated[bool, Option("--ask", help="Prompt for size, base and target.")] = False,
    keep_playing: Annotated[bool, Option("--keep-playing", help="Go on past a win.")] = False,
    again: Annotated[bool, Option("--again", help="Start a new game after each end.")] = False,
    seed: shared.Seed = None,
    engine: Annotated[
        str, Option(metavar="auto|bitboard|list", help="Both engines play the same game.")
    ] = "auto",
    board: Annotated[
        str | None, Option(metavar="POSITION", help="Start from this text, file or - (stdin).")
    ] = None,
    agent: Annotated[
        str | None, Option(metavar="NAME", help=f"Who gives hints: {shared.AGENTS}.")
    ] = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    spawner: shared.Spawner = None,
    plain: Annotated[bool, Option("--plain", help="Play by lines, even in a terminal.")] = False,
    new: Annotated[bool, Option("--new", help="Start afresh; the saved game is kept.")] = False,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Write the game here; later ones get -2, -3...")
    ] = None,
    theme: shared.Theme = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Play 2048: full screen in a terminal, or line by line in a pipe."""
    position = None if board is None else inputs.position_text(board)
    guard.check_outputs([(record, guard.RECORD)], overwrite, [board, weights], [agent, spawner])
    recorder = Recorder(record)
    hinter = Hinter(agent, depth, weights)
    if agent is not None or depth is not None or weights is not None:
        with stdout_reserved():
            hinter.load()  # so that a mistake is refused now, and not at the first hint
    if ask:
        try:
            rule_options = ask_rules(rule_options, position)
        except EOFError:
            return
    first, note = (None, "") if position is None else rule_options.board(position, notation)
    with warnings.catch_warnings(record=True, action="always") as doubts:
        series = Series(Game(rule_options.rules(first), seed, first, engine), engine)
    remarks = [f"The position was {note}."] * bool(note)
    remarks += [f"Warning: {doubt.message}." for doubt in doubts]

    status, chooser = 0, None
    if spawner is not None:
        from bitboard2048.agents.spawners import NamedSpawner

        with stdout_reserved():
            chooser = NamedSpawner(spawner)
        if spawner == "worst":
            with suppress(Bitboard2048Error):  # compile now; a first board may be full
                chooser(series.first.board)
    if plain or not has_terminal():
        for remark in remarks:
            notice(remark)
        with closing(PlaySession(series, hinter, recorder, spawner=chooser)) as session:
            PlainGame(session, keep_playing, again).run()
    else:
        from bitboard2048.cli.screens import Screens
        from bitboard2048.session.store import Store, state_folder

        store, resumed = Store(state_folder(), engine), None
        # Rules alone may resume a saved game that has them; a seed or a board asks for a new one.
        if not (new or ask or chooser or seed is not None or board is not None):
            resumed = store.resume(series.first.rules if rule_options.given else None)
        session = PlaySession(series, hinter, recorder, store, resumed, chooser)
        screens = Screens(store, hinter, theme)
        status = screens.play(session, " ".join(remarks), keep_playing=keep_playing, again=again)
    recorder.raise_failure()
    sys.exit(status)
