"""The list of built-in agents.

To add one, write its class in a module of this package and add a line to `BUILT_IN`. It can then be
named wherever an agent is, and imported from `bitboard2048.agents`. Its class tells the rest: its
options are the parameters of `__init__`, and `base.BuiltInAgent` has what else it can declare.
Type checkers see the class as public once the package's `__init__` imports it too.
"""

# Each agent's name, with its module and class. A module is imported when its agent is first used.
BUILT_IN = {
    "random": ("baselines", "RandomAgent"),
    "greedy": ("baselines", "GreedyAgent"),
    "montecarlo": ("baselines", "MonteCarloAgent"),
    "expectimax": ("expectimax", "ExpectimaxAgent"),
    "ntuple": ("expectimax", "NTupleAgent"),
    "expert": ("expert", "ExpertAgent"),
    "deep": ("deep", "DeepAgent"),
    "exact": ("exact", "ExactAgent"),
}

DEFAULT_ADVISER = "expert"  # gives advice when no agent is named
NTUPLE_ADVISER = "ntuple"  # gives it instead when an n-tuple network's weights are given
DEEP_ADVISER = "deep"  # gives it when a person asks for a deep look
PERFECT_PLAYER = "exact"  # plays solved grids, and positions with locked tiles
