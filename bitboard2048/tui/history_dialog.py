"""The list of kept games."""

from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.widgets import Label

from bitboard2048._util.checks import printable
from bitboard2048.core.themes import Theme
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.session.history import Entry, statistics
from bitboard2048.session.store import Store
from bitboard2048.session.texts import describe_entry, describe_statistics
from bitboard2048.tui.dialogs import Dialog

_ROWS = 10
_JUMPS = {"up": -1, "k": -1, "down": 1, "j": 1, "pageup": -_ROWS, "pagedown": _ROWS}
_KEYS = "Enter: resume   v: review   d: delete   Esc: back"


class Pick(NamedTuple):
    entry: Entry
    to_review: bool  # or else to resume


class HistoryDialog(Dialog[Pick]):
    """Draws only the rows in view, so it opens at once however many games there are."""

    DEFAULT_CSS = "HistoryDialog > VerticalScroll { width: 80; padding: 1 1; }"

    def __init__(self, store: Store, entries: list[Entry], current: Entry | None, colours: Theme):
        super().__init__(colours)
        self._store, self._entries, self._current = store, entries, current
        self._statistics = {found.rules: found for found in statistics(entries)}
        self._at = int(entries[:1] == [current] and len(entries) > 1)
        self._confirming, self._remark = False, ""

    def compose(self) -> ComposeResult:
        with self._box("Your games"):
            yield Label(self._text())

    def _text(self) -> Text:
        if not self._entries:
            return Text("No game has been kept yet.\n\nEsc: back")
        text, first = Text(no_wrap=True, overflow="ellipsis"), self._at // _ROWS * _ROWS
        for at, entry in enumerate(self._entries[first : first + _ROWS], first):
            line = f"{'*' if entry == self._current else ' '}{describe_entry(entry)}\n"
            text.append(line, "reverse" if at == self._at else "")
        text.append(f"\nGame {self._at + 1:,} of {len(self._entries):,}\n")
        if found := self._statistics.get(self._entries[self._at].rules):
            text.append("\n".join(describe_statistics(found)) + "\n")
        question = "Delete this game for good?  y: yes  n: no" * self._confirming
        return text.append(f"\n{question or printable(self._remark) or _KEYS}", "bold")

    def on_key(self, event: events.Key) -> None:
        key, confirming = event.key.lower(), self._confirming
        if not self._entries or not self.is_current:
            return
        event.stop()
        self._confirming, self._remark, entry = False, "", self._entries[self._at]
        if confirming and key == "y":
            self._delete(entry)
        elif key == "escape" and not confirming:
            self.dismiss(None)
        elif key in ("enter", "v") and not confirming:
            self.dismiss(Pick(entry, to_review=key == "v"))
        elif key in ("d", "delete"):
            self._confirming = entry != self._current
            self._remark = "This game is being played: restart it first." * (entry == self._current)
        count = len(self._entries)
        jump = (_JUMPS | {"home": -count, "end": count}).get(key, 0)
        self._at = max(min(self._at + jump, count - 1), 0)
        self.query_one(Label).update(self._text())

    def _delete(self, entry: Entry) -> None:
        try:
            self._store.delete(entry.path)
        except Bitboard2048Error as error:
            self._remark = f"Not deleted: {error}"
        else:
            self._entries.remove(entry)
            self._statistics = {found.rules: found for found in statistics(self._entries)}
