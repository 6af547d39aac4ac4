"""The screen of the game. It turns keys into calls of a `PlaySession`, and shows the result."""

import asyncio
import time
from collections.abc import Callable

from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.texts import describe_rules, number_text
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.session.hint_process import HintProcess
from bitboard2048.session.hints import QUICK_HINT_NOTE, Hint
from bitboard2048.session.play import ASSISTED_STATUS, Choice, PlaySession
from bitboard2048.session.store import Store
from bitboard2048.session.unsaved import Slot
from bitboard2048.tui import deep_look
from bitboard2048.tui.base import MOVE_KEYS, BoardApp, progress_text, with_arrow
from bitboard2048.tui.board_art import MERGED_MARK, NEW_MARK, Panel, marks_of
from bitboard2048.tui.view import Scene

_QUICK_HINT_SECONDS = 1.0  # of waiting for the first hint, after which a quick one stands in
_NUDGE_SECONDS = 0.15
_AGAIN_SECONDS = 1.5  # for which `--again` shows a finished game
_RESUMED = "Your saved game is resumed."
_LOOKING = "Looking to the end. You can play on meanwhile."
_HELP_NAMES = {"?": "A hint", "space": "Autoplay", deep_look.KEY: "A deep look"}  # by key
_OTHER_KEYS = [
    ("u", "undo"),
    ("y", "redo"),
    ("?", "hint"),
    ("space", "autoplay"),
    ("+ -", "speed"),
    ("r", "restart"),
    ("n", "new game"),
    ("o", "your games"),
    ("v", "review"),
    deep_look.KEY_HELP,
    ("t", "theme"),
]


