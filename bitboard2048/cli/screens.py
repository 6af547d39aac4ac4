"""Going back and forth between the full-screen game and its review."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bitboard2048.cli.output import notice, progress
from bitboard2048.core.game import Game
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.formats.record import Record, verified
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySession
from bitboard2048.session.series import Series

if TYPE_CHECKING:
    from bitboard2048.review import Review
    from bitboard2048.session.store import Store


def graded(record: Record, hinter: Hinter) -> Review:
    """Review a game, with a progress bar."""
    from bitboard2048.review import review

    with progress(len(record.steps), "moves") as advance:
        advance(0, "reviewing; the first time, the search has to compile")
        return review(record, hinter.load(), progress=lambda done, _: advance(done, "reviewing"))


def _show_review(record: Record, found: Review, theme: str) -> tuple[int, int | None]:
    """The exit status, and the number of moves after which to play on, if that was chosen."""
    from bitboard2048.tui.review_app import ReviewApp

    app = ReviewApp(verified(record), found, theme)
    return app.show(), app.play_from


def play_on_screen(
    session: PlaySession, store: Store, theme: str, keep_playing: bool, again: bool, remark: str
) -> int:
    """Play until the player quits, with any reviews in between. Returns the exit status."""
    from bitboard2048.tui.game_app import GameApp

    try:
        while True:
            app = GameApp(session, store, theme, keep_playing, again, remark)
            status, record, theme, remark = app.show(), app.to_review, app.colours.name, ""
            if record is None:
                return status
            try:
                found = graded(record, session.hinter)
            except Bitboard2048Error as error:
                remark = f"No review: {error}"
                continue
            status, moves = (130, None) if found.partial else _show_review(record, found, theme)
            if status:
                return status
            if moves is not None:
                remark = _branch(session, record, moves)
    finally:
        session.close()
        for message in filter(None, [*store.messages, session.slot.failure]):
            notice(message)


def review_then_play(record: Record, found: Review, hinter: Hinter, theme: str) -> int:
    from bitboard2048.session.store import Store, state_folder

    store = Store(state_folder())
    status, moves = _show_review(record, found, theme or store.profile.theme)
    if moves is None:
        return status
    session = PlaySession(Series(Game(record.rules)), hinter, store=store)
    return play_on_screen(session, store, theme, False, False, _branch(session, record, moves))


def _branch(session: PlaySession, record: Record, moves: int) -> str:
    session.play_on_from(record, moves)
    return f"Playing on from move {moves + 1:,}, in a copy. The original is as it was."
