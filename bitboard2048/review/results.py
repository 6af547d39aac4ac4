"""The result of a review, and the sentences that sum it up."""

import math
from collections import Counter
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from bitboard2048._util import notebook
from bitboard2048._util.messages import plural
from bitboard2048.core.habits import KINDS, Habit, describe_habit
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import chance_text, tile_text
from bitboard2048.review.account import GradedEndgame
from bitboard2048.review.grades import MARKED, MISTAKE_COST, SERIOUS, GradedTurn, describe_move
from bitboard2048.review.lesson import Lesson
from bitboard2048.search.units import Unit

ENDGAME_HEADINGS = ("Endgame", "Moves", "Mistakes", "Chance", "Lost by moves", "Luck", "Result")
ENDGAME_LEGEND = (
    "Each row is a try at one tile. Chance is that of strong play, from its start. Less what was "
    "lost by your moves, and with the luck of the new tiles, it comes to 100% if you made the tile "
    "and to 0% if you did not. So a mistake that you got away with lost nothing in the end."
)

_MIN_KEY_MOMENTS = 5  # with fewer mistakes, inaccuracies make up this number
_MAX_HIGHLIGHTS = 5  # the key moments that a report shows
_MAX_REPEAT_GAP = 4  # moves from one error to another that repeats it
_CALM_RISK = 0.02  # from a lower risk, a game is seldom lost without a new mistake
_MAX_COLLAPSE_MOVES = 50  # how far before the end the move that caused it may be


