"""A game in progress: a board, a score, a seed and the moves so far."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

from bitboard2048 import rng
from bitboard2048._util.checks import as_choice, as_instance, as_int, short_repr
from bitboard2048._util.lazy import top_level
from bitboard2048.core.board import Board, after_turn, from_cells, with_drawn_tile, with_tile
from bitboard2048.core.moves import MOVES, Move, as_move
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.errors import InvalidTypeError, InvalidValueError

ENGINES = ("auto", "bitboard", "list")
_DEFAULT_RULES = Rules()
_NO_DRAWS: tuple[int, tuple[int, ...]] = (-rng.BLOCK, ())


@top_level
class Spawn(NamedTuple):
    """A new tile: its row and column, counted from 0 at the top left, and its face value."""

    row: int
    col: int
    value: int


@top_level
class Turn(NamedTuple):
    """One move as it was played. `given` is true if the tile did not come from the game's seed."""

    move: Move
    spawn: Spawn
    gain: int
    given: bool


@top_level
class Game:
    """One game. It never stops at a win; the caller decides.

    The same rules, seed and moves always give the same game. Without a `seed` one is chosen, and
    `game.seed` tells which. `board` starts from a position, whose size and base are the default
    rules. `engine="list"` keeps 4x4 off the bitboard, with the same results.

    >>> game = Game(seed=1, board=Board.parse("2 2 / - -"))
    >>> game.play(Move.LEFT, spawn=(1, 1, 2))
    True
    >>> print(game.board)
    4 -
    - 2
    """

    __slots__ = (
        "_board",
        "_draws",
        "_first_draw",
        "_forked_at",
        "_past",
        "_rules",
        "_score",
        "_seed",
        "_threshold",
    )

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        board: Board | None = None,
        engine: str = "auto",
    ) -> None:
        if board is not None:
            as_instance(board, "board", Board)
        if rules is None:
            rules = _DEFAULT_RULES if board is None else Rules(board.rows, board.cols, board.base)
        self._rules = as_instance(rules, "rules", Rules)
        self._seed = rng.as_seed(seed)
        self._threshold = rng.big_threshold(rules.big_spawn)
        self._score = 0
        self._first_draw = rng.START_DRAWS
        self._draws = _NO_DRAWS  # a move's number, and a block of draws from that move's on
        self._forked_at = 0  # the tiles of the moves before this one came from another seed
        # For each move: the board before it, the move, its gain, and the new tile's cell and
        # exponent, and whether that was given. Plain tuples, as a Turn costs a third of a move.
        self._past: list[tuple[Board, int, int, int, int, bool]] = []

        shape = shape_of(rules)
        if as_choice(engine, "engine", ENGINES) == "bitboard" and shape != PACKED_SHAPE:
            raise InvalidValueError(
                f"the bitboard engine plays 4x4 in base 2, not {_describe(shape)}: "
                "choose the engine auto or list"
            )
        if board is None:
            self._board = self._first_board(listed=engine == "list")
        else:
            check_fit(board, rules)
            self._board = from_cells(board.exponents, shape, listed=engine == "list")

    def _first_board(self, listed: bool) -> Board:
        rules = self._rules
        board = from_cells((0,) * (rules.rows * rules.cols), shape_of(rules), listed)
        threshold = self._threshold if rules.start == "random" else 0
        for index in range(rng.START_DRAWS):
            drawn = rng.draw_unchecked(self._seed, index)
            board, _, _ = with_drawn_tile(board, drawn, threshold)
        return board

    @property
    def rules(self) -> Rules:
        """The rules of this game."""
        return self._rules

    @property
    def seed(self) -> int:
        """The seed of this game's tiles."""
        return self._seed

    @property
    def board(self) -> Board:
        """The current position."""
        return self._board

    @property
    def start(self) -> Board:
        """The position before the first move."""
        return self._past[0][0] if self._past else self._board

    @property
    def score(self) -> int:
        """The sum of all tiles made by merging."""
        return self._score

    @property
    def moves(self) -> int:
        """How many moves have been played and not undone."""
        return len(self._past)

    @property
    def won(self) -> bool:
        """Whether a tile of at least the target is on the board."""
        return self._board.max_tile >= self._rules.target

    @property
    def over(self) -> bool:
        """Whether no move is legal."""
        return not self._board.legal_moves()

    def play(self, move: int | str, spawn: tuple[int, int, int] | None = None) -> bool:
        """Slide, then add a tile. A blocked move changes nothing and returns False.

        To follow a game played elsewhere, give its new tile as `spawn=(row, col, value)`.
        """
        if type(move) is not Move:
            move = as_move(move)
        before = self._board
        if spawn is None:
            first, draws = self._draws
            at = len(self._past) - first
            if not 0 <= at < rng.BLOCK:
                at, draws = 0, self._draw_ahead()
            turn = after_turn(before, move, draws[at], self._threshold)
        else:
            turn = _after_given_turn(before, move, spawn)
        if turn is None:
            return False
        self._board, gain, cell, exponent = turn
        self._past.append((before, move, gain, cell, exponent, spawn is not None))
        self._score += gain
        return True

    def _draw_ahead(self) -> tuple[int, ...]:
        """Return a block of draws that begins with the next move's, and keep it."""
        draws = rng.draw_block(self._seed, self._first_draw + len(self._past))
        self._draws = len(self._past), draws
        return draws

    def undo(self) -> bool:
        """Take back the last move and rewind the random stream. False if there is none."""
        if not self._past:
            return False
        self._board, _, gain, *_ = self._past.pop()
        self._score -= gain
        self._forked_at = min(self._forked_at, len(self._past))
        return True

    def turn(self, index: int) -> Turn:
        """Return the move at `index`: 0 is the first and -1 the latest."""
        if not self._past:
            raise InvalidValueError("no move has been played, so there is no turn to give")
        index = as_int(index, "the index of a turn", -len(self._past), len(self._past) - 1)
        _, move, gain, cell, exponent, given = self._past[index]
        spawn = Spawn(*divmod(cell, self._rules.cols), self._rules.base**exponent)
        return Turn(MOVES[move], spawn, gain, given or index % len(self._past) < self._forked_at)

    def fork(self, seed: int | None = None) -> Game:
        """Return a copy of this game whose coming tiles are those of another seed.

        Look ahead with this: a plain copy is dealt the very tiles that this game will get. Without
        a `seed` one is chosen, and this game's own is replaced by `game_seed(seed, 0)`.
        """
        seed, fork = rng.as_seed(seed), self.__copy__()
        fork._seed = rng.game_seed(seed, 0) if seed == self._seed else seed
        fork._draws, fork._forked_at = _NO_DRAWS, len(self._past)
        return fork

    def __copy__(self) -> Game:
        """Return an independent game that goes on as this one would, with the same tiles."""
        clone = object.__new__(type(self))
        for name in Game.__slots__:
            setattr(clone, name, getattr(self, name))
        clone._past = self._past.copy()
        return clone

    def __getstate__(self) -> tuple[dict[str, Any] | None, dict[str, Any]]:
        attributes, slots = cast(Any, super().__getstate__())  # a subclass may have attributes
        del slots["_draws"]
        return attributes, slots

    def __setstate__(self, state: tuple[dict[str, Any] | None, dict[str, Any]]) -> None:
        attributes, slots = state
        self._draws, self._forked_at = _NO_DRAWS, 0  # games up to 1.2 have no `_forked_at`
        for name, value in (slots | (attributes or {})).items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        return f"<Game seed={self._seed} moves={self.moves} score={self._score} {self._board!r}>"


