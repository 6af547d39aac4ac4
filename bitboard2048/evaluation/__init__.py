"""Scoring agents fairly: seeded games, intervals, and paired comparisons.

>>> result = evaluate("random", games=10_000, seed=1)
>>> low, high = result.mean_interval
>>> low < 1095 < high
True

`runs` has the entry points, and takes each run through four steps:

1. `options` checks the arguments, which fix every game's first board and tiles.
2. `scheduling` cuts the games into tasks, each a batch of consecutive games.
3. A player from `players` plays each task, in this process or in one of the `workers`.
4. `played` gathers the finished games, and `result` gives their statistics.
"""

from bitboard2048.evaluation.comparison import Comparison, Pair, Ranking
from bitboard2048.evaluation.estimation import Estimate, estimate
from bitboard2048.evaluation.grading import Grade, grade
from bitboard2048.evaluation.result import Evaluation
from bitboard2048.evaluation.runs import compare, evaluate, rank
from bitboard2048.evaluation.saved import load_evaluation

__all__ = [
    "Comparison",
    "Estimate",
    "Evaluation",
    "Grade",
    "Pair",
    "Ranking",
    "compare",
    "estimate",
    "evaluate",
    "grade",
    "load_evaluation",
    "rank",
]