@dataclass(frozen=True, repr=False)
class Review:
    """Every move of a game, graded. Losses are in `unit`, which is the `judge`'s.

    `luck` has the chance that each move's new tile gave or took, or None where that is unknown.
    `accuracy` says from 0 to 100 how much of what was at stake the moves kept.
    """

    turns: tuple[GradedTurn, ...]
    score: int
    unit: str | None
    over: bool  # whether the game ended with no legal move
    partial: bool  # whether Ctrl-C left moves ungraded, or an endgame without its deep look
    _: KW_ONLY
    judge: str = ""
    accuracy: float = 100.0
    endgames: tuple[GradedEndgame, ...] = ()
    luck: tuple[float | None, ...] = ()
    # Names with an underscore are for the rest of the package, and are no promise to its users.
    _stops_early: bool = False  # the game went on after the endgame that was graded
    _judge_is_rough: bool = False
    _caption: str = ""  # a sentence on what the values mean
    _table_moves: frozenset[int] = frozenset()  # the numbers of those that a table graded
    _deep_moves: frozenset[int] = frozenset()  # and of those that `deep` graded again
    _lesson: Lesson = field(default_factory=Lesson)
    _agent_unit: Unit | None = None  # the unit of the other moves, if it is not `unit`

    @property
    def moves(self) -> int:
        """How many moves were graded."""
        return len(self.turns)

    @property
    def turning_point(self) -> int | None:
        """The number of the move from which the game went wrong for good, if there is one."""
        point = self._lesson.turning_point
        return point.number if point else None

    @property
    def habits(self) -> tuple[Habit, ...]:
        """Up to three errors that the player makes again and again, the costliest first."""
        return self._lesson.habits

    @property
    def mistakes(self) -> tuple[GradedTurn, ...]:
        """Every mistake and blunder, in the order of play."""
        return tuple(turn for turn in self.turns if turn.grade in SERIOUS)

    @property
    def key_moments(self) -> tuple[GradedTurn, ...]:
        """The mistakes and blunders in the order of play, with only the costliest of any repeats.

        If there are fewer than five, the costliest inaccuracies join them.
        """
        ranked = sorted(self._repeats, key=_cost, reverse=True)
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
        return max(mistakes, key=_cost, default=None)

    @property
    def ending(self) -> str | None:
        """`"mistake"` or `"bad luck"`; None unless the game is over.

        It is luck only if no move was `fatal`, and the tiles took more of the last chance than the
        moves did.
        """
        if not (self.over and self.turns):
            return None
        return "mistake" if self.fatal or self._thrown_away else "bad luck"

    def to_dict(self) -> dict[str, Any]:
        """Return everything, in plain types: what `review --json` prints."""
        names = ("moves", "score", "unit", "accuracy", "over", "ending", "partial", "judge")
        return {name: getattr(self, name) for name in names} | {
            "fatal": self.fatal.number if self.fatal else None,
            "turning_point": self.turning_point,
            "habits": [habit.to_dict() for habit in self.habits],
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
        return {max(run, key=_cost): run for run in runs}

    @cached_property
    def _lapses(self) -> dict[int, str]:
        """What each move that shows one of the `habits` does, by its number."""
        return {number: KINDS[habit.name].lapse for habit in self.habits for number in habit.moves}

    @property
    def _thrown_away(self) -> GradedEndgame | None:
        """The endgame that the game ended in, if its moves cost more than its tiles did."""
        last = self.endgames[-1] if self.endgames else None
        if last is None or last.made or last.last < self.moves:
            return None
        return last if (last.cost or 0) > max(-(last.luck or 0), MISTAKE_COST) else None

    @cached_property
    def _unit(self) -> Unit:
        return self._agent_unit or Unit.of(self.unit)

    def _unit_of(self, turn: GradedTurn) -> Unit:
        is_regraded = turn.number in self._table_moves or turn.number in self._deep_moves
        return Unit.CHANCE if is_regraded else self._unit

    def __repr__(self) -> str:
        return f"<Review of {plural(self.moves, 'move')}: accuracy {self.accuracy:.1f}>"

    def _repr_html_(self) -> str:
        lesson = [*map(describe_habit, self.habits), describe_turning_point(self)]
        moments = [*filter(None, lesson), *(describe_turn(self, turn) for turn in highlights(self))]
        return (
            notebook.text(f"{describe_accuracy(self)}.")
            + notebook.table(endgame_table(self) or [ENDGAME_HEADINGS])
            + notebook.text("\n".join([*moments, describe_ending(self), self._caption]))
        )


def _cost(turn: GradedTurn) -> float:
    return turn.cost


def _is_repeat(earlier: GradedTurn, later: GradedTurn) -> bool:
    is_alike = later.best == earlier.best or later.played == earlier.played
    return is_alike and later.number - earlier.number <= _MAX_REPEAT_GAP


def highlights(review: Review) -> list[GradedTurn]:
    """Return the moves that a report shows, in order: the costliest moments and the fatal move."""
    costliest = sorted(review.key_moments, key=_cost, reverse=True)[:_MAX_HIGHLIGHTS]
    return sorted({*costliest, *filter(None, [review.fatal])})


def opening(review: Review) -> tuple[int, str]:
    """Return the number of the move at which a view opens, and a sentence on why that one."""
    if point := review._lesson.turning_point:
        return point.number, f"This is the turning point. {point.text}"
    if costliest := max(review.key_moments, key=_cost, default=None):
        return costliest.number, "This is the move that cost the most."
    return 1, "No move was marked, so this is the first."


def tells_chances(review: Review) -> bool:
    """Return whether every move was graded by the chance of a tile."""
    return bool(review.turns) and all(turn.chance is not None for turn in review.turns)


def graph_title(review: Review) -> str:
    """Return what the `graph_heights` measure."""
    if tells_chances(review):
        goals = {turn.goal or 0 for turn in review.turns}
        return f"Chance of {tile_text(*goals) if len(goals) == 1 else 'the next large tile'}"
    return "Risk of losing soon" if Unit.of(review.unit).is_risk else "The judge's value"


def graph_heights(review: Review) -> tuple[list[float], list[str]]:
    """Return a height from 0 to 1 after each move, and a label for each quarter from the top."""
    if tells_chances(review):
        # Most of a game is played at over 99%, so an even scale would hide its close calls.
        chances = [(turn.chance or 0) - turn.cost for turn in review.turns]
        heights = np.interp(chances, (0, 0.5, 0.9, 0.99, 1), (0, 0.25, 0.5, 0.75, 1)).tolist()
        return heights, ["100%", "99%", "90%", "50%"]
    values = [turn.value - turn.loss for turn in review.turns]
    if Unit.of(review.unit).is_risk:  # each quarter is a factor of ten
        heights = [1 + math.log10(max(1 - value, 1e-4)) / 4 for value in values]
        return heights, ["100%", "10%", "1%", "0.1%"]
    halves = [value / 2 for value in values]  # whose differences cannot overflow
    low, high = min(halves, default=0), max(halves, default=0)
    return [(half - low) / (high - low or 1) for half in halves], ["high", "", "", "low"]


def describe_verdict(review: Review, turn: GradedTurn) -> str:
    """Return a sentence on a move. One that the lesson points at is not called good."""
    if turn.number == review.turning_point and turn.grade == "good":
        played, best = MOVE_NAMES[turn.played], MOVE_NAMES[turn.best].title()
        return f"{played} takes strong play to mend. {best} was better."
    return describe_move(turn, review._unit_of(turn), review._lapses.get(turn.number, ""))


def describe_turn(review: Review, turn: GradedTurn) -> str:
    """Return a sentence with a move's number, its grade and its loss."""
    return f"Move {turn.number:,}: {describe_verdict(review, turn)}"


def describe_turning_point(review: Review) -> str:
    """Return the turning point's number and what went wrong there, or "" if there is none."""
    point = review._lesson.turning_point
    return f"The turning point was move {point.number:,}. {point.text}" if point else ""


def describe_repeats(review: Review, moment: GradedTurn) -> str:
    """Return a sentence that lists the other errors of a key moment, or ""."""
    others = [f"{turn.number:,}" for turn in review._repeats.get(moment, ()) if turn != moment]
    if not others:
        return ""
    errors = "Another error close by: move" if len(others) == 1 else "More errors close by: moves"
    return f"{errors} {'; '.join(others)}."


def describe_ending(review: Review) -> str:
    """Return a sentence on why the game ended, or on why the review does."""
    if review.fatal:
        return f"The end came from the {review.fatal.grade} at move {review.fatal.number:,}."
    if review.ending and (endgame := review._thrown_away):
        return f"No one move ended the game, but small errors lost the {tile_text(endgame.goal)}."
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
    goes_on = endgame.last == review.moves and not review.over
    chance, cost, luck = endgame.chance, endgame.cost, endgame.luck
    figures, unmade = ("", "", ""), "open" if goes_on else "lost"
    if chance is not None and cost is not None and luck is not None:
        # Luck takes up the rounding, so that the figures add up as they are printed.
        first, last, spent = (round(100 * x) for x in (chance, chance - cost + luck, cost))
        gained = last - first + spent
        figures = (chance_text(chance), f"{spent}%", f"{gained:+}%" if gained else "0%")
        unmade = f"open, {chance_text(min(max(chance - cost + luck, 0), 1))}" if goes_on else unmade
    moves = f"{endgame.first:,} to {endgame.last:,}"
    mistakes = sum(turn.grade in SERIOUS for turn in review.turns[endgame.first - 1 : endgame.last])
    result = "made" if endgame.made else unmade
    return tile_text(endgame.goal), moves, f"{mistakes:,}", *figures, result


def endgame_table(review: Review) -> list[tuple[str, ...]]:
    """Return the headings and a row for each endgame, without the columns that are all empty."""
    rows = [ENDGAME_HEADINGS, *(endgame_row(review, endgame) for endgame in review.endgames)]
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return list(zip(*columns, strict=True))


def describe_endgames(review: Review) -> str:
    """Return the legend of the table of endgames, or "" if it has no figures to explain."""
    return ENDGAME_LEGEND if any(endgame.chance is not None for endgame in review.endgames) else ""