def resume_at(game: Game, moves: int, score: int) -> Game:
    """Return an unplayed game, changed to go on as if `moves` moves had led to it and `score`."""
    game._first_draw += moves
    game._score = score
    return game


def check_fit(board: Board, rules: Rules) -> None:
    """Refuse a board whose size or base is not that of the rules."""
    shape = (board.rows, board.cols, board.base)
    if shape != shape_of(rules):
        raise InvalidValueError(
            f"the board is {_describe(shape)}, but the rules say {_describe(shape_of(rules))}"
        )


def _describe(shape: tuple[int, int, int]) -> str:
    return "{}x{} in base {}".format(*shape)


def _after_given_turn(
    board: Board, move: Move, spawn: tuple[int, int, int]
) -> tuple[Board, int, int, int] | None:
    """Return what `after_turn` does, with the caller's tile in place of a drawn one."""
    after, gain = board.slide(move)
    if after is board:
        return None
    cell, exponent = given_cell(after, spawn)
    return with_tile(after, cell, exponent), gain, cell, exponent


def given_cell(after: Board, spawn: tuple[int, int, int]) -> tuple[int, int]:
    """Return the cell and exponent of a caller's new tile, which must be possible on `after`."""
    try:
        row, col, value = spawn
    except (TypeError, ValueError):
        raise InvalidTypeError(
            f"spawn must be (row, col, value), not {short_repr(spawn)}"
        ) from None
    row = as_int(row, "the new tile's row", 0, after.rows - 1)
    col = as_int(col, "the new tile's column", 0, after.cols - 1)
    values = (after.base, after.base**2)
    if as_int(value, "the new tile") not in values:
        raise InvalidValueError(
            f"a new tile is {values[0]} or {values[1]}, not {short_repr(value)}"
        )
    cell = row * after.cols + col
    if after.exponents[cell]:
        raise InvalidValueError(f"the new tile's cell ({row}, {col}) is not empty after the move")
    return cell, values.index(value) + 1
