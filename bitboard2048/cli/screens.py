"""Going between the full screens. Leaving one returns to the one that led to it."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING, Any

from bitboard2048.cli.output import notice, progress
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.formats.record import Record
from bitboard2048.rng import as_seed
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySession
from bitboard2048.session.series import Series

if TYPE_CHECKING:
    from bitboard2048.review.grading import GradedGame
    from bitboard2048.session.follow import Follower
    from bitboard2048.session.practice import Practice
    from bitboard2048.session.store import Store
    from bitboard2048.tui.base import BoardApp

_BACK = "back"


def graded(record: Record, hinter: Hinter, **endgame: Any) -> GradedGame:
    """Review a game, with a progress bar."""
    from bitboard2048.review.grading import GradedGame

    with progress(len(record.steps), "moves") as advance:
        advance(0, "reviewing")
        return GradedGame(
            record,
            hinter.asked_for(),
            progress=lambda done, _: advance(done, "reviewing"),
            **endgame,
        )


class Screens:
    """Each method runs until the player leaves it, and returns the exit status."""

    def __init__(self, store: Store, hinter: Hinter, theme: str | None, keeps: bool = True) -> None:
        self._store, self._hinter, self._keeps = store, hinter, keeps
        self._theme = theme or store.profile.theme
        self._first: tuple[PlaySession, dict[str, Any]] | None = None  # and its options

    def play(self, session: PlaySession, remark: str, **options: Any) -> int:
        from bitboard2048.tui.game_app import GameApp

        def game(remark: str) -> GameApp:
            if next(returns):  # a copy that was played meanwhile is not the one to resume
                session.slot.bring_forward()
            return GameApp(session, self._store, self._theme, remark=remark, **options)

        returns = count()
        self._first = self._first or (session, options)
        try:
            return self._with_reviews(game, remark)
        finally:
            session.close()
            for message in filter(None, [*self._store.messages, session.slot.failure]):
                notice(message)

    def follow(self, follower: Follower, empty: Board) -> int:
        from bitboard2048.tui.follow_app import FollowApp

        return self._with_reviews(
            lambda remark: FollowApp(follower, empty, self._theme, remark), ""
        )

    def _with_reviews(self, new_app: Callable[[str], BoardApp], remark: str) -> int:
        while True:
            status = self._show(app := new_app(remark))
            if app.to_review is None:
                return status
            from bitboard2048.session.lessons import keep_review

            try:
                game, remark = graded(app.to_review, self._hinter), ""
            except Bitboard2048Error as error:
                remark = f"No review: {error}"
                continue
            if self._keeps:
                keep_review(self._store, game, helped=True)
            if status := 130 if game.review.partial else self.review(game, _BACK):
                return status

    def review(self, game: GradedGame, leaving: str = "quit") -> int:
        from bitboard2048.tui.review_app import ReviewApp

        moves = None
        while True:
            status = self._show(app := ReviewApp(game, self._theme, moves, leaving))
            if app.wish is None:
                return status
            moves = app.timeline.moves
            if status := (self._practise if app.wish == "practise" else self._play_on)(game, moves):
                return status

    def practice(self, practice: Practice, leaving: str = "quit") -> int:
        from bitboard2048.tui.practice_app import PracticeApp

        return self._show(PracticeApp(practice, self._theme, leaving))

    def _practise(self, game: GradedGame, moves: int) -> int:
        from bitboard2048.session.drills import from_review
        from bitboard2048.session.practice import Practice

        return self.practice(Practice(from_review(game, moves), as_seed(None)), _BACK)

    def _play_on(self, game: GradedGame, moves: int) -> int:
        store = self._store if self._keeps else None
        series = Series(Game(game.record.rules))
        like, options = self._first or (PlaySession(series, self._hinter, store=store), {})
        remark = f"Playing on from move {moves + 1:,}, in a copy. The original is as it was."
        return self.play(like.aside(game.record, moves), remark, **options | {"leaving": _BACK})

    def _show(self, app: BoardApp) -> int:
        status, self._theme = app.show(), app.colours.name
        return status
