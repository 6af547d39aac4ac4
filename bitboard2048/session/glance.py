"""A hint that needs no compiled code, for while the real one is on its way."""

from itertools import chain, pairwise

from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move

_ROOMY = 25  # cells. On a larger grid it looks at its own move alone


def glance(board: Board, big_spawn: float) -> Move:
    """The move that keeps like tiles together, and the game alive, after the best reply."""

    def cost(move: Move) -> tuple[float, float]:
        after, lost, rough = board.slide(move)[0], 0.0, 0.0
        if board.rows * board.cols > _ROOMY:
            return lost, _roughness(after)
        for spawned, chance in after.spawns(big_spawn):
            replies = [_roughness(spawned.slide(reply)[0]) for reply in spawned.legal_moves()]
            lost, rough = lost + chance * (not replies), rough + chance * min(replies, default=0)
        return lost, rough

    return min(board.legal_moves(), key=cost)


def _roughness(board: Board) -> float:
    """The steps between neighbours. A corner has the fewest, so that is where large tiles go."""
    sizes = [2.0 ** min(exponent, 900) for exponent in board.exponents]
    rows = [sizes[at : at + board.cols] for at in range(0, len(sizes), board.cols)]
    lines = chain(rows, zip(*rows, strict=True))
    return sum(abs(a - b) for line in lines for a, b in pairwise(line))
