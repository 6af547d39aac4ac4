"""Practice, for any interface: each move is graded, and a position can be tried again."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.texts import chance_text, tile_text
from bitboard2048.core.timeline import Timeline
from bitboard2048.errors import InvalidValueError, OutsideEndgameError
from bitboard2048.review.grades import MARKED, GradedTurn, grade_turn
from bitboard2048.review.judges import quick_depth
from bitboard2048.rng import game_seed
from bitboard2048.search.units import Unit
from bitboard2048.session.drills import Drill


class Answer(NamedTuple):
    """A move that the player made, and the board before it."""

    board: Board
    turn: GradedTurn

    @property
    def is_good(self) -> bool:
        """Whether it would solve a drill of one move."""
        return self.turn.grade not in MARKED


class Practice:
    """A run of drills, with a tally. A try counts from its first move."""

    def __init__(self, drills: Iterator[Drill], seed: int) -> None:
        self._drills = drills
        self._seed = seed
        self._games_begun = 0
        self.tries = self.successes = 0
        self._is_answered = False  # whether the current drill has had a move, in any try
        self._peak = 1.0
        self._begin(next(drills))

    @property
    def best_move(self) -> Move:
        """The judge's move on the current board, while the try has no `result`."""
        return max(self.timeline.board.legal_moves(), key=lambda move: self._values[move])

    def retry(self) -> None:
        """Start the current drill again, with other new tiles."""
        seed = game_seed(self._seed, self._games_begun)
        self._games_begun += 1
        self.timeline = Timeline(self.drill.rules, seed, self.drill.board)
        self.latest: Answer | None = None
        self.result = ""  # "won" or "lost", once no more can be played
        self.drill.judge.go_back_to(self.drill.board)
        self._value_moves()

    def next(self) -> bool:
        """Go on to the next drill. Returns False if there is none."""
        if drill := next(self._drills, None):
            self._begin(drill)
        return drill is not None

    def play(self, move: Move) -> GradedTurn:
        """Play a move and return its grade. One that cannot be made raises, and changes nothing."""
        board, drill, judge = self.timeline.board, self.drill, self.drill.judge
        if self.result:
            raise InvalidValueError(f"This try is {self.result}.")
        if move not in board.legal_moves():
            raise InvalidValueError(f"Nothing moves {move.name.lower()}.")
        if not judge.allows(board, move):
            raise InvalidValueError(f"{move.name.title()} would shift a locked tile.")
        turn = grade_turn(self.timeline.moves + 1, move, self._values, judge.unit, self._peak)
        self.timeline.play(move)
        self.latest = Answer(board, turn)
        is_first = turn.number == 1
        has_won = judge.makes_goal(drill.goal, board, board.slide(move)[0])
        if is_first:
            self.tries += 1
        if (is_first and self.latest.is_good) if drill.is_one_move else has_won:
            self.successes += 1
        if drill.on_answer and not self._is_answered:
            drill.on_answer(self.latest.is_good)
        self._is_answered = True
        if has_won:
            self.result = "won"
        else:
            self._value_moves()
        return turn

    def tally(self) -> list[tuple[str, str]]:
        """Return the figures to show, each as a name and its text."""
        goal = tile_text(self.drill.goal)
        success = "Found" if self.drill.is_one_move else f"Made {goal}"
        figures = [("Tries", f"{self.tries:,}"), (success, f"{self.successes:,}")]
        if self._chance is not None:
            is_precise = self.drill.judge.unit is Unit.CHANCE
            chance = f"{self._chance:.1%}" if is_precise else chance_text(self._chance)
            figures.append((f"Chance of {goal} with best play", chance))
        return figures

    def _begin(self, drill: Drill) -> None:
        self.drill = drill
        self._is_answered = False
        self.retry()
        self._chance = drill.judge.chance(drill.board, drill.goal)
        self._peak = drill.judge.peak(drill.rules, drill.board)

    def _value_moves(self) -> None:
        """Value the moves on the current board, or end the try if none has any hope."""
        board, judge = self.timeline.board, self.drill.judge
        self.result = "lost"  # which stands if the judge fails
        with suppress(OutsideEndgameError):
            self._values: list[float] = judge.values([board], quick_depth(board))[0].tolist()
            if any(judge.goal is None or self._values[move] for move in board.legal_moves()):
                self.result = ""
