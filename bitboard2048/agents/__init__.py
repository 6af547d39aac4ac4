"""Players. An agent is any callable from `Board` to `Move`.

It may also have `start_game(rules, seed)`, which is called before each game, and `values(board)`,
which gives a number for each legal move. With `play_batch(boards, legal)`, it is asked about many
games at once.

>>> from bitboard2048 import Board
>>> from bitboard2048.agents import make_agent
>>> make_agent("greedy")(Board.parse("8 2 / 8 4"))
<Move.UP: 2>
"""

from typing import TYPE_CHECKING

from bitboard2048._util.lazy import load_on_use

if TYPE_CHECKING:
    from bitboard2048.agents.baselines import GreedyAgent, MonteCarloAgent, RandomAgent
    from bitboard2048.agents.calling import Agent
    from bitboard2048.agents.exact import ExactAgent
    from bitboard2048.agents.expectimax import ExpectimaxAgent, NTupleAgent
    from bitboard2048.agents.expert import ExpertAgent
    from bitboard2048.agents.external import ExternalAgent
    from bitboard2048.agents.names import make_agent
    from bitboard2048.agents.rows import rows_agent
    from bitboard2048.search.analysis import Analysis

__all__ = [
    "Agent",
    "Analysis",
    "ExactAgent",
    "ExpectimaxAgent",
    "ExpertAgent",
    "ExternalAgent",
    "GreedyAgent",
    "MonteCarloAgent",
    "NTupleAgent",
    "RandomAgent",
    "make_agent",
    "rows_agent",
]

_HOMES = {
    "agents.calling": ["Agent"],
    "agents.baselines": ["GreedyAgent", "MonteCarloAgent", "RandomAgent"],
    "agents.exact": ["ExactAgent"],
    "agents.expectimax": ["ExpectimaxAgent", "NTupleAgent"],
    "agents.expert": ["ExpertAgent"],
    "agents.external": ["ExternalAgent"],
    "agents.names": ["make_agent"],
    "agents.rows": ["rows_agent"],
    "search.analysis": ["Analysis"],
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = load_on_use(globals(), _HOMES)
