import sys

from bitboard2048 import Move, Rules, agents
from bitboard2048.agents import ExactAgent, ExpectimaxAgent, ExpertAgent, ExternalAgent, GreedyAgent
from bitboard2048.agents.abilities import Abilities, abilities
from bitboard2048.agents.names import AgentSpec, advising_agent, perfect_player
from bitboard2048.agents.registry import BUILT_IN
from tests.support import played


class Renamed(ExpertAgent):
    pass


class Stubborn(ExpertAgent):
    def __call__(self, board):
        return Move.LEFT


def offered(agent):
    return {name for name, value in abilities(agent)._asdict().items() if value}


def test_an_agent_offers_only_what_is_sure_to_be_true_of_it():
    searching = {"built_in", "analyze", "batch_values", "play_compiled", "is_rough", "chance_after"}
    assert offered(ExpertAgent()) == searching | {"at_depth"}
    assert offered(ExpertAgent(2)) == offered(ExpertAgent(effort=3)) == searching
    assert offered(GreedyAgent()) == {"built_in", "play_compiled", "playouts"}
    assert offered(ExternalAgent(sys.executable)) == {"close", "has_timeout"}
    for partly_ours in (Renamed(), ExpectimaxAgent(evaluate=float)):
        assert offered(partly_ours) == {"analyze", "uses_global_random"}
    assert abilities(Stubborn()) == abilities(len) == abilities(GreedyAgent) == Abilities()


def test_a_spec_tells_what_its_agent_is_without_building_it():
    exact, expert, own = perfect_player(), advising_agent(), AgentSpec.parse("math:floor")
    assert (exact.is_exact, expert.is_exact, own.is_exact) == (True, False, False)
    assert [spec.plays_locked_tiles for spec in (exact, expert, own)] == [True, False, False]
    assert str(exact.with_goal(27, Rules(2, 2, 3))) == "exact,goal=27"
    assert str(expert.with_goal(512, Rules())) == "expert,goal=512"
    assert str(perfect_player(64).with_goal(512, Rules())) == "exact,goal=64"
    assert expert.with_goal(27, Rules(base=3)) == expert
    assert own.with_goal(512, Rules()) == own


def test_only_the_perfect_player_for_the_score_offers_one_for_a_tile():
    assert repr(abilities(ExactAgent()).for_goal(16)) == "ExactAgent(goal=16)"
    assert abilities(ExactAgent(16)).for_goal is abilities(ExpertAgent()).for_goal is None


def test_expert_is_rough_only_where_its_values_are_points():
    is_rough = abilities(ExpertAgent()).is_rough
    assert [is_rough(Rules(*size)) for size in [(3, 3), (3, 4), (5, 5)]] == [True, False, False]


def test_every_agent_of_the_registry_is_exported():
    for name, (_, class_name) in BUILT_IN.items():
        assert class_name in agents.__all__
        assert AgentSpec.parse(name).built_in_class.__name__ == class_name


def test_a_shallower_agent_searches_to_that_depth():
    board = played(moves=60).board
    assert abilities(ExpertAgent()).at_depth(2).values(board) == ExpertAgent(2).values(board)
