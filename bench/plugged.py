"""What it costs to plug in code of your own, beside the same work done without the interface."""

import asyncio
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import timing

from bitboard2048 import Board, Rules, batch
from bitboard2048.agents import ExpectimaxAgent, ExternalAgent
from bitboard2048.evaluation import evaluate
from bitboard2048.networks.ntuple.network import NetworkEvaluator
from bitboard2048.search.evaluator import Evaluator, Terms, estimate
from bitboard2048.training import Network, SurvivalNetwork

LIVE, GAMES = 1024, 10_000
ROW_VALUES = np.random.default_rng(0).random(65536)


@numba.njit
def by_rows(bits):
    total = 0.0
    for shift in range(0, 64, 16):
        total += ROW_VALUES[bits >> shift & 65535]
    return total


class RowsEstimator(NamedTuple):
    unused: int = 0

    def estimate(self, boards, count, values):
        for at in range(count):
            values[at] = by_rows(boards[at])


class RowsBuiltIn(Evaluator):
    dtype, terms, is_cheap = np.float64, Terms(floor=-np.inf), True

    def for_packed(self):
        return RowsEstimator()


def evaluation(how):
    """A very cheap evaluation, so that the cost of calling it shows."""
    agent, boards = ExpectimaxAgent(4, evaluate=by_rows), timing.POSITIONS
    expected = agent.values(Board.from_bits(boards[0]))
    if how == "built in":
        agent = ExpectimaxAgent(4, evaluate=by_rows)
        agent._new_evaluator = lambda _: RowsBuiltIn()
    assert agent.values(Board.from_bits(boards[0])) == expected
    return timing.rate(lambda: len(agent.batch_values(boards)))


def whole_games(depth, how):
    """The same evaluation, in whole games. Built in, it is an agent like the package's own."""
    agent = ExpectimaxAgent(int(depth), evaluate=by_rows)
    expected = evaluate(agent, games=3, seed=1).scores
    if how == "built in":
        agent = ExpectimaxAgent(int(depth))
        agent._new_evaluator, agent._top = lambda _: RowsBuiltIn(), Terms().shrink
    assert np.array_equal(evaluate(agent, games=3, seed=1).scores, expected)
    return timing.rate(lambda: int(evaluate(agent, games=300, seed=1).moves.sum()))


@numba.njit
def sum_each(value, boards):
    total = 0.0
    for board in boards:
        total += value(board)
    return total


@numba.njit
def sum_in_batches(value, boards):
    total = 0.0
    for first in range(0, len(boards), 32):
        total += value(boards[first : first + 32]).sum()
    return total


@numba.njit
def sum_as_searched(estimator, boards):
    total, values = 0.0, np.zeros(32, np.float32)
    for first in range(0, len(boards), 32):
        estimate(estimator, boards[first:], 32, values)
        total += values.sum()
    return total


def network_calls(network_type, how):
    """The leaves of a search to depth 2 along a game, each valued once."""
    game, leaves = evaluate("expert,depth=1", games=1, seed=1, max_moves=8000).game(0), {}
    while game.undo():
        for move in game.board.legal_moves():
            for board, _ in game.board.slide(move)[0].spawns():
                leaves |= dict.fromkeys(board.slide(m)[0].bits for m in board.legal_moves())
    boards = np.array(list(leaves)[: len(leaves) // 32 * 32], np.uint64)
    if network_type == "survival":
        estimator = (network := SurvivalNetwork.load())._shared
    else:
        estimator = NetworkEvaluator(network := Network("4x6", 1), 15).for_packed()
    add = {"each": sum_each, "batches": sum_in_batches, "search": sum_as_searched}[how]
    valuer = estimator if how == "search" else network.compiled()
    return timing.rate(lambda: len(boards) * bool(add(valuer, boards)))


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


class ValueNetwork:
    """A small network: one-hot planes, 64 hidden units, one value."""

    def __init__(self, cells=16):
        normal = np.random.default_rng(0).standard_normal
        self.first, self.second = normal((16 * cells, 64), "f4"), normal(64, "f4")

    def __call__(self, boards):
        planes = batch.one_hot(boards).reshape(len(boards), -1).astype("f4")
        return np.maximum(planes @ self.first, 0) @ self.second


def network_search(work, how, size="4x4", depth="3"):
    """Positions a second. Alone, the network gets the search's own arrays."""
    rules, depth = Rules(*map(int, size.split("x"))), int(depth)
    network, calls = ValueNetwork(rules.rows * rules.cols), []
    starts = list(map(Board.from_bits, timing.POSITIONS))
    if size != "4x4":
        games = evaluate("random", rules, 60, seed=1, max_moves=20)
        starts = [games.game(number).board for number in range(60)]
    cells = np.array([b.exponents for b in starts], np.uint8).reshape(-1, rules.rows, rules.cols)

    def search(agent):
        if work == "games" and depth == 1:
            return int(evaluate(agent, rules, 1024, 1, max_moves=100).moves.sum())
        if work == "games":
            return int(evaluate(agent, rules, 16, 1, max_moves=40, boards=starts).moves.sum())
        if work == "each":
            return len([agent.values(board) for board in starts])
        return len(agent.batch_values(cells))

    if how == "search":
        agent = ExpectimaxAgent(depth, evaluate_batch=network)
        return timing.rate(lambda: search(agent))

    def recording(boards):
        calls.append(boards)
        return network(boards)

    positions = search(ExpectimaxAgent(depth, evaluate_batch=recording))
    return timing.rate(lambda: positions * bool([network(boards) for boards in calls]))


def corner(language):
    source = Path(__file__).parents[1] / "examples" / "corner"
    with tempfile.TemporaryDirectory() as folder:
        agent = f"{source}.py:play"
        if language == "C":
            subprocess.run(["cc", "-O2", "-o", f"{folder}/corner", f"{source}.c"], check=True)
            agent = ExternalAgent(f"'{folder}/corner'")
        return timing.rate(lambda: int(evaluate(agent, games=100).moves.sum()))


def waiting(in_flight):
    """Games of 30 moves, each of which is asked of a local service that answers after 100 ms."""

    connections = {}

    async def serve(reader, writer):
        async for line in reader:
            await asyncio.sleep(0.1)
            writer.write(line.split()[0] + b"\n")

    async def ask(board, context):
        if context.game not in connections:
            connections[context.game] = await asyncio.open_connection("127.0.0.1", port)
        reader, writer = connections[context.game]
        writer.write(" ".join(move.name for move in board.legal_moves()).encode() + b"\n")
        return (await reader.readline()).decode()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    port, games = server.sockets[0].getsockname()[1], int(in_flight)
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return evaluate(ask, games=games, seed=1, max_moves=30, in_flight=games).moves_per_second


if __name__ == "__main__":
    timing.main(globals())
