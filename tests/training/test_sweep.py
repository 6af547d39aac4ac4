from functools import cache

import numpy as np
import pytest

from bitboard2048 import Board, Rules
from bitboard2048.jit import grids
from bitboard2048.networks.survival.architecture import DEFAULT_3X4
from bitboard2048.training.survival import discounting, sweep
from bitboard2048.training.survival.learner import SurvivalLearner
from bitboard2048.training.survival.model import predict

GRID = grids.new_packed_grid((3, 4))
START = Board.parse("1024 512 256 128 / 8 16 32 64 / 2 4 - -")
FIRST_SUM, LAYERS, DISCOUNT = sum(map(sum, START.to_rows())), 5, 0.985


def packed(board):
    return sum(tile << 4 * cell for cell, tile in enumerate(board.exponents))


@pytest.fixture(scope="module")
def model():
    learner = SurvivalLearner(1, DEFAULT_3X4)
    learner._dense.cells[:] = np.random.default_rng(1).normal(0, 0.2, len(learner._dense.cells))
    learner.start(1, 1)
    assert learner.rules == Rules(3, 4, start="random")
    return learner._players[0].model


def swept(model, width, seed):
    """Return the graph of a sweep from `START`, which is its node 1."""
    settings = sweep.Settings(np.uint64(seed), FIRST_SUM, LAYERS, width, 0.1, DISCOUNT, 0.0, 0.0)
    graph = sweep.with_room(sweep.new_graph(GRID, LAYERS), 2 * width * LAYERS)
    typical = discounting.new_typical_risks(4096)
    sweep.begin(model, graph, np.array([packed(START)], np.uint64), np.zeros(1, int))
    sweep.go_forward(model, graph, settings, typical, LAYERS)
    sweep.go_backward(graph, settings, typical)
    return graph


def test_a_target_is_the_plain_backup_over_the_expanded_boards(model):
    graph = swept(model, 1000, 1)
    nodes = graph.expanded["node"][: graph.state[0]["expanded"]]
    expanded = set(graph.boards[nodes].tolist())

    @cache
    def risk(after):
        if packed(after) not in expanded:
            predict(model, np.full(8, packed(after), np.uint64), 1, out := np.zeros(8, np.float32))
            return out[0]
        total = 0
        for board, odds in after.spawns():
            risks = [risk(board.slide(move)[0]) for move in board.legal_moves()]
            total += odds * (discounting.discounted(min(risks), 0.03, DISCOUNT) if risks else 1)
        return total

    turned = next(b for b in START.symmetries() if b.rows == 3 and packed(b) == graph.boards[1])
    assert len(expanded) > 10 and graph.risks[1] == pytest.approx(risk(turned), rel=1e-5)


def test_a_narrow_sweep_loses_the_same_mass_on_average(model):
    narrow = [swept(model, 2, seed).state[0]["lost"] for seed in range(300)]
    error = np.std(narrow) / len(narrow) ** 0.5
    assert 0 < error < 0.02
    assert np.mean(narrow) == pytest.approx(swept(model, 1000, 1).state[0]["lost"], abs=4 * error)
