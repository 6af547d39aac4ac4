"""Where games and best scores are kept when nothing is to be saved. `store` saves them."""

from bitboard2048.core.rules import Rules
from bitboard2048.formats.save import SavedGame


class Slot:
    """The place of one game."""

    def __init__(self, game: SavedGame) -> None:
        self.game = game
        self.failure = ""  # why the latest moves are not saved

    def flush(self) -> None:
        """Keep the latest changes."""
        self.game.unwritten = ""

    def bring_forward(self) -> None:
        """Make this the game that the next start resumes."""

    def discard(self) -> None:
        """Let the game go, and keep nothing of it."""

    def close(self, for_good: bool = False) -> None:
        """Let the game go. One that is left `for_good` joins the history, and is not resumed."""


class UnsavedStore:
    def new_slot(self, game: SavedGame, resumes: bool = True) -> Slot:
        """Unless it `resumes` at the next start, it goes straight to the history."""
        return Slot(game)

    def best(self, rules: Rules) -> int:
        return 0

    def offer_best(self, rules: Rules, score: int) -> None:
        """Keep `score` if it is the best yet under these rules."""
