"""Which moves of a review `deep` looks at again: those of the crowded endgames.

With five or more large tiles, a short search misjudges what a move leads to. A look to the end
takes tens of seconds, so it is made only where it can tell the player something.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bitboard2048.core.board import Board
from bitboard2048.review.grades import MARKED, GradedTurn
from bitboard2048.review.judges import LookingJudge

_LARGE_EXPONENT = 9  # 512
_CROWDED_TILES = 5
_MOST_LOOKS = 3  # between one new large tile and the next


def crowded_runs(boards: Sequence[Board], turns: Sequence[GradedTurn]) -> list[range]:
    """Return the runs of moves from one new large tile to the next that deserve a look.

    Five large tiles are nearly always passed, so such a run is left out if the game went right
    through it with no marked move. The run that leads into a crowded one is taken for a marked
    move, since the best way into an endgame can seem wrong to a short search.
    """
    runs, earlier = [], range(0)
    for large_sum, group in groupby(map(_large_sum, boards[: len(turns)])):
        run, tiles = range(earlier.stop, earlier.stop + len(list(group))), large_sum.bit_count()
        matters = run.start == 0 or run.stop == len(turns) or _has_mark(run, turns)
        if tiles > _CROWDED_TILES or (tiles == _CROWDED_TILES and matters):
            if earlier not in runs and _has_mark(earlier, turns):
                runs.append(earlier)
            runs.append(run)
        earlier = run
    return runs


def _has_mark(run: range, turns: Sequence[GradedTurn]) -> bool:
    return any(turns[index].grade in MARKED for index in run)


def _large_sum(board: Board) -> int:
    """Return the sum of the large tiles, in 512s. Once they have merged, each bit is one tile."""
    return sum(1 << e - _LARGE_EXPONENT for e in board.exponents if e >= _LARGE_EXPONENT)


def look_through(
    judge: LookingJudge, run: range, boards: Sequence[Board], turns: Sequence[GradedTurn]
) -> Iterator[int]:
    """Make a run's looks, and yield the index of each board while a look covers it.

    Where the game strays from a look, the next is made only for a marked move. The last look goes
    on to serve the boards after the run, where the large tiles merge.
    """
    looks = 0
    for index in range(run.start, len(boards)):
        board = boards[index]
        if not (board.legal_moves() and judge.has_look_for(board)):
            if index not in run:
                return
            if looks == _MOST_LOOKS or (looks and turns[index].grade not in MARKED):
                continue
            looks += 1
        judge.values([board])
        if judge.was_in_look(board):
            yield index
