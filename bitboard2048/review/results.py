"""A graded game."""

import sys
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.review.texts import review_html
from bitboard2048.search.units import Unit

GRADES = ("best", "good", "inaccuracy", "mistake", "blunder")
# The least cost of an inaccuracy, a mistake and a blunder. docs/coach.md has the data behind them.
THRESHOLDS = (0.005, 0.02, 0.10)

_HALVING_COST = 0.005  # a move that costs this much is 50% accurate
_HALVING_MEAN = 0.002  # and so is a game whose moves cost this much on average
_KEY_MOMENTS = 5  # with fewer mistakes, inaccuracies make up this number
_SAME_IDEA = 4  # the most moves from one error to its repeat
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


class GradedEndgame(NamedTuple):
    """The moves from `first` to `last`, which were played for the tile `goal`.

    `chance` is the judge's at the start. `cost` is what the moves gave away, and `luck` what the
    new tiles gave or took, in the review's unit. What the judge cannot tell is None.
    """

    goal: int
    first: int
    last: int
    made: bool
    chance: float | None
    cost: float
    luck: float | None


def grade_of(share: float) -> str:
    """The grade for a `Unit.cost`, rounded as it is printed."""
    printed = round(share, 3 if share >= 0.01 else 4)
    return GRADES[(share > 0) + sum(printed >= least for least in THRESHOLDS)]


def finite(loss: float) -> float:
    return min(loss, sys.float_info.max)


def graded_turn(
    number: int, played: Move, values: Sequence[float], unit: Unit, peak: float
) -> GradedTurn:
    """`values` has NaN for a blocked move."""
    value = max(each for each in values if each == each)
    loss = finite(value - values[played])
    best = MOVES[values.index(value)] if loss else played
    return GradedTurn(number, played, best, loss, grade_of(unit.cost(loss, value, peak)), value)


@dataclass(frozen=True, repr=False)
class Review:
    """Every move of a game, graded. Losses are in `unit`, which is the `judge`'s.

    `luck` has what each move's new tile gave or took.
    """

    turns: tuple[GradedTurn, ...]
    score: int
    unit: str | None
    over: bool  # whether the game ended with no legal move
    partial: bool  # whether Ctrl-C left moves ungraded, or graded by a shallow search
    _: KW_ONLY
    judge: str = ""
    endgames: tuple[GradedEndgame, ...] = ()
    luck: tuple[float | None, ...] = ()
    _whole: bool = True  # or it ends with an endgame, before the game
    _by_table: frozenset[int] = frozenset()  # the moves that a formation's table graded
    _agent_unit: Unit | None = None  # of the others

    @property
    def moves(self) -> int:
        """How many moves were graded."""
        return len(self.turns)

    @property
    def accuracy(self) -> float:
        """From 0 to 100: the mean of 100 for each best move, halved for each 0.5% that one cost.

        Where the best move's risk is under 0.5%, adding that much again halves it. The mean is
        then divided by 1 and the mean cost over 0.2%, so that a large error counts for its size.
        """
        costs = list(map(self._cost, self.turns))
        shares = (
            0.5 ** (c / self._halving_cost(t)) for c, t in zip(costs, self.turns, strict=True)
        )
        return 100 * sum(shares) / (len(costs) + sum(costs) / _HALVING_MEAN) if costs else 100.0

    def _halving_cost(self, turn: GradedTurn) -> float:
        """Or any move would pass for accurate while the board has room."""
        return min(_HALVING_COST, max(self._unit_of(turn).risk(turn.value), 1e-9))

    @property
    def mistakes(self) -> tuple[GradedTurn, ...]:
        """Every mistake and blunder, in the order of play."""
        return tuple(turn for turn in self.turns if turn.grade in GRADES[3:])

    @property
    def key_moments(self) -> tuple[GradedTurn, ...]:
        """The costliest move of each mistaken idea, in the order of play.

        If there are fewer than five, the costliest inaccuracies join them.
        """
        ranked = sorted(self._ideas, key=self._cost, reverse=True)
        count = max(sum(turn.grade in GRADES[3:] for turn in ranked), _KEY_MOMENTS)
        return tuple(sorted(ranked[:count]))

    @cached_property
    def _ideas(self) -> dict[GradedTurn, list[GradedTurn]]:
        """Runs of errors that share the played move or the best one, by the costliest in each."""
        runs: list[list[GradedTurn]] = []
        for turn in (turn for turn in self.turns if turn.grade in GRADES[2:]):
            last = runs[-1][-1] if runs else turn
            alike = turn.best == last.best or turn.played == last.played
            if not (alike and 0 < turn.number - last.number <= _SAME_IDEA):
                runs.append([])
            runs[-1].append(turn)
        return {max(run, key=self._cost): run for run in runs}

    @property
    def fatal(self) -> GradedTurn | None:
        """The worst mistake or blunder on the way from the last calm position to the end."""
        fall: list[GradedTurn] = []
        for turn in reversed(self.turns[-_LONGEST_FALL:] if self.over else ()):
            fall.append(turn)
            if self._unit_of(turn).risk(turn.value) < _CALM:
                break
        errors = (turn for turn in fall if turn.grade in GRADES[3:])
        return max(errors, key=self._cost, default=None)

    @property
    def ending(self) -> str | None:
        """`"mistake"` if there was a `fatal` move, or else `"bad luck"`; None unless it is over."""
        return ("mistake" if self.fatal else "bad luck") if self.over and self.turns else None

    @cached_property
    def _unit(self) -> Unit:
        return self._agent_unit or Unit.of(self.unit)

    def _unit_of(self, turn: GradedTurn) -> Unit:
        return Unit.CHANCE if turn.number in self._by_table else self._unit

    @cached_property
    def _peak(self) -> float:
        return max(turn.value for turn in self.turns)

    def _cost(self, turn: GradedTurn) -> float:
        return self._unit_of(turn).cost(turn.loss, turn.value, self._peak)

    def to_dict(self) -> dict[str, Any]:
        """Everything, in plain types: what `review --json` prints."""
        names = ("moves", "score", "unit", "accuracy", "over", "ending", "partial", "judge")
        return {name: getattr(self, name) for name in names} | {
            "fatal": self.fatal and self.fatal.number,
            "key_moments": [turn.number for turn in self.key_moments],
            "mistakes": [turn.number for turn in self.mistakes],
            "endgames": [endgame._asdict() for endgame in self.endgames],
            "turns": [self._plain(*each) for each in zip_longest(self.turns, self.luck)],
        }

    def _plain(self, turn: GradedTurn, luck: float | None) -> dict[str, Any]:
        moves = {"played": MOVE_NAMES[turn.played], "best": MOVE_NAMES[turn.best]}
        return turn._asdict() | moves | {"luck": luck, "unit": self._unit_of(turn).label}

    def __repr__(self) -> str:
        return f"<Review of {self.moves} moves: accuracy {self.accuracy:.1f}>"

    def _repr_html_(self) -> str:
        return review_html(self)
