"""The game's two dialogs: the rules of a new game, and the history."""

import warnings
from typing import ClassVar, NamedTuple, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Label

from bitboard2048._util.checks import parse_whole, printable
from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules, parse_size
from bitboard2048.core.themes import Theme
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.session.history import Entry, statistics
from bitboard2048.session.store import Store

_Result = TypeVar("_Result")

_PAGE = 10  # games in view
_JUMPS = {"up": -1, "k": -1, "down": 1, "j": 1, "pageup": -_PAGE, "pagedown": _PAGE}
_HISTORY_KEYS = "Enter: resume   v: review   d: delete   Esc: back"


class Dialog(ModalScreen[_Result | None]):
    """A box in the middle of the screen. Escape closes it with the result None."""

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
        box.styles.border = ("round", "ansi_default")
        if self._colours.tiles:
            self.app.theme = "textual-light" if self._colours.name == "light" else "textual-dark"
            box.styles.border = ("round", self._colours.accent)
            box.styles.background = self._colours.page
        return box


class NewGameDialog(Dialog[Rules]):
    """Asks for a size, a base and a target, starting from the current `rules`."""

    AUTO_FOCUS = "#size"
    # With priority, the focus moves before the next key is delivered, however fast that comes.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,shift+tab", "app.focus_previous", priority=True),
        Binding("down,tab", "app.focus_next", priority=True),
    ]

    def __init__(self, rules: Rules, engine: str, colours: Theme) -> None:
        super().__init__(colours)
        self._rules, self._engine = rules, engine
        self._warned_about: Rules | None = None

    def compose(self) -> ComposeResult:
        rules = self._rules
        is_usual = rules.target == Rules(rules.rows, rules.cols, rules.base).target
        fields = (
            ("size", f"{rules.rows}x{rules.cols}", "4, or rows by columns as in 3x5"),
            ("base", str(rules.base), "2"),
            ("target", "" if is_usual else str(rules.target), "base**11, or the largest that fits"),
        )
        with self._box("New game"):
            for name, value, placeholder in fields:
                with Horizontal():
                    yield Label(name.title())
                    yield Input(value, placeholder, id=name, compact=True)
            note = "The game in progress stays among your games, under o."
            yield Label(note, id="note", markup=False)
            yield Label("\nEnter: start   Tab: next field   Esc: cancel")

    def on_input_submitted(self) -> None:
        size, base, target = (field.value.strip() for field in self.query(Input))
        note = self.query_one("#note", Label)
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                rules = Rules(
                    *parse_size(size or "4"),
                    parse_whole(base or "2", "base"),
                    parse_whole(target, "target") if target else None,
                    self._rules.big_spawn,
                    self._rules.start,
                )
            Game(rules, engine=self._engine)  # the engine may not play these rules
        except Bitboard2048Error as error:
            note.update(f"Error: {error}")
            return
        if caught and rules != self._warned_about:
            self._warned_about = rules
            note.update(f"Warning: {caught[0].message}. Enter again starts it anyway.")
        elif self.is_current:
            self.dismiss(rules)


class ChosenGame(NamedTuple):
    """The result of the history dialog."""

    entry: Entry
    to_review: bool  # or else to resume


class HistoryDialog(Dialog[ChosenGame]):
    """Lists the games. It draws only those in view, so it opens at once however many there are."""

    DEFAULT_CSS = "HistoryDialog > VerticalScroll { width: 80; padding: 1 1; }"

    def __init__(self, store: Store, entries: list[Entry], playing: Entry | None, colours: Theme):
        super().__init__(colours)
        self._store, self._entries, self._playing = store, entries, playing
        self._statistics = statistics(entries)
        self._selected = 1 if len(entries) > 1 and entries[0] == playing else 0
        self._is_confirming = False
        self._message = ""

    def compose(self) -> ComposeResult:
        with self._box("Your games"):
            yield Label(self._text())

    def on_key(self, event: events.Key) -> None:
        if not self._entries or not self.is_current:
            return
        event.stop()
        key, entry = event.key.lower(), self._entries[self._selected]
        was_confirming, self._is_confirming, self._message = self._is_confirming, False, ""
        if was_confirming:
            if key == "y":
                self._delete(entry)
        elif key == "escape":
            self.dismiss(None)
        elif key in ("enter", "v"):
            self.dismiss(ChosenGame(entry, to_review=key == "v"))
        elif key in ("d", "delete") and entry == self._playing:
            self._message = "This game is being played: restart it first."
        elif key in ("d", "delete"):
            self._is_confirming, self._message = True, "Delete this game for good?  y: yes  n: no"
        count = len(self._entries)
        jump = (_JUMPS | {"home": -count, "end": count}).get(key, 0)
        self._selected = max(min(self._selected + jump, count - 1), 0)
        self.query_one(Label).update(self._text())

    def _text(self) -> Text:
        if not self._entries:
            return Text("No game has been kept yet.\n\nEsc: back")
        text = Text(no_wrap=True, overflow="ellipsis")
        first = self._selected - self._selected % _PAGE
        for index, entry in enumerate(self._entries[first : first + _PAGE], first):
            star = "*" if entry == self._playing else " "
            text.append(f"{star}{entry.describe()}\n", "reverse" if index == self._selected else "")
        text.append(f"\nGame {self._selected + 1:,} of {len(self._entries):,}\n")
        for figures in self._statistics:
            if figures.rules == self._entries[self._selected].rules:
                text.append("\n".join(figures.lines()) + "\n")
        return text.append(f"\n{printable(self._message) or _HISTORY_KEYS}", "bold")

    def _delete(self, entry: Entry) -> None:
        try:
            self._store.delete(entry)
        except Bitboard2048Error as error:
            self._message = f"Not deleted: {error}"
        else:
            self._entries.remove(entry)
            self._statistics = statistics(self._entries)
