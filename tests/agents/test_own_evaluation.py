"""`evaluate=`, `analyze` and `batch_values`, against the plain recursion."""

import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from bitboard2048 import Board, Move, Rules, bitboard, jit
from bitboard2048.agents import ExpectimaxAgent, NTupleAgent, make_agent
from bitboard2048.errors import AgentError
from bitboard2048.evaluation import evaluate
from tests.support import DEAD, ROOT, plain_expectimax, played, run

BOARDS = [played(seed=seed, moves=moves).board for seed, moves in ((1, 12), (2, 60), (3, 95))]
TIGHT = Board.parse("2 4 8 - / 64 128 32 16 / 4 8 2 4 / 1024 512 256 128")
# Their tiles sum to 65536 or more, so only the engine for any size is sure to be exact.
HEAVY = Board.parse("32768 16384 8192 4096 / 8 8192 2 16384 / 4 2 - - / 2 4 8 2")


def signed(bits):
    return 1e9 * (bits & 15) - 3e9 * bitboard.count_empty(bits) + bits % 7


@numba.njit
def compiled(bits):
    return 1e9 * (bits & 15) - 3e9 * jit.count_empty(bits) + bits % numba.uint64(7)


@pytest.mark.parametrize("function", [signed, compiled])
@pytest.mark.parametrize(("gains", "dead"), [(True, 0.0), (False, -5e10), (True, 1e11)])
def test_values_are_those_of_plain_expectimax(function, gains, dead):
    boards = [*BOARDS, TIGHT, HEAVY, Board.parse(DEAD)]
    for depth in (1, 2, 3):
        agent = ExpectimaxAgent(depth, cutoff=0, evaluate=function, gains=gains, dead=dead)
        agent.start_game(Rules(big_spawn=0.3), 0)
        table = agent.batch_values([board.bits for board in boards])
        for board, row in zip(boards, table, strict=True):
            expected = plain_expectimax(
                board, depth, lambda after: signed(after.bits), 0.3, gains, dead, -math.inf
            )
            found = agent.analyze(board)
            assert found.values == pytest.approx(expected, rel=1e-13)
            assert found.best == max(found.values, key=found.values.get, default=None)
            assert np.array_equal(row, [found.values.get(m, np.nan) for m in Move], equal_nan=True)


def test_an_analysis_tells_what_was_searched():
    board = BOARDS[1]
    slid = [board.slide(move)[0] for move in board.legal_moves()]
    one, two = (ExpectimaxAgent(depth).analyze(board) for depth in (1, 2))
    assert (one.unit, one.depth, one.nodes, two.depth) == ("points", 1, len(slid), 2)
    replies = sum(len(child.legal_moves()) for after in slid for child, _ in after.spawns())
    assert one.nodes < two.nodes <= one.nodes + replies and two.seconds > 0
    assert ExpectimaxAgent(1, evaluate=signed).analyze(board).unit is None
    assert pickle.loads(pickle.dumps(two)) == two and len({two, two, one}) == 2
    with pytest.raises(TypeError):
        two.values[Move.LEFT] = 1
    with pytest.raises(AttributeError):
        two.depth = 1


def test_a_batch_is_valued_as_its_boards_are_one_by_one(weights):
    boards = [played(seed=seed, moves=seed).board for seed in range(130)]
    boards += [Board.from_bits(0), Board.from_bits(0xFFED_9ABC_8765_1234)]
    for agent in (ExpectimaxAgent(4), NTupleAgent(weights), ExpectimaxAgent(2, time=60)):
        expected = [[agent.values(board).get(move, np.nan) for move in Move] for board in boards]
        bits = np.array([board.bits for board in boards], np.uint64)
        assert np.array_equal(agent.batch_values(bits), expected, equal_nan=True)
        assert agent.batch_values([]).shape == (0, 4)


def test_the_function_sees_the_real_tiles_unless_told_to_shrink():
    board = Board.parse("16384 512 8 2" + " -" * 12)
    for shrink, exponent in ((None, 14), (256, 8)):
        agent = ExpectimaxAgent(1, evaluate=bitboard.max_exponent, gains=False, shrink=shrink)
        assert set(agent.values(board).values()) == {exponent}


