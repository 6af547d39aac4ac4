"""Games played one after another."""

from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules
from bitboard2048.rng import game_seed


class Series:
    """A first game, then restarts: restart `i` has the seed `game_seed(first.seed, i)`."""

    def __init__(self, first: Game, engine: str = "auto") -> None:
        self.first = first
        self.engine = engine
        self._restarts = 0

    def next_game(self, rules: Rules | None = None) -> Game:
        """A new game from a fresh board, by default under the first game's rules."""
        seed = game_seed(self.first.seed, self._restarts + 1)
        game = Game(rules or self.first.rules, seed, engine=self.engine)
        self._restarts += 1
        return game
