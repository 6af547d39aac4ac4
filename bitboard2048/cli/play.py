"""`play`."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, stdout_reserved
from bitboard2048.cli.plain import PlainGame, ask_rules
from bitboard2048.errors import FormatError
from bitboard2048.files import check_writable
from bitboard2048.game import Game
from bitboard2048.hints import Adviser
from bitboard2048.series import Series

if TYPE_CHECKING:
    from bitboard2048.formats import Record


def play(
    size: shared.Size = None,
    base: shared.Base = None,
    target: shared.Target = None,
    start: shared.Start = None,
    big_spawn: shared.BigSpawn = None,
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
    plain: Annotated[bool, Option("--plain", help="Play by lines, even in a terminal.")] = False,
    new: Annotated[bool, Option("--new", help="Start afresh; the saved game is kept.")] = False,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Write the game here; later ones get -2, -3...")
    ] = None,
    theme: shared.Theme = None,
) -> None:
    """Play 2048: full screen in a terminal, or line by line in a pipe."""
    rule_options = shared.RuleOptions(size, base, target, start, big_spawn)
    position = None if board is None else shared.position_text(board)
    recorder = Recorder(record)
    adviser = Adviser(agent, depth, weights)
    if agent is not None or depth is not None or weights is not None:
        with stdout_reserved():
            adviser.load()  # so that a mistake is refused now, and not at the first hint
    if ask:
        try:
            rule_options = ask_rules(rule_options, position)
        except EOFError:
            return
    first, note = (None, "") if position is None else rule_options.board(position)
    with warnings.catch_warnings(record=True, action="always") as doubts:
        series = Series(Game(rule_options.rules(first), seed, first, engine), engine)
    remarks = [f"The position was {note}."] * bool(note)
    remarks += [f"Warning: {doubt.message}." for doubt in doubts]

    status = 0
    if plain or not has_terminal():
        for remark in remarks:
            notice(remark)
        PlainGame(series, adviser, keep_playing, again).run(recorder.write_game)
    else:
        from bitboard2048.tui.game_app import GameApp
        from bitboard2048.tui.sitting import Sitting
        from bitboard2048.tui.store import Store, state_folder

        store, resumed = Store(state_folder(), engine), None
        # Rules alone may resume a saved game that has them; a seed or a board asks for a new one.
        if not (new or ask or seed is not None or board is not None):
            resumed = store.resume(series.first.rules if rule_options.given else None)
        sitting = Sitting(series, store, resumed, recorder.write)
        app = GameApp(sitting, adviser, theme or "", keep_playing, again, " ".join(remarks))
        try:
            app.run(mouse=False)
        finally:
            sitting.close()
            for message in filter(None, [*store.messages, sitting.slot.failure]):
                notice(message)
        status = app.return_code or 0
    recorder.raise_failure()
    sys.exit(status)


class Recorder:
    """Writes each game of a sitting: `game.txt`, then `game-2.txt` and so on."""

    def __init__(self, path: Path | None) -> None:
        if path is not None:
            check_writable(path)
        self._path, self._count = path, 0
        self._failure: Exception | None = None

    def write_game(self, game: Game) -> None:
        if self._path is not None:
            from bitboard2048.formats import Record

            self.write(Record.from_game(game))

    def write(self, record: "Record") -> None:
        """Write a game's record. A failure waits for `raise_failure`, so that play goes on."""
        if self._path is None or (not record.steps and self._path.exists()):
            return  # a game with no moves replaces nothing, and keeps no name from a later one
        self._count += bool(record.steps)
        path = self._path
        if self._count > 1:
            path = path.with_stem(f"{path.stem}-{self._count}")
        try:
            record.save(path)
        except (OSError, FormatError) as error:
            self._failure = error

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure
