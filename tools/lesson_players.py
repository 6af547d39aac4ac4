"""Scripted players with a planted habit or turning point, for check_lesson.py.

Each plays as `expert` at depth 1, but for what is planted. The habits are written here in a
player's terms, one board at a time, and share no code with the review that has to find them.
"""

import random

from bitboard2048 import Game, Move, Symmetry
from bitboard2048.agents import ExpertAgent

LEAST_LARGE_TILE = 64


def upright(board):
    """Return the symmetry that puts the largest tile top left, and its heavier edge on top."""
    rows = {symmetry: board.transform(symmetry).to_rows()[0] for symmetry in Symmetry}
    symmetry = max(rows, key=lambda symmetry: (rows[symmetry][0], sum(rows[symmetry])))
    return symmetry if rows[symmetry][0] == board.max_tile >= LEAST_LARGE_TILE else None


# Each of these says how much of a habit a move has, from the upright boards before and after it.


def leaves_corner(before, after):
    return after.to_rows()[0][0] < before.max_tile


def empties_anchor_row(before, after):
    return sum(after.to_rows()[0]) < sum(before.to_rows()[0])


def may_force_down(before, after):
    return any(board.legal_moves() == (Move.DOWN,) for board, _ in after.spawns())


def gaps_in_anchor_row(before, after):
    return 0 if empties_anchor_row(before, after) else after.to_rows()[0].count(0)


def buried_tiles(before, after):
    rows = after.to_rows()
    tiles = {(r, c): tile for r, row in enumerate(rows) for c, tile in enumerate(row)}
    return sum(
        all(tiles.get(cell, 16) >= 16 for cell in ((r - 1, c), (r + 1, c), (r, c - 1), (r, c + 1)))
        for (r, c), tile in tiles.items()
        if tile in (2, 4)
    )


def makes_no_16(before, after):
    old, new = (sorted(e for e in board.exponents if e >= 4) for board in (before, after))
    return old == new


HABITS = {
    "corner": leaves_corner,
    "wrong-way": empties_anchor_row,
    "forced": may_force_down,
    "open-row": gaps_in_anchor_row,
    "buried": buried_tiles,
    "late-merge": makes_no_16,
}


def ranked_moves(agent, board):
    values = agent.values(board)
    return sorted(values, key=values.get, reverse=True)


def lapse(name, board, moves):
    """Return the first of the ranked `moves` that has more of a habit than the best, or None."""
    if (symmetry := upright(board)) is None:
        if name not in ("buried", "late-merge"):  # the two that need no corner
            return None
        symmetry = Symmetry(0)
    before = board.transform(symmetry)
    afters = {move: board.slide(move)[0].transform(symmetry) for move in moves}
    has_corner = not leaves_corner(before, before)
    least = HABITS[name](before, afters[moves[0]])
    for move in moves[1:]:
        # A player with another habit still minds the corner.
        is_allowed = name == "corner" or not has_corner or not leaves_corner(before, afters[move])
        if is_allowed and HABITS[name](before, afters[move]) > least:
            return move
    return None


def game_with_habit(name, seed, rate, max_moves):
    """Play a game with a lapse on a share `rate` of the boards that allow one."""
    game, agent, rng = Game(seed=seed), ExpertAgent(depth=1), random.Random(seed)
    while not game.over and game.moves < max_moves:
        moves = ranked_moves(agent, game.board)
        planted = lapse(name, game.board, moves) if rng.random() < rate else None
        game.play(moves[0] if planted is None else planted)
    return game


# Each of these chooses among the ranked moves, in a game whose turning point is past.


def at_random(board, moves, rng):
    return rng.choice(moves)


def by_rote(board, moves, rng):
    """Prefer the same directions always, as a beginner does."""
    return min(moves, key=(Move.DOWN, Move.LEFT, Move.RIGHT, Move.UP).index)


def without_corner(board, moves, rng):
    """Play well but for a slip in twenty, and never put the largest tile back in a corner."""
    moves = [move for move in moves if upright(board.slide(move)[0]) is None] or moves
    return rng.choice(moves) if rng.random() < 0.05 else moves[0]


SEQUELS = (at_random, by_rote, without_corner)


def corner_of(board):
    """Return the row and column of the corner that holds the largest tile, or None."""
    rows = board.to_rows()
    return next(((r, c) for r in (0, 3) for c in (0, 3) if rows[r][c] == board.max_tile), None)


def game_with_turning_point(seed, sequel):
    """Return a game and the move at which it gave up its corner, or None if it ended before.

    That move comes after at least 50 in one corner, and its new tile takes the corner. As decoys,
    the largest tile leaves twice before that, and `expert` is left to bring it back.
    """
    game, agent, rng = Game(seed=seed), ExpertAgent(depth=1), random.Random(seed)
    last = rng.randrange(300, 1500)
    due, corners = [last // 3, last * 2 // 3, last], []
    while due and not game.over:
        board, moves = game.board, ranked_moves(agent, game.board)
        corners.append(corner := corner_of(board))
        is_time = game.moves >= due[0] and corner and set(corners[-50:]) == {corner}
        planted = lapse("corner", board, moves) if is_time else None
        if planted is None or board.slide(planted)[0].to_rows()[corner[0]][corner[1]]:
            game.play(moves[0])
        else:
            due.pop(0)
            game.play(planted, None if due else (*corner, 2))
    number = None if due else game.moves
    while not game.over:
        game.play(sequel(game.board, ranked_moves(agent, game.board), rng))
    return game, number
