"""Players. An agent is any callable from `Board` to `Move`.

It may also have `start_game(rules, seed)`, which is called before each game, and `values(board)`,
which gives a number for each legal move. With `play_batch(boards, legal)`, it is asked about many
games at once. An agent may be async, and may take a `Context` as its parameter `context`.

>>> from bitboard2048 import Board
>>> from bitboard2048.agents import make_agent
>>> make_agent("greedy")(Board.parse("8 2 / 8 4"))
<Move.UP: 2>
"""

from typing import TYPE_CHECKING

from bitboard2048._util.lazy import load_on_use
from bitboard2048.agents import registry

if TYPE_CHECKING:  # type checkers cannot follow the lazy imports below
    from bitboard2048.agents.baselines import GreedyAgent as GreedyAgent
    from bitboard2048.agents.baselines import MonteCarloAgent as MonteCarloAgent
    from bitboard2048.agents.baselines import RandomAgent as RandomAgent
    from bitboard2048.agents.calling import Agent as Agent
    from bitboard2048.agents.calling import Context as Context
    from bitboard2048.agents.deep import DeepAgent as DeepAgent
    from bitboard2048.agents.exact import ExactAgent as ExactAgent
    from bitboard2048.agents.expectimax import ExpectimaxAgent as ExpectimaxAgent
    from bitboard2048.agents.expectimax import NTupleAgent as NTupleAgent
    from bitboard2048.agents.expert import ExpertAgent as ExpertAgent
    from bitboard2048.agents.external import ExternalAgent as ExternalAgent
    from bitboard2048.agents.names import make_agent as make_agent
    from bitboard2048.agents.rows import rows_agent as rows_agent
    from bitboard2048.search.analysis import Analysis as Analysis
else:
    _HOMES = {
        "agents.calling": ["Agent", "Context"],
        "agents.external": ["ExternalAgent"],
        "agents.names": ["make_agent"],
        "agents.rows": ["rows_agent"],
        "search.analysis": ["Analysis"],
    }
    for _module, _class_name in registry.BUILT_IN.values():
        _HOMES.setdefault(f"agents.{_module}", []).append(_class_name)

    __all__ = sorted(name for names in _HOMES.values() for name in names)
    __getattr__, __dir__ = load_on_use(globals(), _HOMES)
