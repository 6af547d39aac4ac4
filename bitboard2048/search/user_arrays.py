"""A user's function in the level-by-level search: `evaluate_batch` and `evaluate_board`."""

from functools import partial

from bitboard2048.batch.forms import read_boards
from bitboard2048.core.board import Board, Shape, from_cells
from bitboard2048.core.rules import PACKED_SHAPE
from bitboard2048.errors import AgentError
from bitboard2048.jit.compiler import Array, kernel
from bitboard2048.search.evaluator import Terms
from bitboard2048.search.level_searcher import LevelSearcher
from bitboard2048.search.user_errors import MAX_VALUE, UserEvaluation
from bitboard2048.tables import CAP

# The most boards in one call. The search can look at the clock only between calls.
_BATCH, _TIMED_BATCH, _BOARD_BY_BOARD = 16384, 2048, 256


def new_level_searcher(evaluation: UserEvaluation, terms: Terms, is_timed: bool) -> LevelSearcher:
    """Return a search that values its leaves by a function of an array or of a `Board`."""
    size = evaluation.shape[:2]
    if evaluation.option == "evaluate_board":
        return LevelSearcher(partial(_fill_by_board, evaluation), size, terms, _BOARD_BY_BOARD)
    most_boards = _TIMED_BATCH if is_timed else _BATCH
    return LevelSearcher(partial(_fill_by_batch, evaluation), size, terms, most_boards)


def _fill_by_board(evaluation: UserEvaluation, boards: Array, values: Array) -> None:
    values[:] = [evaluation.value_of(board) for board in _as_board_list(boards, evaluation.shape)]


def _fill_by_batch(evaluation: UserEvaluation, boards: Array, values: Array) -> None:
    """On 4x4, the boards with a tile past 32768 go in a call of their own, as exponents."""
    if boards.shape[1:] != (4, 4):
        _checked_values(evaluation, boards, values)
        return
    fits = boards.max(axis=(1, 2)) <= CAP
    if fits.any():
        values[fits] = _checked_values(evaluation, read_boards(boards[fits]).packed(), values[fits])
    if not fits.all():
        try:
            values[~fits] = _checked_values(evaluation, boards[~fits], values[~fits])
        except AgentError as error:
            raise AgentError(
                f"{error}. A board with a tile past 32768 cannot be packed, so such boards came as "
                "exponents: take those too, or give the agent a shrink, such as 16384"
            ) from error.__cause__


def _checked_values(evaluation: UserEvaluation, boards: Array, out: Array) -> Array:
    """Fill and return `out`. The function gets a copy of the boards, to keep or to change."""
    out[:] = evaluation.values_of(boards.copy())
    if (at := _first_out_of_range(out)) >= 0:
        [board] = _as_board_list(boards[at : at + 1], evaluation.shape)
        raise evaluation.bad_value(float(out[at]), board)
    return out


@kernel
def _first_out_of_range(values: Array) -> int:
    """Return the index of the first value that is too large or is NaN, or -1 if none is."""
    for index in range(len(values)):
        if not abs(values[index]) <= MAX_VALUE:
            return index
    return -1


def _as_board_list(boards: Array, shape: Shape) -> list[Board]:
    if boards.ndim == 1 and shape == PACKED_SHAPE:
        return list(map(Board.from_bits, boards.tolist()))
    rows = read_boards(boards).exponents().reshape(len(boards), -1).tolist()
    return [from_cells(tuple(cells), shape) for cells in rows]
