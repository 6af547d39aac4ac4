"""The replay viewer."""

import time

from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import describe_rules, figure
from bitboard2048.core.timeline import Timeline
from bitboard2048.tui.base import BoardApp
from bitboard2048.tui.view import Scene, marks_of

_JUMPS = {"left": -1, "h": -1, "a": -1, "right": 1, "l": 1, "d": 1, "up": -100, "down": 100}
_KEYS = [
    ("← →", "step"),
    ("↑ ↓", "100 moves"),
    ("Home End", "ends"),
    ("space", "play"),
    ("b", "play backwards"),
    ("+ -", "speed"),
    ("t", "theme"),
    ("q", "quit"),
]


class ReplayApp(BoardApp):
    def __init__(self, timeline: Timeline, theme: str = "") -> None:
        super().__init__(theme)
        self.timeline = timeline
        timeline.seek(0)
        self._direction, self._shown_at = 0, 0.0

    def scene(self) -> Scene:
        timeline = self.timeline
        figures = [
            ("Score", figure(timeline.score)),
            ("Move", f"{timeline.moves:,} of {len(timeline.steps):,}"),
            ("Seed", str(timeline.seed)),
        ]
        state = ("paused", "playing", "playing backwards")[self._direction]
        status = [
            describe_rules(timeline.rules, timeline.board.max_tile),
            f"{state}, {self.speed}/s",
        ]
        message = MOVE_NAMES[timeline.steps[timeline.moves - 1].move] if timeline.moves else "start"
        message += ": game over" * timeline.over
        return Scene(timeline.board, marks_of(timeline), figures, _KEYS, message, status=status)

    def on_mount(self) -> None:
        self.set_interval(1 / 50, self._tick)

    def press(self, key: str) -> None:
        total = len(self.timeline.steps)
        jumps = _JUMPS | {"home": -total, "end": total}
        if key in jumps:
            self._direction = 0
            self._jump(jumps[key])
        elif key == "space":
            self._direction = 0 if self._direction else 1
        elif key == "b":
            self._direction = 0 if self._direction < 0 else -1
        self._shown_at = time.monotonic()

    def _jump(self, moves: int) -> None:
        total = len(self.timeline.steps)
        self.timeline.seek(min(max(self.timeline.moves + moves, 0), total))
        if self.timeline.moves in (0, total):
            self._direction = 0

    def _tick(self) -> None:
        due = int((time.monotonic() - self._shown_at) * self.speed)
        if self._direction and due:
            self._shown_at += due / self.speed
            self._jump(self._direction * due)
            self.redraw()
