"""Tune the constants of the search by effort, for the least regret at equal work.

Boards come from whole games, more often where the risk is high. A far deeper search values their
moves, and regret is the risk that a setting's choices add. Each constant in turn is nudged up and
down, and a nudge stays if it lowers the regret by more than its noise. Work is counted in nodes, so
a run repeats exactly. Put the result in `ByEffort`.
"""

import argparse

import numpy as np

from bitboard2048 import Rules, game_seed
from bitboard2048.agents import ExpertAgent
from bitboard2048.evaluation import evaluate
from bitboard2048.jit.grids import FULL

SEED = 90210
CONSTANTS = ("one_move", "margin", "close")
NUDGES = (1.6, 1.25)


def sample(weights, count):
    """Return boards with a choice to make, and a weight for each that undoes their sampling."""
    player, boards = ExpertAgent(1, weights=weights), []
    for index in range(max(1, count // 100)):
        game = evaluate(player, Rules(), 1, game_seed(SEED, index)).game("best")
        while game.undo():
            if len(game.board.legal_moves()) > 1 and game.board.max_tile < 65536:
                boards.append(game.board)
    risks = 1 - np.nanmax(player.batch_values([board.bits for board in boards]), axis=1)
    chances = np.sqrt(risks) / np.sqrt(risks).sum()
    chosen = np.random.default_rng(SEED).choice(len(boards), count, p=chances)
    return [boards[index] for index in chosen], 1 / (chances[chosen] * len(boards))


class TestSet:
    """Sampled boards with their values from a deep search, on which plans are tried."""

    def __init__(self, weights, count, reference):
        agent = ExpertAgent(weights=weights)
        self.searcher, self.plan = agent._searcher(FULL), agent._plan(None, FULL)
        self.boards, self.board_weights = sample(weights, count)
        judge = ExpertAgent(weights=weights, effort=reference)
        self.truth = [judge.values(board) for board in self.boards]
        _, self.work = self.run(self.plan)

    def run(self, plan):
        """Return each board's weighted regret under a plan, and the mean nodes a move."""
        regrets, nodes = [], []
        for board, truth in zip(self.boards, self.truth, strict=True):
            *_, result = self.searcher.run(board.exponents, plan)
            regrets.append(max(truth.values()) - truth[max(result.values, key=result.values.get)])
            nodes.append(result.nodes)
        return self.board_weights * regrets, np.mean(self.board_weights * nodes)

    def at_equal_work(self, plan):
        """Return the plan with its effort set to do the default's work, and its regrets."""
        for _ in range(6):
            regrets, work = self.run(plan)
            if abs(work / self.work - 1) < 0.02:
                break
            plan = plan._replace(effort=plan.effort * self.work / work)
        return plan, regrets


def tune(test_set):
    """Nudge each constant in turn, printing every try and then the best settings."""
    best, least_regrets = test_set.at_equal_work(test_set.plan)
    report("now", best, least_regrets)
    for nudge in NUDGES:
        for name in CONSTANTS:
            for factor in (nudge, 1 / nudge):
                tried = best._replace(**{name: getattr(best, name) * factor})
                plan, regrets = test_set.at_equal_work(tried)
                gain = least_regrets - regrets
                kept = gain.mean() > gain.std() / np.sqrt(len(gain))
                report("kept" if kept else "tried", plan, regrets)
                if kept:
                    best, least_regrets = plan, regrets
                    break
    report("best", best, least_regrets)


def report(title, plan, regrets):
    settings = ", ".join(f"{name}={getattr(plan, name):.3g}" for name in (*CONSTANTS, "effort"))
    print(f"{title:<5} {settings}: regret {regrets.mean():.3e} a move", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", help="a survival network; by default, the shipped one")
    parser.add_argument("--boards", type=int, default=4000)
    parser.add_argument("--reference", type=float, default=100, help="the deep search's effort")
    arguments = parser.parse_args()
    tune(TestSet(arguments.weights, arguments.boards, arguments.reference))
