"""Practice, for any interface: a run of drills, with a tally and a record of each try.

A try counts from the player's first move. An undo or a demonstration makes it a helped one, which
is no success and counts in no rate. Once a try is won or lost without help, that stands.
"""

import time
from collections.abc import Iterator

from bitboard2048.core.board import one_line
from bitboard2048.core.moves import Move
from bitboard2048.core.texts import chance_text, tile_text
from bitboard2048.errors import FormatError, InvalidValueError
from bitboard2048.formats import tries as results
from bitboard2048.formats.notes import Mistake
from bitboard2048.formats.tries import KeptTry
from bitboard2048.review.grades import GradedTurn
from bitboard2048.review.judges import TableJudge
from bitboard2048.rng import game_seed
from bitboard2048.search.units import Unit
from bitboard2048.session.drills import Drill
from bitboard2048.session.tries import LOST, WON, Try
from bitboard2048.session.try_log import TryLog

_SAVE_EVERY = 16  # moves, which is the most that a killed process can lose
_MAX_MISTAKES = 500  # that are kept from one try
_RESULTS = {WON: results.MADE, LOST: results.LOST}


class Practice:
    """A run of drills. Tries at a formation's endgame are kept in the `log`, if there is one."""

    def __init__(self, drills: Iterator[Drill], seed: int, log: TryLog | None = None) -> None:
        self._drills, self._seed, self._log = drills, seed, log
        self._tries_begun = 0
        self.tries = self.successes = 0
        self._standing = results.OPEN  # the current try's result, as it is kept
        self._is_counted = False  # whether it is in the tally
        if (drill := next(drills, None)) is None:
            raise InvalidValueError("there is no position to practise")
        self._begin(drill)

    @property
    def drill(self) -> Drill:
        """The drill of the `current` try."""
        return self.current.drill

    @property
    def is_helped(self) -> bool:
        """Whether the current try had help before it was decided."""
        return self._standing == results.HELPED

    def play(self, move: Move) -> GradedTurn:
        """Play a move and return its grade. One that cannot be made raises, and changes nothing."""
        answer = self.current.play(move)
        if not self._is_counted:
            self._is_counted = True
            self.tries += 1
        self._report_answer(answer.is_good)
        if self._standing == results.OPEN:
            if self.drill.is_one_move:
                self.successes += answer.turn.number == 1 and answer.is_good
            else:
                self.successes += self.current.result == WON
            self._standing = _RESULTS.get(self.current.result, results.OPEN)
            if self.current.result:
                self._keep()
        if answer.turn.number % _SAVE_EVERY == 1 or not answer.is_good:
            self._keep_if_undecided()
        return answer.turn

    def demonstrate(self) -> GradedTurn:
        """Play the judge's move, which counts as help."""
        self.current.check_in_play()
        self._accept_help()
        self._report_answer(False)  # it was not found
        return self.current.play(self.current.verdict.strongest).turn

    def undo(self) -> None:
        """Take back a move, which counts as help."""
        if not self.current.answers:
            raise InvalidValueError("There is nothing to undo.")
        self.rewind(len(self.current.answers) - 1)

    def rewind(self, moves: int) -> None:
        """Take back all but the first `moves`. If there are any others, that counts as help."""
        if moves < len(self.current.answers):
            self._accept_help()
            self.current.rewind(moves)

    def retry(self) -> None:
        """Give up the try, and start its drill again with other new tiles."""
        self._give_up()
        self._start_try(self.drill)

    def next(self) -> bool:
        """Give up the try, and go on to the next drill. Returns False if there is none."""
        if drill := next(self._drills, None):
            self._give_up()
            self._begin(drill)
        return drill is not None

    def show_again(self, kept: KeptTry) -> None:
        """Play a kept try of the current drill again, to review it. It does not count twice."""
        if not kept.moves:
            raise InvalidValueError("that try has no move to review, as all were taken back")
        self.current, self._is_counted = Try(self.drill, kept.seed), True
        self._standing = results.GIVEN_UP  # a final result, so that nothing more is kept of it
        try:
            for move in kept.moves:
                self.current.play(move)
        except InvalidValueError as error:
            number = len(self.current.answers) + 1
            raise FormatError(f"move {number} of that try is wrong. {error}") from None

    def close(self) -> None:
        """Keep the current try as it stands."""
        self._keep_if_undecided()

    def tally(self) -> list[tuple[str, str]]:
        """Return the figures to show, each as a name and its text."""
        goal = tile_text(self.drill.goal)
        success = "Found" if self.drill.is_one_move else f"Made {goal}"
        figures = [("Tries", f"{self.tries:,}"), (success, f"{self.successes:,}")]
        if self._chance is not None:
            is_precise = self.drill.judge.unit is Unit.CHANCE
            chance = f"{self._chance:.1%}" if is_precise else chance_text(self._chance)
            figures.append((f"Chance of {goal} with best play", chance))
        if self._log and (table := self._table):
            made, tries = self._log.record(table.endgame_name, self.drill.rules.big_spawn)
            if tries:
                figures.append(("All time", f"{made / tries:.0%} of {tries:,}"))
        return figures

    @property
    def _table(self) -> TableJudge | None:
        """The judge, if the drill is a whole endgame of a formation."""
        judge = self.drill.judge
        return judge if isinstance(judge, TableJudge) and not self.drill.is_one_move else None

    def _begin(self, drill: Drill) -> None:
        self._start_try(drill)
        self._is_answered = False  # whether the drill has had a move, in any try
        self._chance = drill.judge.chance(drill.board, drill.goal)

    def _start_try(self, drill: Drill) -> None:
        self.current = Try(drill, game_seed(self._seed, self._tries_begun))
        self._tries_begun += 1
        self._id, self._standing, self._is_counted = TryLog.new_id(), results.OPEN, False

    def _report_answer(self, is_good: bool) -> None:
        if self.drill.on_answer and not self._is_answered:
            self.drill.on_answer(is_good)
        self._is_answered = True

    def _accept_help(self) -> None:
        if self._standing == results.OPEN:
            self._standing = results.HELPED
            self._keep()

    def _give_up(self) -> None:
        if self._standing == results.OPEN:
            self._standing = results.GIVEN_UP
            self._keep()
        else:
            self._keep_if_undecided()

    def _keep_if_undecided(self) -> None:
        if self._standing in (results.OPEN, results.HELPED):
            self._keep()

    def _keep(self) -> None:
        table, current = self._table, self.current
        if not (self._log and table and self._is_counted and self._chance is not None):
            return
        formation = str(table.formation)
        mistakes = [
            Mistake(turn.number, one_line(board), turn.loss, formation, table.goal)
            for board, turn, _ in current.mistakes[:_MAX_MISTAKES]
        ]
        kept = KeptTry(
            when=time.time(),
            endgame=table.endgame_name,
            formation=formation,
            goal=table.goal,
            big_spawn=float(self.drill.rules.big_spawn),
            seed=current.timeline.seed,
            board=one_line(self.drill.board),
            moves=tuple(answer.turn.played for answer in current.answers),
            result=self._standing,
            chance=self._chance,
            cost=current.cost,
            mistakes=tuple(mistakes),
        )
        self._log.keep(self._id, kept)
