"""Which moves of a review `deep` looks at again: those of the crowded endgames.

With five or more large tiles, a short search misjudges what a move leads to. A look to the end
takes tens of seconds, so those that have most to tell the player come first.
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
    """Return the crowded runs of moves, each from one new large tile to the next.

    Those with a marked move or the game's end come first, the latest of them leading. The run that
    leads into a crowded one is taken too if it has a mark, since the best way into an endgame can
    seem wrong to a short search.
    """
    runs, earlier = [], range(0)
    for large_sum, group in groupby(map(_large_sum, boards[: len(turns)])):
        run = range(earlier.stop, earlier.stop + len(list(group)))
        if large_sum.bit_count() >= _CROWDED_TILES:
            if earlier not in runs and _has_mark(earlier, turns):
                runs.append(earlier)
            runs.append(run)
        earlier = run

    def urgency(run: range) -> tuple[bool, int]:
        return run.stop == len(turns) or _has_mark(run, turns), run.start

    return sorted(runs, key=urgency, reverse=True)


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
