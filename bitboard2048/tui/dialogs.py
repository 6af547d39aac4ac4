"""What dialogs share, and the one for a new game."""

import warnings
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Label

from bitboard2048._util.checks import parse_whole
from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules, parse_size
from bitboard2048.core.themes import Theme
from bitboard2048.errors import Bitboard2048Error

_Result = TypeVar("_Result")


class Dialog(ModalScreen[_Result | None]):
    DEFAULT_CSS = """
    Dialog { align: center middle; }
    Dialog > VerticalScroll {
        width: 72; max-width: 100%; height: auto; max-height: 100%; padding: 1 2;
    }
    Dialog Label { width: 100%; }
    Dialog Horizontal { height: 2; }
    Dialog Horizontal Label { width: 9; }
    Dialog Horizontal Input { width: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss")]

    def __init__(self, colours: Theme) -> None:
        super().__init__()
        self._colours = colours

    def _box(self, title: str) -> VerticalScroll:
        box = VerticalScroll(can_focus=False)
        box.border_title = title
        box.styles.border = (
            "round",
            self._colours.accent if self._colours.tiles else "ansi_default",
        )
        if self._colours.tiles:
            self.app.theme = "textual-light" if self._colours.name == "light" else "textual-dark"
            box.styles.background = self._colours.page
        return box


class NewGameDialog(Dialog[Rules]):
    AUTO_FOCUS = "#size"
    # With priority, the focus moves before the next key is delivered, however fast that comes.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,shift+tab", "app.focus_previous", priority=True),
        Binding("down,tab", "app.focus_next", priority=True),
    ]

    def __init__(self, rules: Rules, engine: str, colours: Theme) -> None:
        super().__init__(colours)
        self._rules, self._engine = rules, engine
        self._warned: Rules | None = None

    def compose(self) -> ComposeResult:
        rules = self._rules
        usual = rules.target == Rules(rules.rows, rules.cols, rules.base).target
        fields = (
            ("size", f"{rules.rows}x{rules.cols}", "4, or rows by columns as in 3x5"),
            ("base", str(rules.base), "2"),
            ("target", "" if usual else str(rules.target), "base**11, or the largest that fits"),
        )
        with self._box("New game"):
            for name, value, placeholder in fields:
                with Horizontal():
                    yield Label(name.title())
                    yield Input(value, placeholder, id=name, compact=True)
            yield Label(
                "The game in progress stays among your games, under o.", id="note", markup=False
            )
            yield Label("\nEnter: start   Tab: next field   Esc: cancel")

    def on_input_submitted(self) -> None:
        size, base, target = (field.value.strip() for field in self.query(Input))
        note = self.query_one("#note", Label)
        try:
            with warnings.catch_warnings(record=True, action="always") as doubts:
                rules = Rules(
                    *parse_size(size or "4"),
                    parse_whole(base or "2", "base"),
                    parse_whole(target, "target") if target else None,
                    self._rules.big_spawn,
                    self._rules.start,
                )
            Game(rules, engine=self._engine)
        except Bitboard2048Error as error:
            note.update(f"Error: {error}")
            return
        if doubts and rules != self._warned:
            self._warned = rules
            note.update(f"Warning: {doubts[0].message}. Enter again starts it anyway.")
        elif self.is_current:
            self.dismiss(rules)