class GameApp(BoardApp):
    """Shows a `session`, with a first `message`. `store` has the theme and the history."""

    def __init__(
        self,
        session: PlaySession,
        store: Store,
        theme: str = "",
        message: str = "",
        quit_label: str = "quit",
    ) -> None:
        super().__init__(theme or store.profile.theme)
        self.session, self.store = session, store
        self.autoplay = False
        self._keys = [("←↑↓→ wasd hjkl", "move"), ("q", quit_label), *_OTHER_KEYS]
        hinter, look_process = session.settings.hinter, session.settings.look_process
        self._hints = look_process if hinter.makes_looks else HintProcess(hinter)
        self._look = deep_look.DeepLook(self, look_process, self._show_look)
        self._message = message or (_RESUMED if session.timeline.steps else "")
        self._store_messages_seen = 0
        self._nudge: Move | None = None
        self._is_confirming_restart = False
        self._help_to_confirm = ""  # the key that asked for it
        self._agreed_to_help: Slot | None = None  # the game in which the player has said yes
        self._hint_wanted = False
        self._agent_is_working = False

    def scene(self) -> Scene:
        session, game = self.session, self.session.timeline
        figures = [
            ("Score", number_text(game.score)),
            ("Best", number_text(session.best)),
            ("Moves", number_text(game.moves)),
            ("Seed", str(game.seed)),
        ]
        rules = describe_rules(game.rules, game.board.max_tile)
        work = self._look.status
        if not work and (share := self._hints.progress) is not None:
            work = progress_text("Solving", share)
        status = [rules, work or f"{NEW_MARK} new  {MERGED_MARK} merged"]
        if self.autoplay:
            status.append("autoplay waits" if session.choices else f"autoplay {self.speed}/s")
        elif session.assisted:
            status.append(ASSISTED_STATUS)
        problems = [*self.store.messages[self._store_messages_seen :], session.slot.failure]
        question = self._question()
        message = " ".join(filter(None, [question or self._message, *problems]))
        urgent = bool(question) or any(problems)
        panel = Panel("", game.board, marks_of(game))
        return Scene([panel], figures, self._keys, message, urgent, status, self._nudge)

    def press(self, key: str) -> None:
        self._store_messages_seen = len(self.store.messages)
        if self._is_confirming_restart:
            self._is_confirming_restart = False
            if key == "y":
                self._restart()
        elif help_key := self._help_to_confirm:
            self._help_to_confirm = ""
            if key in ("y", help_key):
                self._agreed_to_help = self.session.slot
                self._give_help(help_key)
        elif key == "space" and (self.autoplay or self.session.choices):
            self.autoplay, self._message = False, "Autoplay is paused."
        elif key == deep_look.KEY and (reason := deep_look.refusal(self.session.position)):
            self._message = reason
        elif key in _HELP_NAMES and not self.session.choices:
            if self.session.assisted or self._agreed_to_help is self.session.slot:
                self._give_help(key)
            else:
                self._help_to_confirm = key
        elif key == "enter" and self.session.choices:
            self._choose(self.session.choices[0])
        elif key == "v":
            self._message = self.leave_for_review(self.session.slot.game.record())
        elif key in MOVE_KEYS or key in ("u", "ctrl+z", "y", "ctrl+y", "r", "n", "o"):
            self.autoplay = False  # the player takes over
            self._take_over(key)

    def theme_changed(self) -> None:
        self.store.set_theme(self.colours.name)
        self._message = f"Theme: {self.colours.name}"

    def speed_changed(self) -> None:
        self._message = f"Autoplay speed: {self.speed} a second"

    def on_mount(self) -> None:
        self.session.skip_unearned_win()
        self._after_change(self._message)
        self.redraw()
        self.redraw_while(lambda: self._look.is_running or self._hints.is_busy)

    def on_unmount(self) -> None:
        self._look.close()
        if not self.session.settings.hinter.makes_looks:
            self._hints.close()

    def _question(self) -> str:
        """Return the question that awaits an answer, or ""."""
        if self._is_confirming_restart:
            return "Restart? This game stays in your history.  y: yes  n: no"
        if key := self._help_to_confirm:
            return f"{self.session.help_warning(_HELP_NAMES[key])}\n{key} or y: go on  n: cancel"
        if self.session.timeline.over:
            praise = "Congratulations! " if self.session.won else ""
            return f"{praise}Game over.  Enter: play again  v: review  u: undo"
        return "Congratulations!  Enter: play on  r: play again" if self.session.won else ""

    def _give_help(self, key: str) -> None:
        if key == deep_look.KEY:
            self.autoplay = self._hint_wanted = False
            self._message = self._look.start(self.session.position) or _LOOKING
            return
        if key == "space":
            self.autoplay = True
        else:
            self._hint_wanted = True
        self._start_agent()

    def _take_over(self, key: str) -> None:
        if key in MOVE_KEYS:
            self._play(MOVE_KEYS[key])
        elif key in ("u", "ctrl+z"):
            self._undo_or_redo(self.session.undo, "undo")
        elif key in ("y", "ctrl+y"):
            self._undo_or_redo(self.session.redo, "redo")
        elif key == "r" and self.session.restart_needs_asking:
            self._is_confirming_restart = True
        elif key == "r":
            self._restart()
        elif key == "n":
            self._open_new_game_dialog()
        else:
            self._open_history_dialog()

    def _play(self, move: Move) -> None:
        if self.session.choices:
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

    def _undo_or_redo(self, step: Callable[[], bool], name: str) -> None:
        try:
            self._after_change("" if step() else f"There is nothing to {name}.")
        except Bitboard2048Error as error:
            self._message = f"Cannot {name}: in the saved game, {error}."

    def _choose(self, choice: Choice) -> None:
        self.session.choose(choice)
        self._after_change()
        self._start_agent()

    def _restart(self) -> None:
        self.session.restart(for_good=True)
        self._after_change()

    def _after_change(self, message: str = "") -> None:
        """Forget what belonged to the old position, and take any choice made beforehand."""
        session, slot = self.session, self.session.slot
        self._message, self._hint_wanted, self._nudge = message, False, None
        self._look.leave_other_games(session.position)
        if session.is_due(Choice.PLAY_ON):
            session.choose(Choice.PLAY_ON)
            self._message = f"Congratulations! {message}"
        if session.is_due(Choice.RESTART):
            self.set_timer(_AGAIN_SECONDS, lambda: self._restart_if_still_at(slot))
        elif session.timeline.over:
            self.autoplay = False

    def _restart_if_still_at(self, ended: Slot) -> None:
        if self.session.slot is ended and self.session.choices and len(self.screen_stack) == 1:
            self._choose(Choice.RESTART)
            self.redraw()

    def _open_new_game_dialog(self) -> None:
        from bitboard2048.tui.dialogs import NewGameDialog  # its widgets would slow the start

        def on_close(rules: Rules | None) -> None:
            if rules is not None:
                self.session.start(rules)
                self._after_change(self._solution_note())
            self.redraw()

        rules, engine = self.session.timeline.rules, self.session.settings.engine
        self.push_screen(NewGameDialog(rules, engine, self.colours), on_close)

    def _open_history_dialog(self) -> None:
        from bitboard2048.tui.dialogs import ChosenGame, HistoryDialog

        def on_close(chosen: ChosenGame | None) -> None:
            try:
                if chosen and chosen.to_review:
                    self._message = self.leave_for_review(chosen.entry.record())
                elif chosen and chosen.entry != playing:
                    self.session.resume(self.store, chosen.entry)
                    message = _RESUMED if chosen.entry.mine else "Playing on in a copy."
                    self._after_change(f"{message} {self._solution_note()}".strip())
            except Bitboard2048Error as error:
                self._message = f"Cannot open that game: {error}."
            self.redraw()

        entries = self.store.entries()
        playing = next((entry for entry in entries if entry.path == self.session.slot.path), None)
        self.push_screen(HistoryDialog(self.store, entries, playing, self.colours), on_close)

    def _solution_note(self) -> str:
        return self.session.settings.hinter.solution_note(self.session.timeline.rules)

    def _start_agent(self) -> None:
        """Set the agent to work, if a hint or autoplay needs it and it is not at work already."""
        if not (self._hint_wanted or self.autoplay):
            return
        self._message = "Thinking..."
        if not self._hints.ready:
            self._message += " (the first time, the search has to load)"
            self.set_timer(_QUICK_HINT_SECONDS, self._show_quick_hint)
        if not self._agent_is_working:
            self._agent_is_working = True
            self.run_worker(self._run_agent())

    def _show_quick_hint(self) -> None:
        if self._hints.ready or not self._hint_wanted:
            return
        if (move := self.session.quick_hint()) is not None:
            self._message = f"Shallow hint: {with_arrow(move)}\n{QUICK_HINT_NOTE}"
            self.redraw()

    async def _run_agent(self) -> None:
        """Get hints, and show or play them, for as long as they are wanted."""
        try:
            while (self._hint_wanted or self.autoplay) and not self.session.choices:
                position, began = self.session.position, time.monotonic()
                hint = self._look.hint(position) or await self._hints.hint(position)
                if self.session.position != position:
                    continue  # the player has moved on
                self._use_hint(hint)
                self.redraw()
                await asyncio.sleep(0)  # a look's hint is not awaited, and keys need their turn
                # Sleep in short steps, so that a change of speed or a pause is felt at once.
                while self.autoplay and (wait := began + 1 / self.speed - time.monotonic()) > 0:
                    await asyncio.sleep(min(wait, 0.02))
        except Bitboard2048Error as error:
            self.autoplay = self._hint_wanted = False
            self._message = f"No hint: {error}"
            self.redraw()
        finally:
            self._agent_is_working = False

    def _use_hint(self, hint: Hint) -> None:
        if self.autoplay:
            self.session.accept_help()
            self._play(hint.strongest)
        elif self._hint_wanted:
            self._show_hint("Hint", hint)

    def _show_look(self, failure: str) -> None:
        """Show what a look that has just ended says of the position as it is by now."""
        if failure:
            self._message = failure
        elif self.autoplay or self.session.choices:
            pass
        elif hint := self._look.hint(self.session.position):
            self._show_hint("Deep look", hint)
        else:
            self._message = deep_look.LEFT_BEHIND

    def _show_hint(self, title: str, hint: Hint) -> None:
        self.session.note_hint(hint.move)
        self._hint_wanted = False
        self._message = "\n".join([f"{title}: {with_arrow(hint.move)}", *hint.details()])
