"""The terms on which a search may go by effort."""

import numpy as np
import pytest

from bitboard2048.jit import grids
from bitboard2048.jit.compiler import kernel
from bitboard2048.networks.features import FeatureEvaluator
from bitboard2048.networks.survival.head import RISK_TERMS
from bitboard2048.search import engines
from bitboard2048.search.cells import new_cells_engine
from bitboard2048.search.packed import Packed
from bitboard2048.search.plans import ByEffort
from bitboard2048.search.searcher import Searcher


@kernel
def weigh(engine, replies, count, terms):
    engines.weigh_near_best(engine, replies, np.uint64(0), np.uint64(count), terms, 0.12)


@pytest.mark.parametrize(
    ("engine", "first_cell"),
    [(Packed(grids.FourByFour()), 1), (new_cells_engine((4, 4), 1), 1 << 16 | 1 << 32)],
)
def test_a_reply_with_no_risk_is_followed_and_its_rivals_are_not(engine, first_cell):
    replies = engines.new_replies(3, np.float32)
    replies.place[:], replies.value[:] = first_cell, [0, -0.01, -0.0]
    weigh(engine, replies, 3, RISK_TERMS)
    assert replies.weight.tolist() == pytest.approx([1, 0, 1], rel=1e-5)


def test_points_cannot_be_searched_by_effort():
    with pytest.raises(ValueError, match="only an evaluation of risks"):
        next(Searcher(FeatureEvaluator(11)).run([1] + [0] * 15, ByEffort(4, 1e4, 0.1, 1024)))
