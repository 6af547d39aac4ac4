import pytest

from bitboard2048 import Board, Move, Rules
from bitboard2048.agents import GreedyAgent, MonteCarloAgent, NTupleAgent, make_agent
from bitboard2048.evaluation import compare
from tests.support import DEAD, played, random_bits

NAMES = ["random", "greedy", "montecarlo,playouts=3", "expectimax,depth=2"]
HOPELESS = "2 4 8 - / 64 128 32 16 / 32 16 64 256 / 1024 512 256 128"


@pytest.mark.parametrize("name", NAMES)
def test_an_agent_moves_legally_whenever_it_can(name):
    agent = make_agent(name)
    boards = [*map(Board.from_bits, random_bits(60)), Board.parse(HOPELESS), Board.parse("2 -")]
    boards += [played(Rules(3, 5, 3)).board, Board.from_rows([[2**2000] * 2, [2, 0]])]
    for board in boards:
        assert tuple(agent.values(board)) == board.legal_moves()
        if board.legal_moves():
            assert agent(board) in board.legal_moves()
    with pytest.raises(ValueError, match="no move is legal"):
        agent(Board.parse(DEAD))


def test_greedy_values_are_the_gains():
    values = GreedyAgent().values(Board.parse("2 2 / 2 4"))
    assert values == dict.fromkeys(Move, 4)


def test_montecarlo_is_repeatable_and_beats_greedy():
    board, agent = played().board, MonteCarloAgent(50)
    values = agent.values(board)
    assert agent.values(board) == values
    agent.start_game(Rules(), 1)
    assert agent.values(board) != values
    outcome = compare("greedy", "montecarlo,playouts=20", games=5, seed=1)
    assert outcome.significant and outcome.difference > 0


def test_a_network_plays_4x4_only(weights):
    with pytest.raises(ValueError, match="4x4 only"):
        NTupleAgent(weights)(Board.parse("2 2"))


def test_classes_and_functions_from_files_and_modules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_agents.py").write_text(
        "def nth(board, at=0):\n    return board.legal_moves()[at]\n"
        "class Last:\n    def __call__(self, board):\n        return nth(board, -1)\n"
    )
    board = Board.parse("2 2 / 2 4")
    assert make_agent("own_agents:nth")(board) == Move.LEFT
    assert make_agent("own_agents.py:nth,at=2", at=1)(board) == Move.UP
    assert make_agent(f"{tmp_path / 'own_agents.py'}:Last")(board) == Move.DOWN


def test_two_versions_of_an_agent_each_get_their_own_helpers(tmp_path):
    agents = []
    for place in (0, -1):
        folder = tmp_path / f"v{place}"
        folder.mkdir()
        (folder / "own_helpers.py").write_text(f"PLACE = {place}")
        (folder / "agent.py").write_text(
            "import own_helpers\nplay = lambda board: board.legal_moves()[own_helpers.PLACE]"
        )
        agents.append(make_agent(f"{folder / 'agent.py'}:play"))
    assert [agent(Board.parse("2 2 / 2 4")) for agent in agents] == [Move.LEFT, Move.DOWN]


def test_an_instance_given_options_keeps_its_other_methods(tmp_path):
    (tmp_path / "a.py").write_text(
        "class A:\n def __call__(self, board, at): return at\n"
        " def values(self, board): return 5\na = A()"
    )
    agent = make_agent(f"{tmp_path / 'a.py'}:a,at=1")
    assert (agent(None), agent.values(None)) == (1, 5)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("best", "unknown agent"),
        ("expectimax,dpth=2", "its options: depth"),
        ("expectimax,depth=0", "depth must be"),
        ("expectimax,depth=two", "integer"),
        ("expectimax,shrink=100", "a tile"),
        ("ntuple", "needs weights"),
        ("nowhere.py:agent", "cannot read"),
        ("no_such_module:agent", "cannot import"),
        ("math:agent", "has no agent"),
        ("math:pi", "cannot be called"),
    ],
)
def test_bad_names_say_why(name, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make_agent(name)
