"""Refining a review in the background, while its screen shows the quick one."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from bitboard2048._util import waiting
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.review.grading import GradedGame
from bitboard2048.tui.base import progress_text


class Refinement:
    """Runs a game's `refine` on a thread, from now until it is done or closed."""

    def __init__(self, game: GradedGame) -> None:
        self._game = game
        self._endgames = game.endgames_to_refine
        self._share: float | None = None
        self._failure = ""
        self._is_closed = False
        # A daemon, so that quitting does not wait for a kernel to be compiled.
        self._thread = threading.Thread(target=self._run, daemon=True)
        if self._endgames:
            self._thread.start()

    @property
    def status(self) -> str:
        """How far the current look is, or why there is none; "" once all is done."""
        if not self._thread.is_alive():
            return self._failure
        number = min(self._endgames - self._game.endgames_to_refine + 1, self._endgames)
        return progress_text(f"Deep look at endgame {number} of {self._endgames}", self._share)

    def close(self) -> None:
        """Have the work stop at its next report of progress."""
        self._is_closed = True

    def _run(self) -> None:
        waiting.display.set(self._track)
        try:
            self._game.refine()
        except (Bitboard2048Error, MemoryError) as error:
            self._failure = f"No deep look: {error}"
        except CancelledError:
            pass

    @contextmanager
    def _track(self, total: int, things: str) -> Iterator[waiting.Advance]:
        def advance(done: int, status: str) -> None:
            if self._is_closed:
                raise CancelledError
            self._share = done / total

        yield advance
