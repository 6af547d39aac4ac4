import sys

from bitboard2048 import Move
from bitboard2048.agents import ExpectimaxAgent, ExpertAgent, ExternalAgent, GreedyAgent
from bitboard2048.agents.abilities import Abilities, abilities
from tests.support import played


class Renamed(ExpertAgent):
    pass


class Stubborn(ExpertAgent):
    def __call__(self, board):
        return Move.LEFT


def offered(agent):
    return {name for name, value in abilities(agent)._asdict().items() if value}


def test_an_agent_offers_only_what_is_sure_to_be_true_of_it():
    searching = {"built_in", "analyze", "play_compiled"}
    assert offered(ExpertAgent()) == searching | {"at_depth"}
    assert offered(ExpertAgent(2)) == offered(ExpertAgent(effort=3)) == searching
    assert offered(GreedyAgent()) == {"built_in", "play_compiled", "playouts"}
    assert offered(ExternalAgent(sys.executable)) == {"close"}
    for partly_ours in (Renamed(), ExpectimaxAgent(evaluate=float)):
        assert offered(partly_ours) == {"analyze", "uses_global_random"}
    assert abilities(Stubborn()) == abilities(len) == abilities(GreedyAgent) == Abilities()


def test_a_shallower_agent_searches_to_that_depth():
    board = played(moves=60).board
    assert abilities(ExpertAgent()).at_depth(2).values(board) == ExpertAgent(2).values(board)
