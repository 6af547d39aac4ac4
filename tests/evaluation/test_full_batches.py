"""How the games of a `play_batch` agent are shared out among its calls."""

import numpy as np
import pytest

from bitboard2048 import Rules
from bitboard2048.evaluation import compare, evaluate


class Sampling:
    def __init__(self):
        self.sizes = []

    def play_batch(self, boards, legal):
        self.sizes.append(len(boards))
        return (legal * (1 + np.random.random(legal.shape))).argmax(axis=1)


@pytest.mark.parametrize("batches", [2.5, 20, 63])
def test_batches_are_full_until_the_games_run_out(batches):
    agent = Sampling()
    evaluate(agent, Rules(2, 3), int(64 * batches), 1, batch_size=64)
    assert agent.sizes[0] == 64 and agent.sizes == sorted(agent.sizes, reverse=True)


def test_a_run_of_several_groups_is_still_over_nine_tenths_full():
    agent = Sampling()
    evaluate(agent, Rules(2, 3), 96 * 256, 1, batch_size=256)
    assert np.mean(agent.sizes) > 0.9 * 256


def test_a_sequential_test_stops_without_finishing_a_long_group():
    class Leftmost:
        def play_batch(self, boards, legal):
            return legal.argmax(axis=1)

    agent = Sampling()
    assert compare(agent, Leftmost(), games=3000, seed=1, batch_size=64, until_decided=True)
    assert sum(agent.sizes) < 2000 * 100  # a random game has about 118 moves
