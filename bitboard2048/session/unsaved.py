"""The interface through which games are saved, in a version that saves nothing.

The plain game and `--no-history` use it as it is. `store` has the subclasses that write files.
"""

from pathlib import Path

from bitboard2048.core.rules import Rules
from bitboard2048.formats.save import SavedGame


class Slot:
    """One game, and the place where it is saved."""

    path: Path | None = None

    def __init__(self, game: SavedGame) -> None:
        self.game = game
        self.failure = ""  # why the latest moves are not saved

    def flush(self) -> None:
        """Save the latest changes."""
        self.game.unwritten = ""

    def make_current(self) -> None:
        """Make this the game that the next start resumes."""

    def discard(self) -> None:
        """Close the game, and keep nothing of it."""

    def close(self, for_good: bool = False) -> None:
        """Close the game. One that is closed `for_good` is not resumed at the next start."""


class UnsavedStore:
    """Hands out slots, and knows the best scores."""

    def new_slot(self, game: SavedGame, resumable: bool = True) -> Slot:
        """Return a slot for a new game. Unless it is `resumable`, no later start resumes it."""
        return Slot(game)

    def best(self, rules: Rules) -> int:
        """Return the best score under these rules."""
        return 0

    def offer_best(self, rules: Rules, score: int) -> None:
        """Keep `score` if it is the best yet under these rules."""
