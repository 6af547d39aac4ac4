"""Scoring agents fairly: seeded games, intervals, and paired comparisons.

>>> result = evaluate("random", games=10_000, seed=1)
>>> low, high = result.mean_interval
>>> low < 1095 < high
True
"""

from bitboard2048.evaluation.results import Comparison, Evaluation
from bitboard2048.evaluation.runs import compare, evaluate

__all__ = ["Comparison", "Evaluation", "compare", "evaluate"]
