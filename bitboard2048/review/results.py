"""A graded game."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.search.units import Unit

GRADES = ("best", "good", "inaccuracy", "mistake", "blunder")
# The least cost of an inaccuracy, a mistake and a blunder. docs/coach.md has the data behind them.
THRESHOLDS = (0.005, 0.02, 0.10)

_HALVING_COST = 0.005  # a move that costs this much is 50% accurate
_KEY_MOMENTS = 5
_CALM = 0.02  # a risk from which a game is seldom lost without a new mistake
_LONGEST_FALL = 50  # moves


class GradedTurn(NamedTuple):
    """A move beside the best one. `value` is the best move's, and `loss` what playing this cost."""

    number: int
    played: Move
    best: Move
    loss: float
    grade: str
    value: float


def grade_of(share: float) -> str:
    """The grade for a `Unit.cost`."""
    return GRADES[(share > 0) + sum(share >= least for least in THRESHOLDS)]


@dataclass(frozen=True, repr=False)
class Review:
    """Every move of a game, graded. Losses are in `unit`, which is the agent's."""

    turns: tuple[GradedTurn, ...]
    score: int
    unit: str | None
    over: bool  # whether the game ended with no legal move
    partial: bool  # whether Ctrl-C left moves ungraded, or graded by a shallow search
    _whole: bool = field(default=True, kw_only=True)  # or it ends with an endgame, before the game

    @property
    def moves(self) -> int:
        """How many moves were graded."""
        return len(self.turns)

    @property
    def accuracy(self) -> float:
        """From 0 to 100: the mean of 100 for each best move, halved for each 0.5% that one cost.

        Where the best move's risk is under 0.5%, adding that much again halves it.
        """
        shares = [0.5 ** (self._cost(turn) / self._halving_cost(turn)) for turn in self.turns]
        return 100 * sum(shares) / len(shares) if shares else 100.0

    def _halving_cost(self, turn: GradedTurn) -> float:
        """Or any move would pass for accurate while the board has room."""
        return min(_HALVING_COST, max(self._unit.risk(turn.value), 1e-9))

    @property
    def key_moments(self) -> tuple[GradedTurn, ...]:
        """The costliest few moves that were worse than good, in the order of play."""
        poor = [turn for turn in self.turns if turn.grade in GRADES[2:]]
        return tuple(sorted(sorted(poor, key=self._cost, reverse=True)[:_KEY_MOMENTS]))

    @property
    def fatal(self) -> GradedTurn | None:
        """The worst mistake or blunder on the way from the last calm position to the end."""
        fall: list[GradedTurn] = []
        for turn in reversed(self.turns[-_LONGEST_FALL:] if self.over else ()):
            fall.append(turn)
            if self._unit.risk(turn.value) < _CALM:
                break
        errors = (turn for turn in fall if turn.grade in GRADES[3:])
        return max(errors, key=self._cost, default=None)

    @property
    def ending(self) -> str | None:
        """`"mistake"` if there was a `fatal` move, or else `"bad luck"`; None unless it is over."""
        return ("mistake" if self.fatal else "bad luck") if self.over and self.turns else None

    @cached_property
    def _unit(self) -> Unit:
        return Unit.of(self.unit)

    @cached_property
    def _peak(self) -> float:
        return max(turn.value for turn in self.turns)

    def _cost(self, turn: GradedTurn) -> float:
        return self._unit.cost(turn.loss, turn.value, self._peak)

    def to_dict(self) -> dict[str, Any]:
        """Everything, in plain types: what `review --json` prints."""
        names = ("moves", "score", "unit", "accuracy", "over", "ending", "partial")
        return {name: getattr(self, name) for name in names} | {
            "fatal": self.fatal and self.fatal.number,
            "key_moments": [turn.number for turn in self.key_moments],
            "turns": [
                turn._asdict() | {"played": MOVE_NAMES[turn.played], "best": MOVE_NAMES[turn.best]}
                for turn in self.turns
            ],
        }

    def __repr__(self) -> str:
        return f"<Review of {self.moves} moves: accuracy {self.accuracy:.1f}>"
