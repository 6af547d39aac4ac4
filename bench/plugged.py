"""What it costs to plug in code of your own, beside the same work done without the interface."""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import timing

from bitboard2048 import Board, batch
from bitboard2048.agents import ExpectimaxAgent, ExternalAgent
from bitboard2048.evaluation import evaluate
from bitboard2048.search.evaluator import Evaluator, Terms

LIVE, GAMES = 1024, 10_000
ROW_VALUES = np.random.default_rng(0).random(65536)


@numba.njit
def by_rows(bits):
    total = 0.0
    for shift in range(0, 64, 16):
        total += ROW_VALUES[bits >> shift & 65535]
    return total


class RowsForm(NamedTuple):
    unused: int = 0

    def estimate(self, boards, count, values):
        for at in range(count):
            values[at] = by_rows(boards[at])


class RowsBuiltIn(Evaluator):
    dtype, terms = np.float64, Terms(floor=-np.inf)

    def for_packed(self):
        return RowsForm()


def evaluation(how):
    """A very cheap evaluation, so that the cost of calling it shows."""
    agent, boards = ExpectimaxAgent(4, evaluate=by_rows), timing.POSITIONS
    expected = agent.values(Board.from_bits(boards[0]))
    if how == "built in":
        agent = ExpectimaxAgent(4, evaluate=by_rows)
        agent._new_evaluator = lambda _: RowsBuiltIn()
    assert agent.values(Board.from_bits(boards[0])) == expected
    return timing.rate(lambda: len(agent.batch_values(boards)))


class Policy:
    """A small network: one-hot planes, 64 hidden units, four moves."""

    def __init__(self):
        normal = np.random.default_rng(0).standard_normal
        self.first, self.second = normal((256, 64), "f4"), normal((64, 4), "f4")

    def play_batch(self, boards, legal):
        planes = batch.one_hot(boards).reshape(-1, 256).astype("f4")
        return np.where(legal, np.maximum(planes @ self.first, 0) @ self.second, -np.inf).argmax(1)


def batched():
    policy = Policy()
    return timing.rate(lambda: int(evaluate(policy, games=GAMES, batch_size=LIVE).moves.sum()))


def bare_loop():
    policy = Policy()

    def work():
        moves_made, scores = 0, np.zeros(GAMES, np.int64)
        for first in range(0, GAMES, LIVE):
            games = np.arange(first, min(first + LIVE, GAMES))
            seeds, draw = batch.game_seed(1, games), 2
            boards = batch.new_games(seeds)
            while len(games):
                legal = batch.legal_mask(boards)[:, None] >> np.arange(4) & 1 == 1
                live = legal.any(1)
                games, seeds, boards, legal = games[live], seeds[live], boards[live], legal[live]
                moves = policy.play_batch(boards, legal)
                scores[games] += batch.gain(boards, moves)
                boards = batch.spawn(batch.move(boards, moves), seeds, draw)
                moves_made, draw = moves_made + len(games), draw + 1
        return moves_made

    return timing.rate(work)


def corner(language):
    source = Path(__file__).parents[1] / "examples" / "corner"
    with tempfile.TemporaryDirectory() as folder:
        agent = f"{source}.py:play"
        if language == "C":
            subprocess.run(["cc", "-O2", "-o", f"{folder}/corner", f"{source}.c"], check=True)
            agent = ExternalAgent(f"'{folder}/corner'")
        return timing.rate(lambda: int(evaluate(agent, games=100).moves.sum()))


if __name__ == "__main__":
    timing.main(globals())
