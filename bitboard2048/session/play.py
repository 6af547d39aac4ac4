"""A person's games, for any interface: moves, undo, hints, winning, restarting and saving."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING

from bitboard2048._util.signals import uninterrupted
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game, Spawn
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.timeline import Timeline
from bitboard2048.formats.record import Record
from bitboard2048.formats.save import SavedGame
from bitboard2048.rng import game_seed
from bitboard2048.session.hints import Hint, Hinter, Position, quick_hint
from bitboard2048.session.recorder import Recorder
from bitboard2048.session.unsaved import Slot, UnsavedStore

if TYPE_CHECKING:
    from bitboard2048.session.hint_process import HintProcess
    from bitboard2048.session.history import Entry
    from bitboard2048.session.store import Store

ASSISTED_STATUS = "assisted: sets no best score"


class Choice(Enum):
    """What may follow a win, or the end of a game."""

    PLAY_ON = auto()
    RESTART = auto()


@dataclass(frozen=True)
class PlaySettings:
    """What all the games of one run share."""

    hinter: Hinter = field(default_factory=Hinter)
    store: UnsavedStore = field(default_factory=UnsavedStore)
    recorder: Recorder = field(default_factory=Recorder)
    spawner: Callable[[Board], Spawn] | None = None  # chooses the new tiles, in place of chance
    engine: str = "auto"
    keep_playing: bool = False  # play on after a win, without asking
    again: bool = False  # restart after each end, without asking

    @cached_property
    def look_process(self) -> HintProcess:
        """The process for deep looks. It has the player's own agent, if that makes them."""
        from bitboard2048.agents.registry import DEEP_ADVISER
        from bitboard2048.session.hint_process import HintProcess

        return HintProcess(self.hinter if self.hinter.makes_looks else Hinter(DEEP_ADVISER))


