"""The replay viewer, with each move beside the best one."""

from functools import partial

from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.timeline import Timeline
from bitboard2048.review import Review
from bitboard2048.review.results import GRADES
from bitboard2048.search.units import Unit
from bitboard2048.session import texts
from bitboard2048.tui.base import ARROWS
from bitboard2048.tui.graph import Graph
from bitboard2048.tui.replay_app import ReplayApp
from bitboard2048.tui.view import Panel, Scene

_KEYS = [
    ("← →", "step"),
    ("n p", "next, previous mistake"),
    ("0-9", "go to a move"),
    ("c", "play on from here"),
    ("Home End", "ends"),
    ("space", "play"),
    ("t", "theme"),
    ("q", "quit"),
]


class ReviewApp(ReplayApp):
    """Opens at the move that mattered most. `play_from` is set if the player leaves to play on."""

    def __init__(self, timeline: Timeline, found: Review, theme: str = "") -> None:
        super().__init__(timeline, theme)
        self.found, self._graph = found, Graph(found)
        self.play_from: int | None = None
        self._typed = self._remark = ""
        errors = [turn for turn in found.turns if turn.grade in GRADES[3:]]
        self._stops = [turn.number - 1 for turn in errors or found.key_moments]
        self._summary = [texts.grade_counts(found), texts.describe_ending(found)]
        self._accuracy = f"{found.accuracy:.1f}"
        if worst := found.fatal or max(found.key_moments, key=lambda t: t.loss, default=None):
            timeline.seek(worst.number - 1)

    def scene(self) -> Scene:
        timeline, found, board = self.timeline, self.found, self.timeline.board
        figures = [
            ("Accuracy", self._accuracy),
            ("Move", f"{min(timeline.moves + 1, found.moves):,} of {found.moves:,}"),
            ("Score", texts.figure(timeline.score)),
        ]
        panels, message, urgent = [Panel("The end", board)], self._summary[1], False
        if timeline.moves < found.moves:
            turn = found.turns[timeline.moves]
            panels = [
                Panel("Before", board),
                self._after("Played", turn.played, turn.value - turn.loss),
                self._after("Best", turn.best, turn.value),
            ]
            message, urgent = texts.describe_turn(turn, found.unit), turn.grade in GRADES[3:]
        if self._typed:
            message, urgent = f"Go to move {self._typed}_   Enter: go  Esc: cancel", True
        scene = Scene(board, {}, figures, _KEYS, self._remark or message, urgent, panels=panels)
        scene.status, scene.note = self._summary[:1], self._summary[1]
        scene.graph = partial(self._graph.draw, timeline.moves)
        return scene

    def _after(self, title: str, move: Move, value: float) -> Panel:
        outcome = Unit.of(self.found.unit).outcome(value)
        after, _ = self.timeline.board.slide(move)
        return Panel(f"{title} {MOVE_NAMES[move]} {ARROWS[move]}\n{outcome}", after)

    def press(self, key: str) -> None:
        typed, here, self._typed, self._remark = self._typed, self.timeline.moves, "", ""
        if key.isdecimal():
            self._typed = (typed + key)[:9]
        elif key == "backspace":
            self._typed = typed[:-1]
        elif key == "enter" and typed:
            self._go_to(int(typed) - 1)
        elif key in ("n", "p"):
            ahead = [stop for stop in self._stops if (stop > here if key == "n" else stop < here)]
            if ahead:
                self._go_to(ahead[0 if key == "n" else -1])
            else:
                self._remark = f"There is no {'later' if key == 'n' else 'earlier'} mistake."
        elif key == "c":
            self.play_from = here
            self.exit()
        else:
            super().press(key)

    def _go_to(self, moves: int) -> None:
        self._direction = 0
        self._jump(moves - self.timeline.moves)
