"""The full-screen game."""

import asyncio
import time
from collections.abc import Callable

from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.texts import describe_rules, figure
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.formats.games import load_game
from bitboard2048.formats.record import Record, record_of
from bitboard2048.session.flow import Choice, Flow
from bitboard2048.session.hint_process import HintProcess
from bitboard2048.session.play import PlaySession
from bitboard2048.session.store import Store
from bitboard2048.session.texts import SHALLOW, value_lines
from bitboard2048.session.unsaved import Slot
from bitboard2048.tui.base import ARROWS, MOVE_KEYS, BoardApp
from bitboard2048.tui.board_art import MERGED, NEW
from bitboard2048.tui.view import Scene, marks_of

_PATIENCE = 1.0  # seconds for a first hint, after which a shallow one stands in
_KEYS = [
    ("←↑↓→ wasd hjkl", "move"),
    ("q", "quit"),
    ("u", "undo"),
    ("y", "redo"),
    ("?", "hint"),
    ("space", "autoplay"),
    ("+ -", "speed"),
    ("r", "restart"),
    ("n", "new game"),
    ("o", "your games"),
    ("v", "review"),
    ("t", "theme"),
]
_NUDGE_SECONDS = 0.15
_AGAIN_SECONDS = 1.5


class GameApp(BoardApp):
    def __init__(
        self,
        session: PlaySession,
        store: Store,
        theme: str = "",
        keep_playing: bool = False,
        again: bool = False,
        remark: str = "",
        leaving: str = "quit",
    ) -> None:
        super().__init__(theme or store.profile.theme)
        self.session, self.store = session, store
        self.autoplay = False
        self._keys = [(key, leaving if key == "q" else action) for key, action in _KEYS]
        self._hints = HintProcess(session.hinter)
        self._flow = Flow(session, keep_playing, again)
        self._message = remark or "Your saved game is resumed." * bool(session.timeline.steps)
        self._confirming = self._hint_wanted = self._thinking = False
        self._nudge: Move | None = None
        self._messages_seen = 0

    def scene(self) -> Scene:
        session, timeline = self.session, self.session.timeline
        figures = [
            ("Score", figure(timeline.score)),
            ("Best", figure(session.best)),
            ("Moves", figure(timeline.moves)),
            ("Seed", str(timeline.seed)),
        ]
        rules = describe_rules(timeline.rules, timeline.board.max_tile)
        status = [rules, f"{NEW} new  {MERGED} merged"]
        if self.autoplay:
            status.append("autoplay waits" if self._stopped else f"autoplay {self.speed}/s")
        elif session.assisted:
            status.append("assisted: sets no best score")
        trouble = [*self.store.messages[self._messages_seen :], session.slot.failure]
        question = self._question()
        message = " ".join(filter(None, [question or self._message, *trouble]))
        urgent = bool(question or any(trouble))
        marks = marks_of(timeline)
        return Scene(
            timeline.board, marks, figures, self._keys, message, urgent, status, self._nudge
        )

    def _question(self) -> str:
        if self._confirming:
            return "Restart? This game stays in your history.  y: yes  n: no"
        if self._flow.over:
            won = "Congratulations! " * self._flow.won
            return f"{won}Game over.  Enter: play again  v: review  u: undo"
        if self._flow.won:
            return "Congratulations!  Enter: play on  r: play again"
        return ""

    def on_mount(self) -> None:
        timeline = self.session.timeline
        if self._flow.won and timeline.marks[0].board.max_tile >= timeline.rules.target:
            self._flow.take(Choice.PLAY_ON)  # a tile that was given is no win
        self._after_change(self._message)
        self.redraw()

    def on_unmount(self) -> None:
        self._hints.close()

    def theme_chosen(self, name: str) -> None:
        self.store.set_theme(name)
        self._message = f"Theme: {name}"

    def press(self, key: str) -> None:
        self._messages_seen = len(self.store.messages)
        actions: dict[str, Callable[[], None]] = {
            "u": lambda: self._undo_or_redo(self.session.undo, "undo"),
            "y": lambda: self._undo_or_redo(self.session.redo, "redo"),
            "?": self._ask_hint,
            "space": self._toggle_autoplay,
            "speed": lambda: setattr(self, "_message", f"Autoplay speed: {self.speed} a second"),
            "enter": self._go_on,
            "r": self._ask_restart,
            "n": self._choose_rules,
            "o": self._choose_game,
            "v": lambda: self._review(record_of(self.session.timeline)),
        }
        actions |= {"ctrl+z": actions["u"], "ctrl+y": actions["y"]}
        if self._confirming:
            self._confirming = False
            if key == "y":
                self._restart()
        elif key in MOVE_KEYS:
            self.autoplay = False  # the player takes over
            self._play(MOVE_KEYS[key])
        elif key in actions:
            actions[key]()

    @property
    def _stopped(self) -> bool:
        return bool(self._flow.choices)

    def _play(self, move: Move) -> None:
        if self._stopped:
            return
        try:
            moved = self.session.play(move)
        except Bitboard2048Error as error:  # from a spawner
            self.autoplay, self._message = False, f"Not played: {error}"
            return
        if moved:
            self._after_change()
        else:
            self._message, self._nudge = f"Nothing moves {MOVE_NAMES[move]}.", move
            self.set_timer(_NUDGE_SECONDS, self._end_nudge)

    def _end_nudge(self) -> None:
        self._nudge = None
        self.redraw()

    def _after_change(self, message: str = "") -> None:
        self._message, self._hint_wanted, self._nudge = message, False, None
        flow, slot = self._flow, self.session.slot
        if flow.is_due(Choice.PLAY_ON):
            flow.take(Choice.PLAY_ON)
            self._message = f"Congratulations! {message}"
        if flow.is_due(Choice.RESTART):
            self.set_timer(_AGAIN_SECONDS, lambda: self._start_again(slot))
        elif flow.over:
            self.autoplay = False

    def _start_again(self, ended: Slot) -> None:
        if self.session.slot is ended and self._stopped and len(self.screen_stack) == 1:
            self._take(Choice.RESTART)
            self.redraw()

    def _take(self, choice: Choice) -> None:
        self._flow.take(choice)
        self._after_change()
        self._think()

    def _restart(self) -> None:
        self.session.restart(for_good=True)
        self._after_change()
        self._think()

    def _undo_or_redo(self, step: Callable[[], bool], name: str) -> None:
        self.autoplay = False
        try:
            self._after_change("" if step() else f"There is nothing to {name}.")
        except Bitboard2048Error as error:
            self._message = f"Cannot {name}: in the saved game, {error}."

    def _go_on(self) -> None:
        if choices := self._flow.choices:
            self._take(choices[0])

    def _ask_restart(self) -> None:
        self.autoplay = False
        timeline, branched = self.session.timeline, self.session.branched
        if timeline.over or len(timeline.steps) == (branched[1] if branched else 0):
            self._restart()
        else:
            self._confirming = True

    def _choose_rules(self) -> None:
        from bitboard2048.tui.dialogs import NewGameDialog  # their widgets would slow the start

        def chosen(rules: Rules | None) -> None:
            if rules is not None:
                self.session.start(rules)
                self._after_change()
            self.redraw()

        self.autoplay = False
        dialog = NewGameDialog(
            self.session.timeline.rules, self.session.series.engine, self.colours
        )
        self.push_screen(dialog, chosen)

    def _choose_game(self) -> None:
        from bitboard2048.tui.history_dialog import HistoryDialog, Pick

        entries, path = self.store.entries(), getattr(self.session.slot, "path", None)
        current = next((entry for entry in entries if entry.path == path), None)

        def chosen(choice: Pick | None) -> None:
            try:
                if choice and choice.to_review:
                    self._review(load_game(choice.entry.path))
                elif choice and choice.entry != current:
                    self.session.switch(self.store.open(choice.entry.path))
                    self._after_change("Your saved game is resumed.")
            except Bitboard2048Error as error:
                self._message = f"Cannot open that game: {error}."
            self.redraw()

        self.autoplay = False
        self.push_screen(HistoryDialog(self.store, entries, current, self.colours), chosen)

    def _review(self, record: Record) -> None:
        if record.steps:
            self.to_review = record
            self.exit()
        else:
            self._message = "There is no move to review yet."

    def _ask_hint(self) -> None:
        if not self._stopped:
            self._hint_wanted = True
            self._think()

    def _toggle_autoplay(self) -> None:
        self.autoplay = not self.autoplay and not self._stopped
        self._message = "" if self.autoplay else "Autoplay is paused."
        self._think()

    def _think(self) -> None:
        """Set the agent to work, if it is wanted and not at work already."""
        if not (self._hint_wanted or self.autoplay):
            return
        self._message = "Thinking..."
        if not self._hints.ready:
            self._message += " (the first time, the search has to load)"
            self.set_timer(_PATIENCE, self._glance)
        if not self._thinking:
            self._thinking = True
            self.run_worker(self._consult())

    def _glance(self) -> None:
        if (
            self._hint_wanted
            and not self._hints.ready
            and (move := self.session.glance()) is not None
        ):
            self._message = f"Shallow hint: {MOVE_NAMES[move]} {ARROWS[move]}\n{SHALLOW}"
            self.redraw()

    async def _consult(self) -> None:
        try:
            while (self._hint_wanted or self.autoplay) and not self._stopped:
                position, began = self.session.position, time.monotonic()
                hint = await self._hints.hint(*position)
                if self.session.position != position:
                    continue  # the player has moved on
                if self.autoplay:
                    self.session.accept_help()
                    self._play(hint.move)
                elif self._hint_wanted:
                    self.session.accept_help()
                    self._hint_wanted = False
                    move = f"Hint: {MOVE_NAMES[hint.move]} {ARROWS[hint.move]}"
                    self._message = "\n".join([move, *value_lines(hint.analysis)])
                self.redraw()
                while self.autoplay and (wait := began + 1 / self.speed - time.monotonic()) > 0:
                    await asyncio.sleep(min(wait, 0.02))
        except Bitboard2048Error as error:
            self.autoplay = self._hint_wanted = False
            self._message = f"No hint: {error}"
            self.redraw()
        finally:
            self._thinking = False
