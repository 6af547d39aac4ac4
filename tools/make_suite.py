"""Make the positions that `grade` asks.

    python tools/make_suite.py bitboard2048/evaluation/suite.json

Each is from a game of its own in a solved endgame, played well but for a few random moves. Every
legal move in it is allowed, so that none is judged by the rule on locked tiles alone. It makes the
tables, which take 3.5 GB.
"""

import json
import random
import sys
from itertools import count
from pathlib import Path

from check_coach import SEED, play
from check_expert import ENDGAMES

from bitboard2048 import Board, Game, Symmetry, game_seed
from bitboard2048.core.board import one_line
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.evaluation.grading import DIFFICULTIES, difficulty_of
from bitboard2048.solver import solve

PER_DIFFICULTY = 25  # positions from each endgame
LEAST_LEAD, LEAST_CHANCE = 0.005, 0.2


def candidates(table, game):
    """Yield the boards of a game that make fair questions, with their values, from the last."""
    while game.undo():
        values = table.values(game.board)
        top, second, *_ = *sorted(values.values(), reverse=True), 0, 0
        is_fair = len(values) == len(game.board.legal_moves()) > 1
        if is_fair and top >= LEAST_CHANCE and top - second >= LEAST_LEAD:
            yield game.board, values


def positions(table, start, chance, seen):
    """Yield one endgame's questions. `seen` has the canonical boards that are already taken."""

    def values_of(board):
        return {} if table._has_goal(board) else table.values(board)

    wanted, seeds = [*DIFFICULTIES] * PER_DIFFICULTY, count()
    while wanted:
        game = play(Game(None, game_seed(SEED, next(seeds)), start), values_of, 0.03, chance)
        fitting = [
            (board, values)
            for board, values in candidates(table, game)
            if difficulty_of(values.values(), "chance") == wanted[-1]
        ]
        if not fitting:
            continue
        board, values = chance.choice(fitting)
        if board.canonical() not in seen:
            seen.add(board.canonical())
            turn = Symmetry(len(wanted) % 8)
            wanted.pop()
            turned = {MOVE_NAMES[turn.map_move(m)]: round(value, 5) for m, value in values.items()}
            yield {"board": one_line(board.transform(turn)), "values": turned, "unit": "chance"}


if __name__ == "__main__":
    chance, seen = random.Random(2048), set()
    rows = [
        json.dumps(row)
        for name, goal, text in ENDGAMES
        for row in positions(solve(name, goal), Board.parse(text), chance, seen)
    ]
    chance.shuffle(rows)
    Path(sys.argv[1]).write_text('{"positions": [\n' + ",\n".join(rows) + "\n]}\n")
