"""The result of a review, and the sentences that sum it up."""

import math
from collections import Counter
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

from bitboard2048._util import notebook
from bitboard2048._util.messages import plural
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import chance_text, tile_text
from bitboard2048.review.grades import MARKED, SERIOUS, GradedTurn, describe_move
from bitboard2048.search.units import Unit

ENDGAME_HEADINGS = ("Endgame", "Moves", "Chance", "Moves cost", "Luck", "Result")

_HALVING_COST = 0.005  # a move that costs this much is 50% accurate
_HALVING_MEAN_COST = 0.002  # moves that cost this much on average halve a game's accuracy
_MIN_KEY_MOMENTS = 5  # with fewer mistakes, inaccuracies make up this number
_MAX_REPEAT_GAP = 4  # moves from one error to another that repeats it
_CALM_RISK = 0.02  # from a lower risk, a game is seldom lost without a new mistake
_MAX_COLLAPSE_MOVES = 50  # how far before the end the move that caused it may be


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
    # Names with an underscore are for the rest of the package, and are no promise to its users.
    _stops_early: bool = False  # the game went on after the endgame that was graded
    _judge_is_rough: bool = False
    _caption: str = ""  # a sentence on what the values mean
    _table_moves: frozenset[int] = frozenset()  # the numbers of those that a table graded
    _agent_unit: Unit | None = None  # the unit of the other moves, if it is not `unit`

    @property
    def moves(self) -> int:
        """How many moves were graded."""
        return len(self.turns)

    @property
    def accuracy(self) -> float:
        """From 0 to 100: `100 * mean(0.5 ** (cost / scale)) / (1 + mean(cost) / 0.002)`.

        A move's `scale` is 0.005, or the best move's risk if that is less; otherwise any move would
        pass while the board has room. The divisor makes a large error count for its size.
        """
        if not self.turns:
            return 100.0
        costs = [self._cost(turn) for turn in self.turns]
        risks = [self._unit_of(turn).risk(turn.value) for turn in self.turns]
        credit = sum(
            0.5 ** (cost / min(_HALVING_COST, max(risk, 1e-9)))
            for cost, risk in zip(costs, risks, strict=True)
        )
        return 100 * credit / (len(costs) + sum(costs) / _HALVING_MEAN_COST)

    @property
    def mistakes(self) -> tuple[GradedTurn, ...]:
        """Every mistake and blunder, in the order of play."""
        return tuple(turn for turn in self.turns if turn.grade in SERIOUS)

    @property
    def key_moments(self) -> tuple[GradedTurn, ...]:
        """The mistakes and blunders in the order of play, with only the costliest of any repeats.

        If there are fewer than five, the costliest inaccuracies join them.
        """
        ranked = sorted(self._repeats, key=self._cost, reverse=True)
        count = max(sum(turn.grade in SERIOUS for turn in ranked), _MIN_KEY_MOMENTS)
        return tuple(sorted(ranked[:count]))

    @property
    def fatal(self) -> GradedTurn | None:
        """The worst mistake or blunder on the way from the last calm position to the end."""
        if not self.over:
            return None
        mistakes = []
        for turn in reversed(self.turns[-_MAX_COLLAPSE_MOVES:]):
            if turn.grade in SERIOUS:
                mistakes.append(turn)
            if self._unit_of(turn).risk(turn.value) < _CALM_RISK:
                break
        return max(mistakes, key=self._cost, default=None)

    @property
    def ending(self) -> str | None:
        """`"mistake"` if there was a `fatal` move, or else `"bad luck"`; None unless it is over."""
        if not (self.over and self.turns):
            return None
        return "mistake" if self.fatal else "bad luck"

    def to_dict(self) -> dict[str, Any]:
        """Return everything, in plain types: what `review --json` prints."""
        names = ("moves", "score", "unit", "accuracy", "over", "ending", "partial", "judge")
        return {name: getattr(self, name) for name in names} | {
            "fatal": self.fatal.number if self.fatal else None,
            "key_moments": [turn.number for turn in self.key_moments],
            "mistakes": [turn.number for turn in self.mistakes],
            "endgames": [endgame._asdict() for endgame in self.endgames],
            "turns": [self._turn_dict(*pair) for pair in zip_longest(self.turns, self.luck)],
        }

    def _turn_dict(self, turn: GradedTurn, luck: float | None) -> dict[str, Any]:
        moves = {"played": MOVE_NAMES[turn.played], "best": MOVE_NAMES[turn.best]}
        return turn._asdict() | moves | {"luck": luck, "unit": self._unit_of(turn).label}

    @cached_property
    def _repeats(self) -> dict[GradedTurn, list[GradedTurn]]:
        """Runs of close errors that share the played move or the best one, by their costliest."""
        runs: list[list[GradedTurn]] = []
        for turn in self.turns:
            if turn.grade not in MARKED:
                continue
            if runs and _is_repeat(runs[-1][-1], turn):
                runs[-1].append(turn)
            else:
                runs.append([turn])
        return {max(run, key=self._cost): run for run in runs}

    @cached_property
    def _unit(self) -> Unit:
        return self._agent_unit or Unit.of(self.unit)

    @cached_property
    def _peak(self) -> float:
        return max(turn.value for turn in self.turns)

    def _unit_of(self, turn: GradedTurn) -> Unit:
        return Unit.CHANCE if turn.number in self._table_moves else self._unit

    def _cost(self, turn: GradedTurn) -> float:
        return self._unit_of(turn).cost(turn.loss, turn.value, self._peak)

    def __repr__(self) -> str:
        return f"<Review of {plural(self.moves, 'move')}: accuracy {self.accuracy:.1f}>"

    def _repr_html_(self) -> str:
        moments = [describe_turn(self, turn) for turn in self.key_moments]
        return (
            notebook.text(f"{describe_accuracy(self)}.")
            + notebook.table([ENDGAME_HEADINGS, *(endgame_row(self, e) for e in self.endgames)])
            + notebook.text("\n".join([*moments, describe_ending(self), self._caption]))
        )


