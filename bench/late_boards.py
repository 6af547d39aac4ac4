"""Two strong players try for 32768 from the same late boards, with the same seeds.

Each contestant prints the milliseconds that a try took on average, and how many tries it won.
"""

import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from types import ModuleType

import numpy as np
import timing

from bitboard2048 import Board, Game, Move, game_seed

GOAL = 32768
# The last 512 before the goal, which is where most games are lost. The boards take turns between
# the two formations that strong programs play, so that neither side is always at home.
BOARDS = [
    "16k 8k 4k 2k / 2 4 512 1k / - - - 2 / - - - -",
    "16k 2k 1k 4 / 8k 4k 512 2 / - - 2 - / - - - -",
    "16k 8k 4k 2k / 1k 512 4 2 / 4 2 - - / - - - -",
    "16k 8k 4k 2 / 2k 1k 512 4 / 2 - - - / - - - -",
]


def _play(new_player, tries, turn):
    """Play round number `turn` of the race. `new_player` returns a function from board to move."""
    tries, wins, seconds = int(tries), 0, 0.0
    for index in range(tries * int(turn), tries * (int(turn) + 1)):
        game = Game(seed=game_seed(0, index), board=Board.parse(BOARDS[index % len(BOARDS)]))
        player, began = new_player(), time.perf_counter()
        while not game.over and game.board.max_tile < GOAL:
            if not game.play(player(game.board)):
                raise RuntimeError(f"it chose a blocked move on\n{game.board}")
        seconds += time.perf_counter() - began
        wins += game.board.max_tile >= GOAL
    return f"{1000 * seconds / tries} {wins}"


def expert(tries, turn):
    from bitboard2048.agents import ExpertAgent

    agent = ExpertAgent()
    agent(Board.parse(BOARDS[0]))  # loads the compiled code
    return _play(lambda: agent, tries, turn)


def tablebase(native_core, tries, turn):
    """2048EndgameTablebase's standalone player, on one thread and at its default time limits.

    Those are by the clock, so on a busy machine it plays worse.
    """
    sys.path.insert(0, str(Path(native_core).parent))
    sys.modules["cpuinfo"] = ModuleType("cpuinfo")  # it imports this, which its player never calls
    with tempfile.TemporaryDirectory() as folder, chdir(folder):  # it writes a log where it is
        from engine_core.AIPlayer import CoreAILogic
        from native_core.ai_core import AIPlayer

    def new_player():
        logic, search = CoreAILogic(), AIPlayer(0)
        search.max_threads = 1

        def choose(board):
            exponents = board.exponents
            search.board = int("".join(f"{exponent:x}" for exponent in exponents), 16)
            tiles, counts = np.array(board.to_rows()), np.bincount(exponents, minlength=16)
            answer = logic.calculate_step(search, tiles, counts)  # our move plus 1, or 0 to resign
            return Move(answer - 1) if answer > 0 else board.legal_moves()[0]

        return choose

    return _play(new_player, tries, turn)


if __name__ == "__main__":
    timing.main(globals())
