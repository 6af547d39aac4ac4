"""`evaluate_batch=` and `evaluate_board=`, against the plain recursion."""

import math
import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bitboard2048 import Board, Move, Rules, batch, bitboard
from bitboard2048.agents import ExpectimaxAgent, make_agent
from bitboard2048.errors import AgentError
from bitboard2048.evaluation import evaluate
from bitboard2048.search import level_searcher
from tests.support import DEAD, ROOT, plain_expectimax, played

BOARDS = [played(seed=seed, moves=moves).board for seed, moves in ((1, 12), (2, 60), (3, 95))]
TIGHT = Board.parse("2 4 8 - / 64 128 32 16 / 4 8 2 4 / 1024 512 256 128")
HUGE = Board.parse("32768 32768 8192 4096 / 8 8192 2 16384 / 4 2 16 - / 2 4 8 2")


def of_array(boards):
    """Signed, exact, and different for every cell, so that any mixed-up board would show."""
    cells = batch.unpack(boards, exponents=True).reshape(len(boards), -1).astype(int)
    return (cells**2 @ np.arange(1, cells.shape[1] + 1)) % 1009 - 500


def of_board(board):
    return sum(tile**2 * (cell + 1) for cell, tile in enumerate(board.exponents)) % 1009 - 500


def of_bits(bits):
    return of_board(Board.from_bits(bits))


class Recording:
    def __init__(self):
        self.calls = []

    def __call__(self, boards):
        self.calls.append(boards.copy())
        values = of_array(boards)
        boards[:] = 0  # which must not disturb the search
        return values[:, None]


def exponents(boards):
    return np.array([np.reshape(b.exponents, (b.rows, b.cols)) for b in boards], np.uint8)


def table(agent, boards):
    return [[agent.values(board).get(move, np.nan) for move in Move] for board in boards]


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(level_searcher, "LEVEL_BYTES", 20_000)


@pytest.mark.parametrize(
    ("boards", "depth"),
    [
        ([*BOARDS, Board.parse(DEAD), Board.from_bits(0)], 1),
        ([*BOARDS, HUGE, Board.parse(DEAD)], 2),
        ([BOARDS[2], TIGHT, HUGE], 3),
        ([played(Rules(2, 3), seed, 6).board for seed in range(3)], 4),
        ([played(Rules(5, 5), moves=200).board], 2),
        ([played(Rules(1, 7), moves=4).board], 3),
    ],
)
@pytest.mark.parametrize(("gains", "dead", "odds"), [(True, 0.0, 0.1), (False, -1e4, 0.7)])
def test_values_are_those_of_plain_expectimax(boards, depth, gains, dead, odds):
    expected = [plain_expectimax(b, depth, of_board, odds, gains, dead, -math.inf) for b in boards]
    for function in ({"evaluate_batch": Recording()}, {"evaluate_board": of_board}):
        agent = ExpectimaxAgent(depth, cutoff=0, gains=gains, dead=dead, **function)
        agent.start_game(Rules(big_spawn=odds), 0)
        for board, values in zip(boards, expected, strict=True):
            assert agent.values(board) == pytest.approx(values, rel=1e-12)
        together = agent.batch_values(exponents(boards))
        assert np.array_equal(together, table(agent, boards), equal_nan=True)


def test_without_a_cutoff_it_is_the_depth_first_search(little_memory):
    levels = ExpectimaxAgent(4, cutoff=0, evaluate_batch=of_array).analyze(BOARDS[2])
    assert levels.values == ExpectimaxAgent(4, cutoff=0, evaluate=of_bits).values(BOARDS[2])
    assert (levels.depth, levels.unit) == (4, None)


