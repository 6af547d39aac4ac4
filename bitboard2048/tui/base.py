"""What the game and the replay viewer share: themes, speeds, scrolling and leaving."""

import os
import sys
from typing import ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType

from bitboard2048.core.moves import MOVE_NAMES, MOVES
from bitboard2048.core.themes import NO_COLOUR, THEMES
from bitboard2048.formats.record import Record
from bitboard2048.tui.view import Scene, SceneView

INTERRUPTED = 130
ARROWS = "←→↑↓"  # by move
MOVE_KEYS = {
    key: move
    for keys in (MOVE_NAMES, "adws", "hlkj", "0123")
    for key, move in zip(keys, MOVES, strict=True)
}

_SPEEDS = (1, 2, 5, 10, 20, 50, 200, 1000)  # moves a second
_PANS = {"shift+left": (0, -4), "shift+right": (0, 4), "shift+up": (-4, 0), "shift+down": (4, 0)}


class BoardApp(App[None]):
    """A subclass gives the `scene` and answers keys in `press`."""

    TITLE = "bitboard2048"
    ENABLE_COMMAND_PALETTE = False
    CSS = "Screen { overflow: hidden hidden; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "interrupt", priority=True)]

    def __init__(self, theme: str) -> None:
        plain = bool(os.environ.get("NO_COLOR"))
        if not plain:
            os.environ.pop("NO_COLOR", None)  # when empty it means nothing, but Textual would obey
        super().__init__(ansi_color=plain)
        self.colours = NO_COLOUR if plain else THEMES.get(theme, THEMES["dark"])
        self.speed = 5
        self.to_review: Record | None = None  # set if the player left for a review
        self._view: SceneView | None = None

    def scene(self) -> Scene:
        raise NotImplementedError

    def press(self, key: str) -> None:
        raise NotImplementedError

    def show(self) -> int:
        """Run until the player leaves, and return the exit status."""
        errors = sys.__stderr__
        if not (errors and errors.isatty()):  # Textual draws there
            sys.__stderr__ = sys.__stdout__  # type: ignore[misc]
        try:
            self.run(mouse=False)
        finally:
            sys.__stderr__ = errors  # type: ignore[misc]
        return self.return_code or 0

    def theme_chosen(self, name: str) -> None:
        """Called when the player changes the theme."""

    def compose(self) -> ComposeResult:
        self._view = SceneView(self.scene(), self.colours)
        yield self._view

    def redraw(self) -> None:
        if self._view:
            self._view.show(self.scene(), self.colours)

    def action_interrupt(self) -> None:
        self.exit(return_code=INTERRUPTED)

    def on_key(self, event: events.Key) -> None:
        if len(self.screen_stack) > 1 or self.return_code is not None:
            return  # the key was for a dialog, or came after the one that quit
        typed = event.character if event.is_printable and event.key != "space" else None
        key = (typed or event.key).lower()  # Caps Lock changes nothing
        if key == "q":
            self.exit()
        elif key == "t":
            self._next_theme()
        elif key in ("+", "=", "-"):
            place = _SPEEDS.index(self.speed) + (-1 if key == "-" else 1)
            self.speed = _SPEEDS[min(max(place, 0), len(_SPEEDS) - 1)]
            self.press("speed")
        elif key in _PANS and self._view:
            self._view.pan(*_PANS[key])
        else:
            self.press(key)
        self.redraw()

    def _next_theme(self) -> None:
        if self.colours is not NO_COLOUR:
            names = list(THEMES)
            self.colours = THEMES[names[(names.index(self.colours.name) + 1) % len(names)]]
            self.theme_chosen(self.colours.name)
