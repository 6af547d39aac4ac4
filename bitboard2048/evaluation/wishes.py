"""From the arguments of an evaluation to its run."""

from collections.abc import Iterable
from typing import NamedTuple

from bitboard2048._util.checks import as_choice, as_instance, as_int, shown
from bitboard2048._util.messages import Message
from bitboard2048.agents.spawners import NamedSpawner, Spawner
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.game import check_fit
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import exponent_of
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.evaluation.jobs import ASKS, Run
from bitboard2048.evaluation.result import Evaluation
from bitboard2048.jit.any_size import MAX_EXPONENT
from bitboard2048.rng import as_seed


class Wishes(NamedTuple):
    """As they were given, with None for each that was not."""

    rules: Rules | None
    seed: int | None
    max_moves: int | None
    board: Board | None
    boards: Iterable[Board] | None
    goal: int | None
    on_illegal: str
    spawner: Spawner | str | None
    batch_size: int

    def filled_from(self, saved: Evaluation) -> "Wishes":
        """A user's spawner must be named again, since a file is not trusted to run code."""
        theirs = {name: getattr(saved, name) for name in ("rules", "seed", "max_moves", "goal")}
        theirs["boards"] = None if self.board else saved.boards or None
        theirs["spawner"] = "worst" if saved.spawner == "worst" else None
        filled = self._replace(**{k: v for k, v in theirs.items() if getattr(self, k) is None})
        return filled._replace(on_illegal=saved.on_illegal) if self.on_illegal == "stop" else filled

    def run(self, keeps_paths: bool = False, keeps_values: bool = False) -> Run:
        if keeps_values and not keeps_paths:
            raise InvalidValueError(Message("{dataset_values} needs a {dataset}"))
        starts = self._starts()
        shape = (starts[0].rows, starts[0].cols, starts[0].base) if starts else (4, 4, 2)
        rules = Rules(*shape, start="random") if self.rules is None else self.rules
        as_instance(rules, "rules", Rules)
        for board in starts:
            check_fit(board, rules)
            if not board.legal_moves():
                place = "{board}" if self.board else one_line(board)
                raise InvalidValueError(
                    Message(f"no move is legal on {place}, so there is no game")
                )
            if keeps_paths and max(board.exponents) > MAX_EXPONENT:
                raise InvalidValueError(f"a dataset takes exponents up to {MAX_EXPONENT}")
        goal = None if self.goal is None else as_int(self.goal, "goal", 2)
        if goal and not 2 < (exponent_of(goal, rules.base) or 0) <= MAX_EXPONENT:
            template = (
                "{goal} must be a tile that only a merge makes, such as {_like}, not {_given}"
            )
            raise InvalidValueError(Message(template, _like=rules.base**11, _given=shown(goal)))
        return Run(
            rules,
            as_seed(self.seed),
            None if self.max_moves is None else as_int(self.max_moves, "max_moves", 1),
            starts,
            goal,
            as_choice(self.on_illegal, "on_illegal", ASKS),
            None if self.spawner is None else NamedSpawner(self.spawner),
            as_int(self.batch_size, "batch_size", 1, 1 << 20),
            keeps_paths,
            keeps_values,
        )

    def _starts(self) -> tuple[Board, ...]:
        if self.boards is None:
            return () if self.board is None else (as_instance(self.board, "board", Board),)
        if self.board is not None:
            raise InvalidValueError(Message("give {board} or {boards}, not both"))
        if isinstance(self.boards, str) or not isinstance(self.boards, Iterable):
            raise InvalidTypeError(f"boards must be a list of boards, not {shown(self.boards)}")
        starts = tuple(as_instance(board, "each of boards", Board) for board in self.boards)
        as_int(len(starts), "the number of boards", 1)
        return starts
