"""The screen for practice."""

import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from bitboard2048._util import waiting
from bitboard2048.agents.verdicts import describe_moves, tells_chances
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.review.grades import SERIOUS, describe_move
from bitboard2048.session.practice import Practice
from bitboard2048.session.tries import WON
from bitboard2048.tui.base import MOVE_KEYS, BoardApp, progress_text, with_arrow
from bitboard2048.tui.board_art import Panel, marks_of
from bitboard2048.tui.comparison import LINE_KEYS, MoveComparison
from bitboard2048.tui.view import Scene

_PATIENCE_SECONDS = 0.3  # for which a key's work may hold up the screen
_STEP_KEY = "enter"  # for one move of a demonstration
_KEYS = [
    ("←↑↓→", "move"),
    ("?", "best move and cost"),
    ("u", "undo"),
    ("v", "review"),
    ("space", "watch best play"),
    ("Enter", "one best move"),
    ("+ -", "speed"),
]


class PracticeApp(BoardApp):
    """Shows a `practice`: its board, or on request the latest move beside the best one.

    `wants_review` is set if the player leaves to review the current try.
    """

    def __init__(self, practice: Practice, theme: str = "", quit_label: str = "quit") -> None:
        super().__init__(theme)
        self.practice = practice
        self._common_keys = [("r", "try again"), ("n", "next"), ("q", quit_label)]
        self._comparison: MoveComparison | None = None
        self._message = ""
        self.wants_review = False
        self.speed = 2  # slow enough to follow
        self._is_demonstrating = False
        self._last_shown = 0.0  # the time of the demonstration's latest move
        # A judge that makes looks works on a thread, while the screen shows how far it is.
        self._thread = ThreadPoolExecutor(
            1, initializer=waiting.display.set, initargs=(self._track,)
        )
        self._work: Future[None] | None = None
        self._share: float | None = None
        self._is_closed = False

    def on_mount(self) -> None:
        self.redraw_while(lambda: self._work)
        self.set_interval(1 / 50, self._demonstrate_if_due)

    def on_unmount(self) -> None:
        self._is_closed = True
        self._thread.shutdown(wait=False)

    def scene(self) -> Scene:
        practice, current = self.practice, self.practice.current
        if self._work and not self._work.done():
            panel = Panel("", current.timeline.board)
            message = progress_text("Deep look", self._share)
            return Scene([panel], [], self._common_keys[-1:], message, message_lines=2)
        if work := self._work:
            self._work = None
            work.result()  # which raises any error of the thread's
            return self.scene()
        status = [practice.drill.title]
        if self._is_demonstrating:
            status.insert(0, f"demonstration, {self.speed}/s")
        elif practice.is_helped:
            status.insert(0, "helped: counts in no rate")
        scene = Scene(
            [Panel("", current.timeline.board, marks_of(current.timeline))],
            practice.tally(),
            [*_KEYS, *self._common_keys],
            message=self._message or self._verdict(),
            urgent=current.latest is not None and current.latest.turn.grade in SERIOUS,
            status=status,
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
        was_demonstrating, self._is_demonstrating = self._is_demonstrating, False
        if self._work:
            return
        if key == "space":
            self._comparison, self._is_demonstrating = None, not was_demonstrating
        elif key == "v" and self.practice.current.answers:
            self.wants_review = True
            self.exit()
        else:
            self._start_work(key)

    def _start_work(self, key: str) -> None:
        if self.practice.drill.judge.makes_looks:
            self._work, self._share = self._thread.submit(self._act_on, key), None
            wait([self._work], _PATIENCE_SECONDS)
        else:
            self._act_on(key)

    def _demonstrate_if_due(self) -> None:
        is_due = time.monotonic() >= self._last_shown + 1 / self.speed
        if self._is_demonstrating and is_due and not self._work:
            self._last_shown = time.monotonic()
            self._start_work(_STEP_KEY)
            self.redraw()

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
            elif key in ("u", "ctrl+z"):
                practice.undo()
            elif was_comparing:
                pass  # any other key just returns to the board
            elif key in MOVE_KEYS:
                practice.play(MOVE_KEYS[key])
            elif key == _STEP_KEY:
                self._message = self._describe_shown(practice.demonstrate().played)
                self._is_demonstrating &= not practice.current.result
            elif key == "?" and (latest := practice.current.latest):
                judge, rules = practice.drill.judge, practice.drill.rules
                self._comparison = MoveComparison(judge, rules, latest.board, latest.turn)
            elif key in ("?", "v"):
                self._message = "Make a move first."
        except Bitboard2048Error as error:
            self._message, self._is_demonstrating = str(error), False

    def _describe_shown(self, move: Move) -> str:
        """Return a demonstrated move, and the values of the next ones from the best."""
        current = self.practice.current
        values, unit = current.values, current.drill.judge.unit
        ranked = sorted(values, key=values.__getitem__, reverse=True)
        figures = ", ".join(f"{MOVE_NAMES[m]} {unit.brief(values[m], None)}" for m in ranked)
        if values and tells_chances(current.verdict):
            figures = describe_moves(current.verdict)
        return f"Best play: {with_arrow(move)}\n{self._ending() or f'Next: {figures}'}"

    def _ending(self) -> str:
        current = self.practice.current
        if not current.result:
            return ""
        ending = f"Made {current.drill.goal}!" if current.result == WON else "This try is lost."
        return f"{ending}  v: review  r: try again"

    def _verdict(self) -> str:
        """Return the task; or after a move, its grade and how the try stands."""
        drill, latest, result = self.practice.drill, self.practice.current.latest, self._ending()
        if latest is None:
            return result or ("Find a good move." if drill.is_one_move else f"Make {drill.goal}.")
        if drill.is_one_move and latest.turn.number == 1:
            missed = f"{latest.objection or 'Missed.'} Press r to try again."
            result = "Found. Play on, or press n." if latest.is_good else missed
        return f"{latest.turn.played.name.title()}: {latest.turn.grade}\n{result}"
