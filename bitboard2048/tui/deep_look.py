"""The key for a deep look, which the game and `follow` share. The look runs in the background."""

from collections.abc import Callable

from bitboard2048.errors import Bitboard2048Error
from bitboard2048.session.hint_process import HintProcess
from bitboard2048.session.hints import Hint, Position
from bitboard2048.tui.base import BoardApp, progress_text

KEY = "!"
KEY_HELP = (KEY, "deep look")
LEFT_BEHIND = f"The deep look does not cover this position. Press {KEY} for another."


def refusal(position: Position) -> str:
    """Return why there can be no look from a position, or ""."""
    is_4x4 = (position.rules.rows, position.rules.cols) == (4, 4)
    return "" if is_4x4 else "A deep look is for 4x4 only."


class DeepLook:
    """Has a `process` make looks for an `app`, and answers from the latest for as long as it holds.

    Play may go on meanwhile. When a look ends, `on_done` is called with "", or with why it failed.
    """

    def __init__(self, app: BoardApp, process: HintProcess, on_done: Callable[[str], None]) -> None:
        self._app, self._process, self._on_done = app, process, on_done
        self._looking_at: Position | None = None
        self._answers: dict[Position, Hint] = {}  # the latest one only

    @property
    def is_running(self) -> bool:
        """Whether a look has been started, and has not ended."""
        return self._looking_at is not None

    @property
    def status(self) -> str:
        """How far the look is, or "" if none is being made."""
        if self.is_running or self._process.progress is not None:
            return progress_text("Deep look", self._process.progress)
        return ""

    def start(self, position: Position, measured: bool = True) -> str:
        """Look from a position, in place of any look from another. Returns why not, or ""."""
        if reason := refusal(position):
            return reason
        if position != self._looking_at:
            self.stop()
            self._looking_at = position
            self._app.run_worker(self._look(position, measured), group="look", exclusive=True)
        return ""

    def hint(self, position: Position) -> Hint | None:
        """Return the look's hint at once, or None if no finished look covers the position."""
        if position not in self._answers and (hint := self._process.hint_from_look(position)):
            self._answers = {position: hint}
        return self._answers.get(position)

    def leave_other_games(self, position: Position) -> None:
        """Stop a look that is for another game than this position's."""
        old = self._looking_at
        if old and (old.rules, old.seed) != (position.rules, position.seed):
            self.stop()

    def stop(self) -> None:
        """Give up the look that is being made, if any."""
        if self.is_running:
            self._app.workers.cancel_group(self._app, "look")
            self._process.close()
            self._looking_at = None

    def close(self) -> None:
        """End the process. A finished look is kept while the player is away in a review."""
        if self._process.is_busy or self._app.to_review is None:
            self._process.close()

    async def _look(self, position: Position, measured: bool) -> None:
        failure = ""
        try:
            self._answers = {position: await self._process.hint(position, measured)}
        except Bitboard2048Error as error:
            failure = f"No deep look: {error}"
        self._looking_at = None
        self._on_done(failure)
        self._app.redraw()
