"""The agent `deep`, which looks to the end of a 4x4 endgame. `sweeps` has the method."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bitboard2048._util.checks import as_float, as_instance, as_int, short_repr
from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import Abilities
from bitboard2048.agents.expert import ExpertAgent
from bitboard2048.agents.searching import AnalyzingAgent
from bitboard2048.core.board import Board, next_goal
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.texts import tile_text
from bitboard2048.core.tiles import exponent_of, makes_tile
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit.clock import working_time
from bitboard2048.jit.grids import FULL, check_grid
from bitboard2048.networks.survival.book import Book
from bitboard2048.networks.survival.network import SurvivalNetwork, shipped_book
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.stages import STAGE_SUM
from bitboard2048.search.threads import most_threads
from bitboard2048.search.units import Unit
from bitboard2048.sweeps import measure
from bitboard2048.sweeps.budget import budget_for, sweep_within
from bitboard2048.sweeps.graph import Graph
from bitboard2048.sweeps.guesser import Guesser
from bitboard2048.sweeps.guesses import CAUTIOUS, EXPECTED
from bitboard2048.sweeps.look import Look, chance_from_tidy, chances_of
from bitboard2048.sweeps.policy import Policy
from bitboard2048.sweeps.stretch import Stretch, tile_sum

Draft = tuple[float, Analysis]  # the share of the work that is done, and the best answer so far

# With fewer large tiles and less risk than these, play spreads over far too many boards to list,
# and `expert` hardly ever loses.
_CROWDED_TILES, _QUIET_RISK = 5, 0.02
_ALMOST_SURE = 1 - 1e-8  # so that making the goal now beats being sure to make it later
_FAR_GOAL = (
    "The goal is far off, so it looked to the next merge of large tiles, "
    "and took the rest from the network."
)
_UNSETTLED = "The test games fell well short of the chance, so a higher effort may change both."
_UNSETTLED_GAP = 0.03
_LAYERS_PER_SECOND = 25  # that two cores look at, with an effort of 1
_EFFORT_OF_BOOK = 4  # a look with more effort lists about as many boards as the book's did
_LEAST_EFFORT = 0.02  # for which a time budget makes any sweep
_FIRST_GAMES, _LATER_GAMES = 5000, 1000  # that measure `at_least`: after a look, and from it later


class DeepAgent(AnalyzingAgent):
    """Values a 4x4 position by looking to the end of its endgame, with every tile free to move.

    A move's value is the chance of making `goal` after it. That is by default twice the largest
    tile, and at least 2048. Once its own move has made a goal, it plays for the next.

    A look takes some seconds on several cores, and is reused while play stays within it. Its
    time grows with `effort`, and it takes at most 1.5 GB of memory, or that times an effort over 1.
    With `time`, a look gets the effort that takes about that many seconds, and the memory to match.
    Where few large tiles take up room and there is no danger, it plays `expert`'s move. One agent
    plays one game at a time.
    """

    def __init__(
        self, goal: int | None = None, effort: float = 1, time: float | None = None
    ) -> None:
        self._note_options(DeepAgent, locals())
        self._goal = None if goal is None else as_int(goal, "goal", 4)
        self._effort = as_float(effort, "effort", 0.001, 1000)
        self._time = None if time is None else as_float(time, "time", 1e-6, 86400)
        if effort != 1 and time:
            raise InvalidValueError("give effort, or else time, which replaces it")
        self._expert = ExpertAgent()
        self._has_made_goal = self._has_measured = False  # in this game
        self._look: Look | None = None
        # Games that start from one position would each make the same first look.
        self._first_look: tuple[tuple[Board, int, float], Look] | None = None

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`, and forget the last game."""
        super().start_game(rules, seed)
        check_grid("the agent deep", FULL, (rules.rows, rules.cols))
        self._expert.start_game(rules, seed)
        self._look = None
        self._has_made_goal = self._has_measured = False

    def analyze(self, board: Board) -> Analysis:
        """Return the chance of the goal after each legal move, with `at_least` and the plan."""
        return _last(self._drafts(board))

    def __call__(self, board: Board) -> Move:
        move = super().__call__(board)
        after, _ = board.slide(move)
        self._has_made_goal |= makes_tile(
            self._goal_exponent(board), board.exponents, after.exponents
        )
        return move

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_look": None, "_first_look": None}  # a copy looks for itself

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        return dict(_last(self._drafts(board, measured=False)).values)

    def _abilities(self) -> Abilities:
        common = super()._abilities()
        return common._replace(
            drafts=self._drafts, answers_at_once=self._has_look_for, play_compiled=None
        )

    def _has_look_for(self, board: Board) -> bool:
        return self._chances_in_look(board, self._goal_exponent(board)) is not None

    def _drafts(self, board: Board, measured: bool = True) -> Iterator[Draft]:
        """Yield ever better analyses. The last has `at_least` and the plan, if `measured`."""
        check_grid("the agent deep", FULL, (as_instance(board, "board", Board).rows, board.cols))
        began, earlier_look, goal = working_time(), self._look, self._goal_exponent(board)
        winners, look = _moves_that_make(board, goal), None
        needs_look = bool(board.legal_moves()) and goal <= self._largest_exponent() and not winners
        analysis = Analysis({}, Unit.CHANCE.label, 0, 0, 0.0, goal=board.base**goal)
        chances = self._chances_in_look(board, goal) if needs_look else None
        if chances is None:
            risks = self._expert.analyze(board)
            analysis = self._from_risks(board, goal, risks, winners)
            if needs_look and (effort := self._effort_for(board, goal, risks)):
                yield from self._make_look(board, goal, effort, analysis)
                chances = self._chances_in_look(board, goal)
        if chances is not None and (look := self._look):
            analysis = _with_chances(analysis, board, look.stretch, chances, len(look.policy))
            analysis = replace(analysis, note=f"{analysis.note} {look.note}".strip())
        if measured and analysis.best is not None:
            yield 0.95, analysis
            is_first = not self._has_measured or look not in (earlier_look, None)
            self._has_measured = True
            analysis = self._measured(board, goal, analysis, look, is_first)
        yield 1, replace(analysis, seconds=working_time() - began)

    def _largest_exponent(self) -> int:
        """Return the largest tile that 16 cells can make. It takes a large new tile at the end."""
        return 17 if self._big_spawn else 16

    def _goal_exponent(self, board: Board) -> int:
        """Return the exponent of the tile to play for, or refuse a goal that cannot be made."""
        if self._goal is None or self._has_made_goal:
            return exponent_of(next_goal(board), board.base) or 0
        exponent = exponent_of(self._goal, board.base)
        if exponent is None:
            raise InvalidValueError(
                Message("{goal} must be a tile, not {_n}", _n=short_repr(self._goal))
            )
        if exponent > self._largest_exponent():
            largest = tile_text(board.base ** self._largest_exponent())
            template = "{goal} cannot be {_goal}: the largest tile that 4x4 can make is {_largest}"
            raise InvalidValueError(
                Message(template, _goal=short_repr(self._goal), _largest=largest)
            )
        return exponent

    def _from_risks(
        self, board: Board, goal: int, risks: Analysis, winners: list[Move]
    ) -> Analysis:
        """Return `expert`'s analysis as chances of the goal, with the moves in the same order.

        The `winners` make the goal at once, and come first.
        """
        if risks.best is None or goal > self._largest_exponent():
            chance = 0.0
        elif self._big_spawn == BIG_SPAWN and (fit := SurvivalNetwork.load().chance_fit):
            after, _ = board.slide(risks.best)
            chance = fit.chance(goal, after.exponents, 1 - risks.values[risks.best])
        else:
            # Each new sum is measured by playing games, so round it to meet few.
            rounded_sum = tile_sum(board.exponents) // 256 * 256 + 2
            chance = risks.values[risks.best] * chance_from_tidy(rounded_sum, goal, self._big_spawn)
        # Even a hopeless game is played as well as can be, so the order must survive a chance of 0.
        scale = min(max(chance, 1e-12), _ALMOST_SURE) / max([1e-12, *risks.values.values()])
        values = {move: survival * scale for move, survival in risks.values.items()}
        if winners:
            safest = max(risks.values[move] for move in winners)
            values |= {move: 1 - 1e-9 * (safest - risks.values[move]) for move in winners}
        return replace(
            risks,
            values=values,
            unit=Unit.CHANCE.label,
            goal=board.base**goal,
            chance=round(max(values.values(), default=0.0), 10),
            other_odds=False,
            note="" if winners or not values else "These are estimates from the network's risks.",
        )

    def _chances_in_look(self, board: Board, goal: int) -> dict[Move, float] | None:
        if self._look is None or self._look.stretch.goal != goal:
            return None
        return self._look.chances(board)

    def _effort_for(self, board: Board, goal: int, risks: Analysis) -> float:
        """Return the effort that a look from this position gets, or 0 if it is to have none."""
        stretch = Stretch(board.exponents, goal, self._big_spawn)
        last_sum = stretch.first_sum + max(stretch.needed - 1, 0)
        large_tiles = max((total // 512).bit_count() for total in (stretch.first_sum, last_sum))
        is_quiet = large_tiles < _CROWDED_TILES and 1 - max(risks.values.values()) < _QUIET_RISK
        if is_quiet or not stretch.fits:
            return 0
        if self._time is None:
            return self._effort
        effort = self._time * _LAYERS_PER_SECOND / (stretch.length // 2)
        return effort if effort >= _LEAST_EFFORT else 0

    def _make_look(
        self, board: Board, goal: int, effort: float, draft: Analysis
    ) -> Iterator[Draft]:
        """Replace the present look by one from this position. Yield drafts along the way."""
        is_first, key = self._look is None, (board, goal, self._big_spawn)
        if is_first and self._first_look and self._first_look[0] == key:
            self._look = self._first_look[1]
            return
        self._look = None  # frees its memory
        yield 0, draft
        stretch = Stretch(board.exponents, goal, self._big_spawn)
        guesser = Guesser(stretch, SurvivalNetwork.load())
        budget = budget_for(effort, guesser.horizon)
        deadline = working_time() + (self._time or math.inf)
        graph = Graph(guesser, [stretch.first_position], most_threads())
        for share, has_new_values in sweep_within(graph, budget, deadline):
            if has_new_values:
                losses = graph.first_losses()
                best = int(losses[:, CAUTIOUS].argmin())
                chances = chances_of(stretch, losses[:, EXPECTED], best)
                draft = _with_chances(draft, board, stretch, chances, graph.count_expanded())
            yield 0.95 * share, draft
        self._look = Look(Policy(graph, self._book_for(goal, effort)), budget.note)
        if is_first:
            self._first_look = key, self._look

    def _book_for(self, goal: int, effort: float) -> Book | None:
        """Return `expert`'s book, if it plays for this goal and knows more than a look would."""
        if self._big_spawn != BIG_SPAWN or 2**goal <= STAGE_SUM or effort > _EFFORT_OF_BOOK:
            return None
        return Book(shipped_book(), SurvivalNetwork.load()._shared)

    def _measured(
        self, board: Board, goal: int, analysis: Analysis, look: Look | None, is_first: bool
    ) -> Analysis:
        """Return an analysis with `at_least` and the plan, from games that are played for them."""
        best, chance = analysis.best, analysis.chance
        assert best is not None and chance is not None
        if chance in (0, 1):
            return replace(analysis, at_least=chance)
        games = _FIRST_GAMES if is_first else _LATER_GAMES
        if self._time:
            games = min(games, round(100 + 300 * self._time))
        if look:
            at_least, plan = look.measure(board, best, games)
            if look.stretch.reaches_goal and chance - at_least > _UNSETTLED_GAP:
                analysis = replace(analysis, note=f"{analysis.note} {_UNSETTLED}".strip())
        else:
            made = measure.play_on([board.exponents], goal, self._big_spawn, games // 3)
            at_least, plan = measure.lower_bound(made), ()
        return replace(analysis, at_least=min(at_least, chance), plan=plan)


def _moves_that_make(board: Board, goal: int) -> list[Move]:
    return [
        move
        for move in board.legal_moves()
        if makes_tile(goal, board.exponents, board.slide(move)[0].exponents)
    ]


def _with_chances(
    analysis: Analysis, board: Board, stretch: Stretch, chances: dict[Move, float], expanded: int
) -> Analysis:
    """Return an analysis with the chances that a look at `expanded` boards gave."""
    values = {move: min(chances[move], 1.0) * _ALMOST_SURE for move in board.legal_moves()}
    moves_left = (stretch.first_sum + stretch.length - tile_sum(board.exponents)) // 2
    return replace(
        analysis,
        values=values,
        chance=max(values.values()),
        depth=moves_left,
        nodes=expanded,
        note="" if stretch.reaches_goal else _FAR_GOAL,
    )


def _last(drafts: Iterator[Draft]) -> Analysis:
    _, analysis = deque(drafts, maxlen=1)[0]
    return analysis