def test_a_cutoff_ends_the_lines_that_are_less_likely():
    def value(board, weights):
        """Of a depth-3 search, where a second afterstate is as likely as its likeliest line."""
        moves = [board.slide(move) for move in board.legal_moves()]
        return max(
            gain + (of_board(after) if weights[after] < 0.03 else deeper(after))
            for after, gain in moves
        )

    def deeper(after):
        return sum(
            chance * max(plain_expectimax(child, 1, of_board, floor=-math.inf).values(), default=0)
            for child, chance in after.spawns()
        )

    board, weights = BOARDS[1], {}
    first_moves = {move: board.slide(move) for move in board.legal_moves()}
    for after, _ in first_moves.values():
        for child, chance in after.spawns():
            for reply in (child.slide(move)[0] for move in child.legal_moves()):
                weights[reply] = max(weights.get(reply, 0), chance)
    assert min(weights.values()) < 0.03 < max(weights.values())
    expected = {
        move: gain + sum(chance * value(child, weights) for child, chance in after.spawns())
        for move, (after, gain) in first_moves.items()
    }
    assert ExpectimaxAgent(3, cutoff=0.03, evaluate_batch=of_array).values(board) == pytest.approx(
        expected
    )
    assert ExpectimaxAgent(9, cutoff=1, evaluate_batch=of_array).analyze(board).depth == 2


def test_a_position_has_the_same_values_whatever_is_searched_with_it(little_memory):
    boards = [played(seed=1, moves=moves).board for moves in range(50, 60)]
    function = Recording()
    agent = ExpectimaxAgent(4, cutoff=0.004, evaluate_batch=function)
    together = agent.batch_values([board.bits for board in boards * 10])
    assert np.array_equal(together, table(agent, boards) * 10, equal_nan=True)
    assert max(map(len, function.calls)) < 400


@pytest.mark.parametrize("rules", [Rules(), Rules(3, 3), Rules(3, 5)])
def test_each_board_is_valued_once_and_in_large_calls(rules):
    boards = exponents([played(rules, 2, moves).board for moves in range(8, 18)])
    function = Recording()
    agent = ExpectimaxAgent(3, cutoff=0.05, evaluate_batch=function)
    assert agent.batch_values(boards.reshape(2, 5, *boards.shape[1:])).shape == (2, 5, 4)
    seen = np.concatenate(function.calls)
    assert len(function.calls) <= 2 and len(np.unique(seen, axis=0)) == len(seen) > 100
    form = (np.uint64, ()) if rules == Rules() else (np.uint8, (rules.rows, rules.cols))
    assert (seen.dtype, seen.shape[1:]) == form


def test_past_32768_boards_come_as_exponents_in_a_call_of_their_own():
    function = Recording()
    ExpectimaxAgent(2, evaluate_batch=function).values(HUGE)
    packed, unpacked = function.calls
    assert packed.ndim == 1 and (unpacked.max(axis=(1, 2)) == 16).all()
    with pytest.raises(AgentError, match=r"past 32768 cannot be packed.*shrink"):
        ExpectimaxAgent(1, evaluate_batch=lambda bits: bits & 15).values(HUGE)
    shrunk = ExpectimaxAgent(1, evaluate_batch=batch.max_exponent, gains=False, shrink=256)
    assert set(shrunk.values(Board.parse("65536 512 8 2" + " -" * 12)).values()) == {8}


def test_no_value_outlives_its_search():
    params = np.array([1.0])
    agent = ExpectimaxAgent(
        2, evaluate_batch=lambda b, p: p.repeat(len(b)), params=params, gains=False
    )
    for params[0] in (1, 2):
        assert max(agent.values(BOARDS[0]).values()) == pytest.approx(params[0])


def test_a_function_of_a_board_sees_the_real_base():
    agent = ExpectimaxAgent(1, evaluate_board=lambda board: board.max_tile, gains=False)
    board = Board.from_rows([[27, 27], [3, 0]], base=3)
    assert agent.values(board)[Move.LEFT] == 81
    agent.start_game(Rules(2, 2, 3), 0)
    assert agent.batch_values(exponents([board]))[0, Move.LEFT] == 81


