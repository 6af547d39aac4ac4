"""The screen for practice."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from bitboard2048._util import waiting
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.review.grades import SERIOUS, describe_move
from bitboard2048.session.practice import Practice
from bitboard2048.tui.base import MOVE_KEYS, BoardApp, progress_text
from bitboard2048.tui.board_art import Panel, marks_of
from bitboard2048.tui.comparison import LINE_KEYS, MoveComparison
from bitboard2048.tui.view import Scene

_PATIENCE_SECONDS = 0.3  # for which a key's work may hold up the screen


class PracticeApp(BoardApp):
    """Shows a `practice`: its board, or on request the latest move beside the best one."""

    def __init__(self, practice: Practice, theme: str = "", quit_label: str = "quit") -> None:
        super().__init__(theme)
        self.practice = practice
        self._common_keys = [("r", "try again"), ("n", "next"), ("q", quit_label)]
        self._comparison: MoveComparison | None = None
        self._message = ""
        # A judge that makes looks works on a thread, while the screen shows how far it is.
        self._thread = ThreadPoolExecutor(
            1, initializer=waiting.display.set, initargs=(self._track,)
        )
        self._work: Future[None] | None = None
        self._share: float | None = None
        self._is_closed = False

    def on_mount(self) -> None:
        self.redraw_while(lambda: self._work)

    def on_unmount(self) -> None:
        self._is_closed = True
        self._thread.shutdown(wait=False)

    def scene(self) -> Scene:
        if self._work and not self._work.done():
            panel = Panel("", self.practice.timeline.board)
            message = progress_text("Deep look", self._share)
            return Scene([panel], [], self._common_keys[-1:], message, message_lines=2)
        if work := self._work:
            self._work = None
            work.result()  # which raises any error of the thread's
        practice, game = self.practice, self.practice.timeline
        scene = Scene(
            [Panel("", game.board, marks_of(game))],
            practice.tally(),
            [("←↑↓→", "move"), ("?", "best move and cost"), *self._common_keys],
            message=self._message or self._verdict(),
            urgent=practice.latest is not None and practice.latest.turn.grade in SERIOUS,
            status=[practice.drill.title],
            footer=practice.drill.judge.caption,
            message_lines=2,
        )
        if comparison := self._comparison:
            scene.panels = comparison.panels()
            scene.keys = [("↓↑", "best line"), ("?", "back to the board"), *self._common_keys]
            scene.message = describe_move(comparison.turn, practice.drill.judge.unit).capitalize()
            if comparison.reason:
                scene.message += f"\n{comparison.reason.sentence}"
                scene.footer = comparison.reason.legend
        return scene

    def press(self, key: str) -> None:
        if not self.practice.drill.judge.makes_looks:
            self._act_on(key)
        elif self._work is None:
            self._work, self._share = self._thread.submit(self._act_on, key), None
            wait([self._work], _PATIENCE_SECONDS)

    @contextmanager
    def _track(self, total: int, things: str) -> Iterator[waiting.Advance]:
        def advance(done: int, status: str) -> None:
            if self._is_closed:
                raise CancelledError  # which ends the look
            self._share = done / total

        yield advance

    def _act_on(self, key: str) -> None:
        practice, self._message = self.practice, ""
        if self._comparison and key in LINE_KEYS:
            self._comparison.step(LINE_KEYS[key])
            return
        was_comparing, self._comparison = self._comparison is not None, None
        try:
            if key == "r":
                practice.retry()
            elif key == "n" and not practice.next():
                self._message = "There is no other position."
            elif was_comparing:
                pass  # any other key just returns to the board
            elif key in MOVE_KEYS:
                practice.play(MOVE_KEYS[key])
            elif key == "?" and practice.latest:
                drill = practice.drill
                self._comparison = MoveComparison(drill.judge, drill.rules, *practice.latest)
            elif key == "?":
                self._message = "Make a move first."
        except Bitboard2048Error as error:
            self._message = str(error)

    def _verdict(self) -> str:
        """Return the task; or after a move, its grade and how the try stands."""
        drill, latest = self.practice.drill, self.practice.latest
        results = {"won": f"You made {drill.goal}!", "lost": "This try is lost."}
        result = results.get(self.practice.result, "")
        if latest is None:
            return result or ("Find a good move." if drill.is_one_move else f"Make {drill.goal}.")
        if drill.is_one_move and latest.turn.number == 1:
            missed = "Missed. Press r to try again."
            result = "Found. Play on, or press n." if latest.is_good else missed
        return f"{latest.turn.played.name.title()}: {latest.turn.grade}\n{result}"
