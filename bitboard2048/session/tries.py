"""One try at a drill: its graded moves, undo, and an account of how it went."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from bitboard2048._util.messages import plural
from bitboard2048.agents.verdicts import Verdict
from bitboard2048.core.board import Board
from bitboard2048.core.habits import combined_cost
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.texts import board_lines, tile_text
from bitboard2048.core.timeline import Timeline
from bitboard2048.errors import InvalidValueError, OutsideEndgameError
from bitboard2048.review.account import Ledger
from bitboard2048.review.grades import MARKED, SERIOUS, GradedTurn, describe_move, grade_turn
from bitboard2048.search.units import Unit, percent
from bitboard2048.session.drills import Drill

WON, LOST = "won", "lost"


class Answer(NamedTuple):
    """A move that was made, and the board before it."""

    board: Board
    turn: GradedTurn
    objection: str = ""  # what the drill holds against it, whatever its grade

    @property
    def is_good(self) -> bool:
        """Whether it would solve a drill of one move."""
        return self.turn.grade not in MARKED and not self.objection


class Try:
    """A drill, played with the new tiles of one `seed`."""

    def __init__(self, drill: Drill, seed: int) -> None:
        self.drill = drill
        drill.judge.go_back_to(drill.board)
        self._peak = drill.judge.peak(drill.rules, drill.board)
        self.timeline = Timeline(drill.rules, seed, drill.board)
        self.answers: list[Answer] = []  # one for each move that stands
        self.mistakes: list[Answer] = []  # with those that were taken back
        self.result = ""  # WON or LOST, once no more can be played
        self._verdicts: list[Verdict] = []  # on each board so far
        self._value_moves()

    @property
    def latest(self) -> Answer | None:
        """The last move that stands."""
        return self.answers[-1] if self.answers else None

    @property
    def values(self) -> dict[Move, float]:
        """The value of each move that may be made now. There are none once it has a `result`."""
        board, judge = self.timeline.board, self.drill.judge
        moves = () if self.result else board.legal_moves()
        return {
            move: self._verdicts[-1].values[move] for move in moves if judge.allows(board, move)
        }

    @property
    def verdict(self) -> Verdict:
        """What the judge says of the current board, while the try has no `result`."""
        return self._verdicts[-1]

    @property
    def best_move(self) -> Move:
        """The judge's move on the current board, while the try has no `result`."""
        return self.verdict.advised

    @property
    def cost(self) -> float:
        """What the moves that stand cost together, from 0 to 1, however the try ended."""
        return combined_cost(answer.turn.cost for answer in self.answers)

    def check_in_play(self) -> None:
        """Raise `InvalidValueError` if the try is won or lost."""
        if self.result:
            raise InvalidValueError(f"This try is {self.result}.")

    def play(self, move: Move) -> Answer:
        """Play a move and grade it. One that cannot be made raises, and changes nothing."""
        board, judge = self.timeline.board, self.drill.judge
        self.check_in_play()
        if move not in board.legal_moves():
            raise InvalidValueError(f"Nothing moves {MOVE_NAMES[move]}.")
        if not judge.allows(board, move):
            raise InvalidValueError(f"{move.name.title()} would shift a locked tile.")
        turn = grade_turn(len(self.answers) + 1, move, self._verdicts[-1], self._peak)
        self.timeline.play(move)
        objection = self.drill.objection(move) if self.drill.objection and turn.number == 1 else ""
        self.answers.append(answer := Answer(board, turn, objection))
        if turn.grade in SERIOUS and answer not in self.mistakes:
            self.mistakes.append(answer)
        if judge.makes_goal(self.drill.goal, board, board.slide(move)[0]):
            self.result = WON
        else:
            self._value_moves()
        return answer

    def rewind(self, moves: int) -> None:
        """Take back all but the first `moves`. The same move will bring the same tile again."""
        if moves < len(self.answers):
            del self.answers[moves:], self._verdicts[moves + 1 :]
            self.timeline.seek(moves)
            self.result = ""

    def describe_grades(self) -> str:
        """Return how many moves were best, and how many got each mark."""
        counts = Counter(answer.turn.grade for answer in self.answers)
        return (
            f"{counts['best']:,} best, "
            f"{plural(counts['inaccuracy'], 'inaccuracy', 'inaccuracies')}, "
            f"{plural(counts['mistake'], 'mistake')}, {plural(counts['blunder'], 'blunder')}"
        )

    def describe_account(self) -> str:
        """Return how the try stands. If the values are chances of its goal, also say why.

        Then the first chance, less what the moves lost, plus the luck, is 1 or 0 or the chance now.
        """
        judge, goal = self.drill.judge, tile_text(self.drill.goal)
        ending = {WON: f"Made {goal}", LOST: "Lost"}.get(self.result, "Not over")
        if not self.answers or judge.goal != self.drill.goal:
            return f"{ending}."
        last = float(self.result == WON) if self.result else self.values[self.best_move]
        if not self.result:
            ending += f", at {percent(last)}"
        turns = [answer.turn for answer in self.answers]
        first, cost, luck = Ledger.of(turns, self.drill.goal, last).account()
        lost = f"lost by moves {percent(cost) if cost else '0%'}"
        return f"{ending}. First chance {percent(first)}, {lost}, luck {Unit.CHANCE.signed(luck)}."

    def report(self) -> str:
        """Return a review in plain text: the account, and each marked move with its board."""
        moves = plural(len(self.answers), "move")
        lines = [f"{self.drill.title}. {moves}: {self.describe_grades()}", self.describe_account()]
        if self.cost:
            lines.append(f"The errors together risked {percent(self.cost)}.")
        for board, turn, _ in self.answers:
            if turn.grade in MARKED:
                lines += ["", f"Move {turn.number:,}: {describe_move(turn, self.drill.judge.unit)}"]
                lines += [f"    {line}" for line in board_lines(board)]
        return "\n".join(lines)

    def _value_moves(self) -> None:
        """Value the moves on the current board, or end the try if none has any hope."""
        board, judge = self.timeline.board, self.drill.judge
        self.result = LOST  # which stands if the judge fails
        with suppress(OutsideEndgameError):
            self._verdicts.append(verdict := judge.verdict(board))
            if any(judge.goal is None or value for value in verdict.values.values()):
                self.result = ""
