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

from check_coach import endgame_game
from check_expert import ENDGAMES

from bitboard2048 import Board, Symmetry
from bitboard2048.core.board import one_line
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.evaluation.grading import DIFFICULTIES, difficulty_of
from bitboard2048.solver import solve

EACH = 25  # of each difficulty, from each endgame
LEAST_LEAD, LEAST_CHANCE = 0.005, 0.2


def candidates(table, game):
    while game.undo():
        values = table.values(game.board)
        top, second, *_ = *sorted(values.values(), reverse=True), 0, 0
        is_fair = len(values) == len(game.board.legal_moves()) > 1
        if is_fair and top >= LEAST_CHANCE and top - second >= LEAST_LEAD:
            yield game.board, values


def positions(table, start, chance, seen):
    wanted, seeds = [*DIFFICULTIES] * EACH, count()
    while wanted:
        found = list(candidates(table, endgame_game(table, start, next(seeds), 0.03, chance)))
        found = [each for each in found if difficulty_of(each[1].values(), "chance") == wanted[-1]]
        if found and (pick := chance.choice(found))[0].canonical() not in seen:
            (board, values), turn = pick, Symmetry(len(wanted) % 8)
            seen.add(board.canonical())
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
