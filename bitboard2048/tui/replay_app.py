"""The screen that steps or plays through a recorded game."""

import time

from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import describe_rules, number_text
from bitboard2048.core.timeline import Timeline
from bitboard2048.tui.base import BoardApp
from bitboard2048.tui.board_art import Panel, marks_of
from bitboard2048.tui.view import Scene

_JUMPS = {"left": -1, "h": -1, "a": -1, "right": 1, "l": 1, "d": 1, "up": -100, "down": 100}
_STATES = {0: "paused", 1: "playing", -1: "playing backwards"}  # by direction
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
    """Shows a `timeline`, from its start."""

    def __init__(self, timeline: Timeline, theme: str = "") -> None:
        super().__init__(theme)
        self.timeline = timeline
        timeline.seek(0)
        self._direction = 0
        self._last_step_time = 0.0

    def scene(self) -> Scene:
        game = self.timeline
        figures = [
            ("Score", number_text(game.score)),
            ("Move", f"{game.moves:,} of {len(game.steps):,}"),
            ("Seed", str(game.seed)),
        ]
        rules = describe_rules(game.rules, game.board.max_tile)
        status = [rules, f"{_STATES[self._direction]}, {self.speed}/s"]
        message = MOVE_NAMES[game.steps[game.moves - 1].move] if game.moves else "start"
        if game.over:
            message += ": game over"
        return Scene(
            [Panel("", game.board, marks_of(game))], figures, _KEYS, message, status=status
        )

    def press(self, key: str) -> None:
        total = len(self.timeline.steps)
        jumps = _JUMPS | {"home": -total, "end": total}
        if key in jumps:
            self._pause_at(self.timeline.moves + jumps[key])
        elif key == "space":
            self._direction = 0 if self._direction else 1
        elif key == "b":
            self._direction = 0 if self._direction < 0 else -1
        self._last_step_time = time.monotonic()

    def speed_changed(self) -> None:
        self._last_step_time = time.monotonic()

    def on_mount(self) -> None:
        self.set_interval(1 / 50, self._play_due_moves)

    def _pause_at(self, moves: int) -> None:
        self._direction = 0
        self._seek(moves)

    def _seek(self, moves: int) -> None:
        """Show the position after so many moves. Playing stops at either end."""
        total = len(self.timeline.steps)
        self.timeline.seek(min(max(moves, 0), total))
        if self.timeline.moves in (0, total):
            self._direction = 0

    def _play_due_moves(self) -> None:
        due = int((time.monotonic() - self._last_step_time) * self.speed)
        if self._direction and due:
            self._last_step_time += due / self.speed
            self._seek(self.timeline.moves + self._direction * due)
            self.redraw()
