"""Going from one full screen to another. Leaving a screen returns to the one that led to it.

game, follow --v--> review --r--> practice
                           --c--> game, in a copy
practice --v--> the review of a try
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from bitboard2048.cli.output import notice
from bitboard2048.core.board import Board
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.rng import as_seed
from bitboard2048.session.play import PlaySession, PlaySettings

if TYPE_CHECKING:  # the methods import these as they need them, so that a game starts quickly
    from bitboard2048.review.grading import GradedGame
    from bitboard2048.session.follow import Follower
    from bitboard2048.session.practice import Practice
    from bitboard2048.session.store import Store
    from bitboard2048.tui.base import BoardApp
    from bitboard2048.tui.refining import Refinement


class Screens:
    """Each public method shows a screen until the player leaves it, and returns the exit status.

    `store` has the theme and the history. Games are added to it only if `settings` has it too.
    """

    def __init__(self, store: Store, settings: PlaySettings, theme: str | None) -> None:
        self._store = store
        self._settings = settings
        self._theme = theme or store.profile.theme

    def play(self, session: PlaySession, message: str, quit_label: str = "quit") -> int:
        """Show a game with a first `message`, and close its session."""
        from bitboard2048.tui.game_app import GameApp

        def new_app(message: str) -> GameApp:
            return GameApp(session, self._store, self._theme, message, quit_label)

        try:
            # A copy that was played from the review is not the game for the next start to resume.
            return self._show_with_reviews(new_app, message, lambda: session.slot.make_current())
        finally:
            session.close()
            for problem in filter(None, [*self._store.messages, session.slot.failure]):
                notice(problem)

    def follow(self, follower: Follower, empty: Board) -> int:
        """Show a followed game. The editor starts from the `empty` board."""
        from bitboard2048.tui.follow_app import FollowApp

        return self._show_with_reviews(lambda text: FollowApp(follower, empty, self._theme, text))

    def review(self, game: GradedGame, quit_label: str = "quit") -> int:
        """Show a review at once, and refine it meanwhile."""
        from bitboard2048.tui.refining import Refinement

        with closing(Refinement(game)) as refinement:
            return self._review(game, refinement, quit_label)

    def _review(self, game: GradedGame, refinement: Refinement, quit_label: str) -> int:
        from bitboard2048.session.drills import from_review
        from bitboard2048.session.practice import Practice
        from bitboard2048.tui.review_app import ReviewApp

        moves = None
        while True:
            app = ReviewApp(game, self._theme, moves, quit_label, refinement)
            status = self._show(app)
            moves = app.timeline.moves
            if app.next_screen == "practice":
                status = self.practice(Practice(from_review(game, moves), as_seed(None)), "back")
            elif app.next_screen == "game":
                session = PlaySession.side_game(game.record, moves, self._settings)
                message = f"Playing on from move {moves + 1:,}, in a copy."
                status = self.play(session, f"{message} The original is as it was.", "back")
            if status or app.next_screen is None:
                return status

    def practice(self, practice: Practice, quit_label: str = "quit", review: bool = False) -> int:
        """Show a run of drills; with `review`, after the review of its current try."""
        from bitboard2048.tui.practice_app import PracticeApp
        from bitboard2048.tui.try_app import TryReviewApp

        while True:
            if review:
                review_app = TryReviewApp(practice.current, self._theme)
                if status := self._show(review_app):
                    return status
                if review_app.play_on_from is not None:
                    practice.rewind(review_app.play_on_from)
            app = PracticeApp(practice, self._theme, quit_label)
            status = self._show(app)
            if not (review := app.wants_review):
                return status

    def _show_with_reviews(
        self,
        new_app: Callable[[str], BoardApp],
        message: str = "",
        after_review: Callable[[], None] = lambda: None,
    ) -> int:
        """Show the app that `new_app` makes for a message, and again after each review."""
        reviewer = None
        while True:
            app = new_app(message)
            status = self._show(app)
            if app.to_review is None:
                return status
            from bitboard2048.cli.judging import Reviewer
            from bitboard2048.session.mistakes import ReviewKeeper

            reviewer = reviewer or Reviewer(self._settings.hinter.chosen_agent())
            try:
                game, message = reviewer.review(app.to_review), ""
            except Bitboard2048Error as error:
                message = f"No review: {error}"
                continue
            if game.review.partial:
                return 130
            if self._settings.store is self._store:
                ReviewKeeper(self._store).keep(game)
            if status := self.review(game, "back"):
                return status
            after_review()

    def _show(self, app: BoardApp) -> int:
        status = app.show()
        self._theme = app.colours.name  # the next screen keeps any change
        return status
