"""The `play` command."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from bitboard2048.cli import guard, inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, stdout_reserved
from bitboard2048.cli.plain import PlainGame, ask_rules
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game, Spawn
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySession, PlaySettings
from bitboard2048.session.recorder import Recorder
from bitboard2048.session.unsaved import UnsavedStore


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
        Path | None, Option(metavar="FILE", help="Write the game here, or to FILE-2... if taken.")
    ] = None,
    theme: shared.Theme = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Play 2048: full screen in a terminal, or line by line in a pipe.

    On the full screen, ? gives a hint, and ! looks to the end of a 4x4 endgame.
    """
    position = None if board is None else inputs.position_text(board)
    guard.check_outputs([(record, guard.RECORD)], overwrite, [board, weights], [agent, spawner])
    hinter = Hinter(agent, depth, weights)
    if not hinter.is_default:
        with stdout_reserved():
            hinter.load()  # so that a mistake is refused now, and not at the first hint
    if ask:
        try:
            rule_options = ask_rules(rule_options, position)
        except EOFError:
            return
    start, note = None, ""
    if position is not None:
        start, rule_options, note = inputs.parse_position(position, rule_options, notation)
    with warnings.catch_warnings(record=True, action="always") as caught:
        first = Game(rule_options.rules(start), seed, start, engine)
    notes = [note, *(f"Warning: {warning.message}." for warning in caught)]
    choose_tile = None if spawner is None else _load_spawner(spawner, first.board)

    store, resumed, status = None, None, 0
    if has_terminal() and not plain:
        from bitboard2048.session.store import Store

        store = Store(engine=engine)
        # Rule options alone resume a saved game that has those rules.
        if not (new or ask) and (seed, board, spawner) == (None, None, None):
            resumed = store.resume(first.rules if rule_options.given else None)
    notes.append(hinter.solution_note(resumed.game.timeline.rules if resumed else first.rules))
    with recording(record) as recorder:
        settings = PlaySettings(
            hinter, store or UnsavedStore(), recorder, choose_tile, engine, keep_playing, again
        )
        session = PlaySession(first, settings, resumed)
        if store:
            from bitboard2048.cli.screens import Screens

            status = Screens(store, settings, theme).play(session, " ".join(filter(None, notes)))
        else:
            for note in filter(None, notes):
                notice(note)
            with closing(session):
                PlainGame(session).run()
    sys.exit(status)


@contextmanager
def recording(path: Path | None) -> Iterator[Recorder]:
    """Yield the recorder for `--record`. Afterwards, tell of other names it took, or a failure."""
    recorder = Recorder(path)
    try:
        yield recorder
    finally:
        for message in recorder.messages:
            notice(message)
    if recorder.failure:
        raise recorder.failure


def _load_spawner(name: str, board: Board) -> Callable[[Board], Spawn]:
    from bitboard2048.agents.spawners import CheckedSpawner

    with stdout_reserved():
        spawner = CheckedSpawner(name)
    if name == "worst":  # compile it now, and not at the first move
        with suppress(Bitboard2048Error):  # the first board may be full
            spawner(board)
    return spawner