def _is_repeat(earlier: GradedTurn, later: GradedTurn) -> bool:
    is_alike = later.best == earlier.best or later.played == earlier.played
    return is_alike and later.number - earlier.number <= _MAX_REPEAT_GAP


def highlights(review: Review) -> list[GradedTurn]:
    """Return the moves that a report shows: the key moments and the fatal move, in order."""
    fatal = [review.fatal] if review.fatal else []
    return sorted({*review.key_moments, *fatal})


def worst_move_number(review: Review) -> int:
    """Return the number of the move that mattered most, at which a view opens; or else 1."""
    worst = review.fatal or max(review.key_moments, key=review._cost, default=None)
    return worst.number if worst else 1


def graph_heights(review: Review) -> tuple[list[float], list[str]]:
    """Return a height from 0 to 1 after each move, and a label for each quarter from the top."""
    values = [turn.value - turn.loss for turn in review.turns]
    if Unit.of(review.unit).is_risk:  # each quarter is a factor of ten
        heights = [1 + math.log10(max(1 - value, 1e-4)) / 4 for value in values]
        return heights, ["100%", "10%", "1%", "0.1%"]
    halves = [value / 2 for value in values]  # whose differences cannot overflow
    low, high = min(halves, default=0), max(halves, default=0)
    return [(half - low) / (high - low or 1) for half in halves], ["high", "", "", "low"]


def describe_turn(review: Review, turn: GradedTurn) -> str:
    """Return a sentence with a move's number, its grade and its loss."""
    return f"Move {turn.number:,}: {describe_move(turn, review._unit_of(turn))}"


def describe_repeats(review: Review, moment: GradedTurn) -> str:
    """Return a sentence that lists the moves which repeat a key moment's error, or ""."""
    others = [f"{turn.number:,}" for turn in review._repeats.get(moment, ()) if turn != moment]
    if not others:
        return ""
    return f"The same at {'move' if len(others) == 1 else 'moves'} {'; '.join(others)}."


def describe_ending(review: Review) -> str:
    """Return a sentence on why the game ended, or on why the review does."""
    if review.fatal:
        return f"The end came from the {review.fatal.grade} at move {review.fatal.number:,}."
    if review.ending:
        return "The end was bad luck: no mistake led straight to it."
    if review.partial or review._stops_early:
        return "Only part of the game was reviewed."
    return "The game is not over."


def describe_judge(review: Review) -> str:
    """Return a sentence that names the judge, with a warning if it is a rough one."""
    warning = ", which on this grid marks some good moves" if review._judge_is_rough else ""
    return f"Judged by {review.judge}{warning}."


def describe_grades(review: Review) -> str:
    """Return how many moves got each grade, as in "80 best, 9 good, 1 inaccuracy, ..."."""
    counts = Counter(turn.grade for turn in review.turns)
    return (
        f"{counts['best']:,} best, {counts['good']:,} good, "
        f"{plural(counts['inaccuracy'], 'inaccuracy', 'inaccuracies')}, "
        f"{plural(counts['mistake'], 'mistake')}, {plural(counts['blunder'], 'blunder')}"
    )


def describe_accuracy(review: Review) -> str:
    """Return the accuracy, followed by the count of each grade."""
    return f"Accuracy {review.accuracy:.1f}: {describe_grades(review)}"


def endgame_row(review: Review, endgame: GradedEndgame) -> tuple[str, ...]:
    """Return the cells of an endgame's row, to go under `ENDGAME_HEADINGS`."""
    unit = Unit.of(review.unit)
    goes_on = endgame.last == review.moves and not review.over
    unmade = "open" if goes_on else "lost"
    return (
        tile_text(endgame.goal),
        f"{endgame.first:,} to {endgame.last:,}",
        "" if endgame.chance is None else chance_text(endgame.chance),
        unit.amount(endgame.cost),
        "" if endgame.luck is None else unit.signed(endgame.luck),
        "made" if endgame.made else unmade,
    )
