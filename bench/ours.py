"""bitboard2048's side of each race. Each function returns a rate, from `race.py`'s arguments."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import timing

from bitboard2048 import Board, Game, Rules, agents, batch, bitboard
from bitboard2048.evaluation import benchmark, evaluate
from bitboard2048.training import train


def playouts(threads="1"):
    return timing.rate(lambda: int(batch.random_playouts(10**6, threads=int(threads)).moves.sum()))


def evaluate_random(side="4"):
    rules, games = Rules(int(side), int(side), start="random"), 10**6 if side == "4" else 10**4

    def work():
        result = evaluate("random", rules, games)
        assert result.mean_interval and result.median_interval and result.tile_intervals
        return int(result.moves.sum())

    return timing.rate(work)


def jit_games():
    return timing.rate(lambda: int(benchmark.through_jit(20_000)[1].sum()))


def batch_move(folder):
    boards, directions = timing.sample(folder)
    boards, directions = np.array(boards, np.uint64), np.array(directions)
    return timing.rate(lambda: len(batch.move(boards, directions)))


def positions_of(rules):
    """4,096 boards from all stages of games, in no order, as exponents."""
    chance, size = np.random.default_rng(0), (rules.rows, rules.cols)
    seeds, stages = np.arange(4096), chance.integers(0, size[0] * size[1] * 4, 4096)
    boards = batch.new_games(seeds, size=size)
    for move in range(stages.max()):
        after = batch.move(boards, chance.integers(0, 4, 4096))
        moved = (after != boards).any(axis=(1, 2)) & (move < stages)
        boards[moved] = batch.spawn(after, seeds, move + 2)[moved]
    return boards


def batch_afterstates(side, form="exponents"):
    boards = positions_of(Rules(int(side), int(side)))
    boards = batch.pack(boards) if form == "packed" else boards
    return timing.rate(lambda: len(batch.afterstates(boards)))


def exact_values(folder):
    """The boards of 3,000 perfect games, shuffled. The first round solves 3x3 in `folder`."""
    os.environ["BITBOARD2048_CACHE"], dataset = folder, Path(folder, "exact.npz")
    if not dataset.exists():
        evaluate("exact", Rules(3, 3, start="random"), 3000, 1, dataset=dataset)
    boards = np.random.default_rng(0).permutation(np.load(dataset)["boards"])
    agent = agents.ExactAgent()
    return timing.rate(lambda: len(agent.batch_values(boards)))


def single_move(folder):
    move = bitboard.move
    return timing.slide_rate(
        lambda boards, way: [move(bits, way) for bits in boards], timing.sample(folder)[0]
    )


def game_steps():
    rules = Rules(start="random")

    def work():
        game = Game(rules)
        while legal := game.board.legal_moves():
            game.play(random.choice(legal))
        return game.moves

    return timing.rate(work)


def board_search(side):
    """Expectimax to depth 2 as a user would write it on `Board`. The heuristic is a cheap one."""

    def heuristic(board):
        rows = board.to_rows()
        return rows[0][0] + 10 * sum([row.count(0) for row in rows])

    def best(board, depth):
        value = 0
        for move in board.legal_moves():
            after, gain = board.slide(move)
            if depth == 1:
                later = heuristic(after)
            else:
                later = sum([chance * best(child, depth - 1) for child, chance in after.spawns()])
            value = max(value, gain + later)
        return value

    boards = _random_game(int(side))
    return timing.rate(lambda: len([best(board, 2) for board in boards]))


def _random_game(side):
    """The boards of a game of random moves."""
    game, chance, boards = Game(Rules(side, side), 1), random.Random(1), []
    while legal := game.board.legal_moves():
        boards.append(game.board)
        game.play(chance.choice(legal))
    return boards


def search():
    """At the depth that nneonneo's program chooses for each position, and at its cut-off."""
    boards = [Board.from_bits(bits) for bits in timing.POSITIONS]
    depths = [max(3, len(set(board.exponents) - {0}) - 2) + 1 for board in boards]
    searchers = {depth: agents.ExpectimaxAgent(depth, cutoff=1e-4) for depth in depths}
    return timing.rate(lambda: len([searchers[d](b) for d, b in zip(depths, boards, strict=True)]))


def grid_search(side, depth):
    boards = _random_game(int(side))
    boards, agent = boards[:: len(boards) // 10], agents.ExpectimaxAgent(int(depth))
    return timing.rate(lambda: len([agent(board) for board in boards]))


def expert(turn):
    evaluate("expert", games=1, max_moves=10)
    result = evaluate("expert", games=timing.STRONG_GAMES, seed=100 + int(turn))
    return f"{1 / result.seconds_per_move} {result.mean_score}"


def shared_search(threads):
    agent, boards = agents.ExpectimaxAgent(5), list(map(Board.from_bits, timing.POSITIONS))
    with ThreadPoolExecutor(int(threads)) as pool:
        return timing.rate(lambda: len(list(pool.map(agent, boards))))


def deep_analysis(threads):
    from bitboard2048.search.threads import using_cores

    agent, boards = agents.ExpertAgent(6), list(map(Board.from_bits, timing.POSITIONS[::6]))
    with using_cores(int(threads)):
        return timing.rate(lambda: len(list(map(agent, boards))))


def training(threads="1"):
    return train("4x6", 20_000, threads=int(threads)).moves_per_second


def vector_env():
    import gymnasium

    env = gymnasium.make_vec("bitboard2048.env:Bitboard2048-v0", 4096)
    env.reset(seed=0)

    def work():
        _, _, terminated, _, _ = env.step(env.random_actions())
        return 4096 - np.count_nonzero(terminated)  # the step that resets a game is no move

    for _ in range(300):  # until the games are at all stages
        work()
    return timing.rate(work)


def unmasked_env(observation="exponents", side="4"):
    """Uniformly random actions, drawn beforehand, as PufferLib's environment has no mask."""
    import gymnasium

    options = {"observation": observation, "rules": Rules(int(side), int(side), start="random")}
    env = gymnasium.make_vec("bitboard2048.env:Bitboard2048-v0", 4096, **options)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(0, 4, (256, 4096), np.int32)
    # The step that resets a game is no move.
    return timing.rate(lambda: sum(4096 - np.count_nonzero(env.step(row)[2]) for row in actions))


def single_env():
    from peers import gymnasium_steps

    return gymnasium_steps("bitboard2048.env:Bitboard2048-v0")


if __name__ == "__main__":
    timing.main(globals())
