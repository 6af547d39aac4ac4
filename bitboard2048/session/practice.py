"""Practice, whatever the interface: each move is graded, and a position can be tried again."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.texts import odds, tile_text
from bitboard2048.core.timeline import Timeline
from bitboard2048.errors import InvalidValueError, OutsideEndgameError
from bitboard2048.review.results import GRADES, GradedTurn, graded_turn
from bitboard2048.rng import game_seed
from bitboard2048.session.drills import Drill


class Answer(NamedTuple):
    board: Board  # before the move
    turn: GradedTurn


class Practice:
    """A try counts from its first move. It succeeds with the goal, or with the one move sought."""

    def __init__(self, drills: Iterator[Drill], seed: int) -> None:
        self._drills, self._seed, self._begun = drills, seed, 0
        self.tries = self.successes = 0
        self._take(next(drills))

    def _take(self, drill: Drill) -> None:
        self.drill, self._to_tell = drill, drill.answered
        self.chance = drill.judge.chance(drill.board, drill.goal)
        self._peak = drill.judge.peak(drill.rules, drill.board)
        self.retry()

    def retry(self) -> None:
        """Start the position again, with other tiles."""
        seed, self._begun = game_seed(self._seed, self._begun), self._begun + 1
        self.timeline = Timeline(self.drill.rules, seed, self.drill.board)
        self.latest: Answer | None = None
        self.result = ""  # "won" or "lost", once no more can be played
        self._look()

    def next(self) -> bool:
        """Take the next position. False if there is none."""
        if drill := next(self._drills, None):
            self._take(drill)
        return drill is not None

    @property
    def best(self) -> Move:
        """While there is no `result`."""
        return max(self.timeline.board.legal_moves(), key=self._values.__getitem__)

    def play(self, move: Move) -> GradedTurn:
        """A move that cannot be made is refused, and changes nothing."""
        board, (_, _, _, judge, goal, answered) = self.timeline.board, self.drill
        if self.result:
            raise InvalidValueError(f"This try is {self.result}.")
        if move not in board.legal_moves():
            raise InvalidValueError(f"Nothing moves {move.name.lower()}.")
        if not judge.allows(board, move):
            raise InvalidValueError(f"{move.name.title()} would shift a locked tile.")
        turn = graded_turn(self.timeline.moves + 1, move, self._values, judge.unit, self._peak)
        self.timeline.play(move)
        self.latest, won = Answer(board, turn), judge.wins(goal, board, board.slide(move)[0])
        passed = turn.number == 1 and turn.grade in GRADES[:2]
        self.tries += turn.number == 1
        self.successes += passed if answered else won
        if self._to_tell:
            self._to_tell(passed)
            self._to_tell = None
        if won:
            self.result = "won"
        else:
            self._look()
        return turn

    def _look(self) -> None:
        board, judge = self.timeline.board, self.drill.judge
        self.result, legal = "lost", board.legal_moves()  # which stands if the judge fails
        with suppress(OutsideEndgameError):
            self._values: list[float] = judge.values([board], judge.quick_depth(board))[0].tolist()
            if legal and not (judge.goal and not any(self._values[move] for move in legal)):
                self.result = ""

    def tally(self) -> list[tuple[str, str]]:
        goal, finding = tile_text(self.drill.goal), self.drill.answered
        figures = [("Tries", f"{self.tries:,}")]
        figures.append(("Found" if finding else f"Made {goal}", f"{self.successes:,}"))
        if self.chance is not None:
            chance = f"{self.chance:.1%}" if self.drill.judge.goal else odds(self.chance)
            figures.append((f"Chance of {goal} with best play", chance))
        return figures
