from typing import NamedTuple

import numpy as np

from bitboard2048.jit.compiler import kernel
from bitboard2048.search.evaluator import MAX_BOARDS, estimate
from bitboard2048.search.memo import with_memo


class Counting(NamedTuple):
    asked: np.ndarray

    def estimate(self, boards, count, values):
        self.asked[0] += count
        for at in range(count):
            values[at] = boards[at] & 0xFFFFFF


@kernel
def ask(estimator, boards, values):
    for at in range(0, len(boards), MAX_BOARDS):
        estimate(estimator, boards[at:], min(MAX_BOARDS, len(boards) - at), values[at:])


def test_a_memo_gives_each_board_its_own_value_and_spares_the_work():
    chance, memo = np.random.default_rng(1), with_memo(Counting(np.zeros(1, np.uint64)))
    many = chance.integers(1, 2**64, 4 * len(memo.entries), np.uint64)  # so that they collide
    # A quarter of the large pool fits, so about that share of the work is spared.
    for pool, most_asked in ((many, 245_000), (many[:20], MAX_BOARDS + 20)):
        boards, values = chance.choice(pool, 300_000), np.empty(300_000, np.float32)
        memo.estimator.asked[0] = 0
        ask(memo, boards, values)
        assert (values == boards & 0xFFFFFF).all()
        assert 0 < memo.estimator.asked[0] <= most_asked