@pytest.mark.parametrize(
    ("rules", "options"),
    [(Rules(), {"max_moves": 40}), (Rules(3, 3, 3, big_spawn=0.4), {}), (None, {"board": HUGE})],
)
def test_games_side_by_side_are_those_played_one_at_a_time(rules, options):
    function = Recording()
    together = evaluate(ExpectimaxAgent(2, evaluate_batch=function), rules, 5, 1, **options)
    apart = evaluate(ExpectimaxAgent(2, evaluate_board=of_board), rules, 5, 1, **options)
    assert together.agent == "ExpectimaxAgent(depth=2, evaluate_batch=Recording)"
    assert together._played.move_logs == apart._played.move_logs
    assert together.scores.tolist() == apart.scores.tolist()
    assert len(function.calls) <= 2 * together.moves.max() < together.moves.sum()


def test_a_failure_in_a_run_names_the_game_that_it_is_in():
    def fussy(boards):
        return np.where(batch.max_exponent(boards) > 9, np.nan, 0)

    agent = ExpectimaxAgent(1, evaluate_batch=fussy)
    with pytest.raises(AgentError, match=r"move 1 of game 1 .*returned nan.* on .*1024"):
        evaluate(agent, games=3, seed=1, boards=[BOARDS[0], TIGHT])
    assert agent(BOARDS[0]) in Move


FUNCTIONS = {
    "evaluate": lambda bits: bitboard.count_empty(int(bits)),
    "evaluate_board": lambda board: board.exponents.count(0),
    "evaluate_batch": lambda boards: np.zeros(boards.shape[0]),
}


@pytest.mark.parametrize(
    ("given", "right"), [(a, b) for a in FUNCTIONS for b in FUNCTIONS if a != b]
)
@pytest.mark.parametrize("board", [TIGHT, Board.parse("2 - - / 4 - - / - - -")])
def test_a_function_of_the_wrong_kind_is_told_its_option(given, right, board):
    with pytest.raises((AgentError, ValueError), match=f"as {right}="):
        ExpectimaxAgent(2, **{given: FUNCTIONS[right]})(board)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"evaluate_batch": lambda boards: 1.0}, "returned 1.0, not a number for each"),
        ({"evaluate_batch": lambda boards: boards[1:]}, r"uint64 of shape \(1,\), not a number"),
        ({"evaluate_batch": lambda boards: ["1"] * len(boards)}, "not a number for each"),
        ({"evaluate_batch": lambda boards: [np.inf] * len(boards)}, "inf, not a finite.* on - 2 4"),
        ({"evaluate_batch": lambda boards: 1 / 0}, "ZeroDivisionError"),
        ({"evaluate_board": lambda board: 1 / (1024 - board.max_tile)}, "ZeroDivision.* 128$"),
        ({"evaluate_board": lambda board: None}, "returned None"),
        ({"evaluate_board": 5}, "evaluate_board must be a function"),
        ({"evaluate_board": of_board, "evaluate_batch": of_array}, "not both"),
    ],
)
def test_mistakes_say_why(options, words):
    with pytest.raises((ValueError, TypeError, AgentError), match=words):
        ExpectimaxAgent(1, **options)(TIGHT)


def test_an_agent_can_be_shared_copied_timed_and_named():
    agent, boards = ExpectimaxAgent(3, evaluate_batch=of_array), BOARDS * 4
    expected = list(map(agent.values, boards))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(agent.values, boards)) == expected
    copy = pickle.dumps(agent)
    assert len(copy) < 2000
    for other in (
        pickle.loads(copy),
        ExpectimaxAgent(3, time=60, evaluate_batch=of_array),
        make_agent(f"expectimax,depth=3,evaluate_batch={__name__}:of_array"),
        make_agent(f"expectimax,depth=3,evaluate_board={__name__}:of_board"),
    ):
        assert other.values(boards[0]) == expected[0]
    assert 1 <= ExpectimaxAgent(time=1e-6, evaluate_board=of_board).analyze(boards[0]).depth < 4


def test_the_example_network_learns():
    example = runpy.run_path(str(ROOT / "examples" / "neural.py"))
    network = example["train"](rounds=2, games=100)
    assert (
        evaluate(example["searching"](network, 1), games=200, seed=1).mean_score > 1300
    )  # random: 1,090
