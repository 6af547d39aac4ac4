"""The base class of every screen. It handles the keys for quitting, theme, speed and scrolling."""

import os
import sys
from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType

from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.themes import NO_COLOUR, THEMES
from bitboard2048.formats.record import Record
from bitboard2048.tui.view import Scene, SceneView

ARROW_KEYS = dict(zip(MOVE_NAMES, MOVES, strict=True))
WASD_KEYS = dict(zip("adws", MOVES, strict=True))
VI_KEYS = dict(zip("hlkj", MOVES, strict=True))
MOVE_KEYS = ARROW_KEYS | WASD_KEYS | VI_KEYS | dict(zip("0123", MOVES, strict=True))

_PROGRESS_SECONDS = 0.2
_SPEEDS = (1, 2, 5, 10, 20, 50, 200, 1000)  # moves a second
_SPEED_KEYS = {"+": 1, "=": 1, "-": -1}
_PANS = {"shift+left": (0, -4), "shift+right": (0, 4), "shift+up": (-4, 0), "shift+down": (4, 0)}


def with_arrow(move: Move) -> str:
    """Return a move's name and its arrow, as in "left ←"."""
    return f"{MOVE_NAMES[move]} {'←→↑↓'[move]}"


def progress_text(work: str, share: float | None) -> str:
    """Return the name of some work with a bar for the `share` that is done, if that is known."""
    if share is None:
        return f"{work}: starting..."
    return f"{work} {'█' * round(10 * share):░<10} {share:.0%}"


class BoardApp(App[None]):
    """A screen with a board. A subclass says what to show in `scene`, and takes keys in `press`."""

    TITLE = "bitboard2048"
    ENABLE_COMMAND_PALETTE = False
    CSS = "Screen { overflow: hidden hidden; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "interrupt", priority=True)]

    def __init__(self, theme: str) -> None:
        no_colour = bool(os.environ.get("NO_COLOR"))
        if not no_colour:
            os.environ.pop("NO_COLOR", None)  # when empty it means nothing, but Textual would obey
        super().__init__(ansi_color=no_colour)
        self.colours = NO_COLOUR if no_colour else THEMES.get(theme, THEMES["dark"])
        self.speed = 5
        self.to_review: Record | None = None  # set if the player left to review this game
        self._view: SceneView | None = None

    def scene(self) -> Scene:
        """Return what the screen should show now."""
        raise NotImplementedError

    def press(self, key: str) -> None:
        """Act on a key, given by Textual's name for it in lower case. A redraw follows."""
        raise NotImplementedError

    def theme_changed(self) -> None:
        """Called when the player has changed `colours`."""

    def speed_changed(self) -> None:
        """Called when the player has changed `speed`."""

    def show(self) -> int:
        """Run until the player leaves, and return the exit status."""
        stderr = sys.__stderr__
        if not (stderr and stderr.isatty()):  # Textual draws there
            sys.__stderr__ = sys.__stdout__  # type: ignore[misc]
        try:
            self.run(mouse=False)
        finally:
            sys.__stderr__ = stderr  # type: ignore[misc]
        return self.return_code or 0

    def redraw(self) -> None:
        """Show the current `scene`."""
        if self._view:
            self._view.show(self.scene(), self.colours)

    def redraw_while(self, is_working: Callable[[], object]) -> None:
        """Keep the screen up to date whenever there is work in the background."""
        self.set_interval(_PROGRESS_SECONDS, lambda: self.redraw() if is_working() else None)

    def leave_for_review(self, record: Record | None) -> str:
        """Close the screen so that a game is reviewed. Returns a message if it has no move."""
        if record is None or not record.steps:
            return "There is no move to review yet."
        self.to_review = record
        self.exit()
        return ""

    def compose(self) -> ComposeResult:
        self._view = SceneView(self.scene(), self.colours)
        yield self._view

    def action_interrupt(self) -> None:
        self.exit(return_code=130)

    def on_key(self, event: events.Key) -> None:
        if len(self.screen_stack) > 1 or self.return_code is not None:
            return  # the key was for a dialog, or came after the one that quit
        character = event.character if event.is_printable and event.key != "space" else None
        key = (character or event.key).lower()  # Caps Lock changes nothing
        if key == "q":
            self.exit()
        elif key == "t":
            self._next_theme()
        elif key in _SPEED_KEYS:
            index = _SPEEDS.index(self.speed) + _SPEED_KEYS[key]
            self.speed = _SPEEDS[min(max(index, 0), len(_SPEEDS) - 1)]
            self.speed_changed()
        elif key in _PANS and self._view:
            self._view.pan(*_PANS[key])
        else:
            self.press(key)
        self.redraw()

    def _next_theme(self) -> None:
        if self.colours is not NO_COLOUR:
            names = list(THEMES)
            self.colours = THEMES[names[(names.index(self.colours.name) + 1) % len(names)]]
            self.theme_changed()