def test_a_board_that_does_not_pack_is_refused_by_name():
    board = Board.parse("32768 32768 8 2" + " -" * 12)
    with pytest.raises(AgentError, match=r"cannot hold 65536 8 2 .*shrink"):
        ExpectimaxAgent(1, evaluate=compiled).values(board)
    assert ExpectimaxAgent(2, evaluate=compiled, shrink=1024)(board) in Move
    with pytest.raises(ValueError, match="4x4 only"):
        ExpectimaxAgent(evaluate=signed).values(Board.parse("2 2"))


def raising(bits):
    if bits == 0x3000:
        raise KeyError("no such row")
    return 1.0


def not_a_number(bits):
    return math.nan if bits == 0x3000 else 1.0


@pytest.mark.parametrize("wrap", [lambda function: function, numba.njit], ids=["python", "njit"])
@pytest.mark.parametrize(
    ("function", "words"), [(raising, "KeyError: 'no such row'"), (not_a_number, "returned nan")]
)
def test_a_failure_names_the_board_and_leaves_the_agent_usable(wrap, function, words):
    agent = ExpectimaxAgent(1, evaluate=wrap(function))
    for _ in range(2):
        for call in (lambda: agent(Board.from_bits(0x30)), lambda: agent.batch_values([0x30])):
            with pytest.raises(AgentError, match=f"{words}.* on - - - 8 / - - - -"):
                call()
        assert agent.values(Board.from_bits(0x1))[Move.RIGHT] == 1


def test_ctrl_c_in_the_function_is_no_error_of_the_agent():
    def interrupted(bits):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ExpectimaxAgent(2, evaluate=interrupted)(TIGHT)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"evaluate": 5}, "must be a function"),
        ({"evaluate": lambda bits: None}, "returned None"),
        ({"evaluate": numba.njit(lambda bits, more: 0.0)}, "from uint64 to a number"),
        ({"evaluate": signed, "weights": "file"}, "not both"),
        ({"evaluate": signed, "dead": math.nan}, "dead must be"),
        ({"gains": False}, "evaluate function"),
    ],
)
def test_mistakes_say_why(options, words):
    with pytest.raises((ValueError, TypeError, AgentError), match=words):
        ExpectimaxAgent(1, **options)(TIGHT)


@pytest.mark.parametrize("options", [{"depth": 5}, {"depth": 2, "evaluate": signed}])
def test_threads_can_share_an_agent(options):
    boards = [played(seed=seed, moves=60).board for seed in range(24)]
    agent = ExpectimaxAgent(**options)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(agent.values, boards * 2)) == list(map(agent.values, boards)) * 2


@pytest.mark.slow
def test_the_example_plays_well_by_name_in_any_number_of_processes():
    name = f"expectimax,evaluate={ROOT / 'examples' / 'snake.py'}:value,depth=2"
    here = evaluate(name, games=4, seed=1)
    assert here.agent == name and here.mean_score > 5000
    assert evaluate(make_agent(name), games=4, seed=1).scores.tolist() == here.scores.tolist()
    done = run("evaluate", name, "--games", 4, "--seed", 1, "--workers", 2, "--json")
    assert json.loads(done.stdout)["scores"] == here.scores.tolist()


@pytest.mark.parametrize("limit", [None, 77])
def test_compiled_games_are_those_played_move_by_move(limit):
    agent, rules = ExpectimaxAgent(1), Rules(big_spawn=0.2)

    def by_move(board):
        return agent(board)

    by_move.start_game = agent.start_game
    fast, slow = (evaluate(each, rules, 3, 1, max_moves=limit) for each in (agent, by_move))
    timeless = dict.fromkeys(
        ["agent", "fingerprint", "seconds", "moves_per_second", "seconds_per_move"]
    )
    assert fast.to_dict() | timeless == slow.to_dict() | timeless
    assert fast.game("best").board == slow.game("best").board


def test_a_value_past_the_limit_is_not_called_infinite():
    with pytest.raises(AgentError, match=r"1e\+308, past the limit of 1e\+300"):
        ExpectimaxAgent(1, evaluate=lambda bits: 1e308)(Board.from_bits(0x21))
