"""The screen that reviews one try of practice, with each move beside the best one."""

from copy import deepcopy

from bitboard2048.review.grades import MARKED, SERIOUS, describe_move
from bitboard2048.session.tries import Try
from bitboard2048.tui.board_art import Panel
from bitboard2048.tui.comparison import LINE_KEYS, MoveComparison
from bitboard2048.tui.replay_app import ReplayApp
from bitboard2048.tui.view import Scene

_KEYS = [
    ("←→", "step"),
    ("n p", "next, previous mistake"),
    ("↓↑", "best line"),
    ("c", "play on from here"),
    ("Home End", "ends"),
    ("space", "play"),
    ("q", "to practice"),
]


class TryReviewApp(ReplayApp):
    """Shows a try that has a move, from its costliest one.

    `play_on_from` is set to a number of moves, if the player leaves to play on after those.
    """

    def __init__(self, reviewed: Try, theme: str = "") -> None:
        timeline = deepcopy(reviewed.timeline)
        del timeline.steps[timeline.moves :]  # which were taken back
        super().__init__(timeline, theme)
        self.play_on_from: int | None = None
        self._try = reviewed
        turns = [answer.turn for answer in reviewed.answers]
        self._marked = [turn.number - 1 for turn in turns if turn.grade in MARKED]
        self._grades, self._account = reviewed.describe_grades(), reviewed.describe_account()
        self._comparison: MoveComparison | None = None
        costliest = max(turns, key=lambda turn: turn.loss)
        self._note = "This was the costliest move." if costliest.loss else "Every move was best."
        timeline.seek(costliest.number - 1)

    def scene(self) -> Scene:
        total = len(self.timeline.steps)
        scene = Scene(
            [Panel("The end", self.timeline.board)],
            [
                ("Move", f"{min(self.timeline.moves + 1, total):,} of {total:,}"),
                ("Grades", self._grades),
            ],
            _KEYS,
            status=[self._account],
            footer=self._try.drill.judge.caption,
            message_lines=2,
        )
        if comparison := self._current_comparison():
            scene.panels = comparison.panels()
            scene.message = describe_move(comparison.turn, self._try.drill.judge.unit).capitalize()
            scene.urgent = comparison.turn.grade in SERIOUS
            if comparison.reason:
                scene.message += f"\n{comparison.reason.sentence}"
                scene.footer = comparison.reason.legend
        scene.footer = self._note or scene.footer or " "  # a blank one keeps the board still
        return scene

    def press(self, key: str) -> None:
        here, self._note = self.timeline.moves, ""
        if key == "n":
            self._go_to_mistake([moves for moves in self._marked if moves > here], "later")
        elif key == "p":
            self._go_to_mistake([moves for moves in self._marked[::-1] if moves < here], "earlier")
        elif key == "c":
            self.play_on_from = here
            self.exit()
        elif key not in LINE_KEYS:
            super().press(key)
        elif comparison := self._current_comparison():
            comparison.step(LINE_KEYS[key])

    def _go_to_mistake(self, nearest_first: list[int], direction: str) -> None:
        if nearest_first:
            self._pause_at(nearest_first[0])
        else:
            self._note = f"There is no {direction} mistake."

    def _current_comparison(self) -> MoveComparison | None:
        """Return the comparison for the move about to be played, or None at the end."""
        if self.timeline.moves == len(self._try.answers):
            return None
        drill, old = self._try.drill, self._comparison
        board, turn, _ = self._try.answers[self.timeline.moves]
        with_reason = turn.grade in MARKED and not self._direction  # too slow while playing
        if old is None or old.turn != turn or (with_reason and not old.reason):
            self._comparison = MoveComparison(drill.judge, drill.rules, board, turn, with_reason)
        return self._comparison