class PlaySession:
    """Everything that playing involves, apart from reading keys and drawing.

    It begins with the `resumed` game if there is one, and otherwise with `first`. Restart number
    `i` has the seed `game_seed(first.seed, i)`. A game that has had any help is assisted, and sets
    no best score.
    """

    def __init__(self, first: Game, settings: PlaySettings, resumed: Slot | None = None) -> None:
        self.settings = settings
        self._first_seed = first.seed
        self._restarts = 0
        self._is_side_game = False
        self._copied_from: tuple[Record, int] | None = None  # a game, and how many of its moves
        self.slot = resumed or self._new_slot(first)
        if resumed:
            resumed.make_current()

    @staticmethod
    def side_game(record: Record, moves: int, settings: PlaySettings) -> PlaySession:
        """Return a session that plays on in a copy of a game, while any other session waits."""
        session = PlaySession(Game(record.rules), settings)
        session._is_side_game = True
        session.play_on_from(record, moves)
        return session

    @property
    def timeline(self) -> Timeline:
        """The current game."""
        return self.slot.game.timeline

    @property
    def position(self) -> Position:
        """What a hint is asked about."""
        return Position(self.timeline.rules, self.timeline.seed, self.timeline.board)

    @property
    def assisted(self) -> bool:
        """Whether the current game has had any help."""
        return "assisted" in self.slot.game.flags

    @property
    def best(self) -> int:
        """The best score under the current rules, this game's included."""
        own = 0 if self.assisted else self.timeline.score
        return max(own, self.settings.store.best(self.timeline.rules))

    @property
    def won(self) -> bool:
        """Whether the game is won, and the player has yet to play on."""
        return self.timeline.won and "continued" not in self.slot.game.flags

    @property
    def choices(self) -> tuple[Choice, ...]:
        """What the player may choose after a win or the end, the usual one first.

        Play halts until one is taken. While it goes on, there are none.
        """
        if self.timeline.over:
            return (Choice.RESTART,)
        return (Choice.PLAY_ON, Choice.RESTART) if self.won else ()

    @property
    def restart_needs_asking(self) -> bool:
        """Whether a restart would abandon a game in progress."""
        return not self.timeline.over and len(self.timeline.steps) != self._copied_moves()

    def is_prechosen(self, choice: Choice) -> bool:
        """Return whether the player made this choice beforehand, and need not be asked."""
        return self.settings.keep_playing if choice is Choice.PLAY_ON else self.settings.again

    def is_due(self, choice: Choice) -> bool:
        """Return whether this choice was made beforehand, and its time has come."""
        return self.is_prechosen(choice) and choice in self.choices

    def choose(self, choice: Choice) -> None:
        """Take one of the `choices`."""
        if choice is Choice.PLAY_ON:
            self._flag("continued")
        else:
            self.restart()

    def skip_unearned_win(self) -> None:
        """Play on at once if the winning tile was on the board before the first move."""
        if self.won and self.timeline.start.max_tile >= self.timeline.rules.target:
            self.choose(Choice.PLAY_ON)

    def play(self, move: Move) -> bool:
        """Play a move and save it. Returns False if it is blocked."""
        spawn, board = None, self.timeline.board
        if self.settings.spawner and move in board.legal_moves():
            spawn = self.settings.spawner(board.slide(move)[0])
            self.slot.game.flag("assisted")  # its score cannot be compared with a usual game's
        moved = self.slot.game.play(move, spawn)
        self.slot.flush()
        if moved and self.timeline.over:
            self._keep_best()
        return moved

    def undo(self) -> bool:
        """Take back a move, which counts as help. Returns False if there is none."""
        undone = self.slot.game.undo()
        self.slot.flush()
        return undone

    def redo(self) -> bool:
        """Play an undone move again. Returns False if there is none."""
        redone = self.slot.game.redo()
        self.slot.flush()
        return redone

    def help_warning(self, help_name: str) -> str:
        """Return what to say before help such as "A hint", or "" if the game has had some."""
        if self.assisted:
            return ""
        return f"{help_name} makes this game assisted, so it will set no best score."

    def hint(self) -> Hint:
        """Wait for the agent's hint, and return it."""
        hint = self.settings.hinter.hint(self.position)
        self.note_hint(hint.move)
        return hint

    def quick_hint(self) -> Move | None:
        """Return a shallow hint at once; or None if the player named an agent, and wants its."""
        if self.settings.hinter.name is not None:
            return None
        move = quick_hint(self.timeline.board, self.timeline.rules.big_spawn)
        self.note_hint(move)
        return move

    def note_hint(self, move: Move) -> None:
        """Note that the player was advised a move here, so that no review marks it."""
        self.slot.game.hint(move)
        self.slot.flush()

    def accept_help(self) -> None:
        """Note that an agent plays for the player."""
        self._flag("assisted")

    def start(self, rules: Rules, for_good: bool = False) -> None:
        """Begin a new game. The old one may be resumed, unless it is over or left `for_good`."""
        game = Game(rules, self._next_seed(), engine=self.settings.engine)
        self._switch(self._new_slot(game), for_good)

    def restart(self, for_good: bool = False) -> None:
        """Begin anew under the same rules. A copy begins where it did before, with other tiles."""
        if self._copied_from:
            self.play_on_from(*self._copied_from, self._next_seed(), for_good)
        else:
            self.start(self.timeline.rules, for_good)

    def resume(self, store: Store, entry: Entry) -> None:
        """Switch to a game of the history. Someone else's is played on in an assisted copy."""
        if not entry.mine:
            self.play_on_from(entry.record(), entry.moves)
        elif entry.path != self.slot.path:
            self._switch(store.open(entry.path))

    def play_on_from(
        self, record: Record, moves: int, seed: int | None = None, for_good: bool = False
    ) -> None:
        """Switch to an assisted copy of a game's first `moves`. A `seed` gives other new tiles."""
        copy = SavedGame.of(record, moves, seed)
        copy.flag("assisted")
        if copy.timeline.won:
            copy.flag("continued")
        self._switch(self.settings.store.new_slot(copy), for_good)
        self._copied_from = record, moves

    def close(self, for_good: bool = False) -> None:
        """Leave the current game: write its record, and save it and any best score."""
        game = self.timeline
        if self._copied_from and len(game.steps) == game.moves == self._copied_moves():
            self.slot.discard()  # a copy that has gone no further is not worth keeping
            return
        with uninterrupted():
            self.settings.recorder.write(self.slot.game.record(), self._is_side_game)
            self.slot.flush()
            self._keep_best()
            self.slot.close(for_good)

    def _copied_moves(self) -> int:
        return self._copied_from[1] if self._copied_from else 0

    def _next_seed(self) -> int:
        self._restarts += 1
        return game_seed(self._first_seed, self._restarts)

    def _new_slot(self, game: Game) -> Slot:
        saved = SavedGame.begin(Timeline(game.rules, game.seed, game.board, self.settings.engine))
        if game.board != Game(game.rules, game.seed).board:
            saved.flag("assisted")  # a position of the player's own is no fair start
        return self.settings.store.new_slot(saved)

    def _switch(self, slot: Slot, for_good: bool = False) -> None:
        self.close(for_good or self.timeline.over or not self.timeline.steps)
        self.slot, self._copied_from = slot, None
        slot.make_current()

    def _flag(self, name: str) -> None:
        self.slot.game.flag(name)
        self.slot.flush()

    def _keep_best(self) -> None:
        if not self.assisted:
            self.settings.store.offer_best(self.timeline.rules, self.timeline.score)
