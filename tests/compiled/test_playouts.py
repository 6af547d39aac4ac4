import os
import signal
import sys

import numpy as np
import pytest

from bitboard2048 import Board, Game, Rules, batch, game_seed, rng
from bitboard2048.agents import RandomAgent
from bitboard2048.batch import any_grid
from bitboard2048.evaluation import benchmark
from tests.support import pack, posix_only, python, random_bits, start


def assert_same_games(result, rules, starts):
    agent = RandomAgent()
    for index, board in enumerate(starts):
        game = Game(rules, game_seed(result.seed, index), board)
        agent.start_game(rules, rng.agent_seed(game.seed))
        while not game.over:
            game.play(agent(game.board))
        shown = pack(min(exponent, 15) for exponent in game.board.exponents)
        assert (result.scores[index], result.moves[index]) == (game.score, game.moves)
        assert (result.boards[index], result.overflowed[index]) == (
            shown,
            game.board.max_tile > 32768,
        )


@pytest.mark.parametrize(("opening", "big_spawn"), [("random", 0.1), ("small", 0.5), ("random", 1)])
def test_playouts_are_the_games_that_game_plays(opening, big_spawn):
    result = batch.random_playouts(300, 2**64 - 1, opening, big_spawn=big_spawn)
    assert_same_games(result, Rules(start=opening, big_spawn=big_spawn), [None] * 300)


def test_playouts_from_boards_are_exact_past_32768():
    bits = random_bits(300)
    result = batch.random_playouts(boards=bits, seed=4)
    assert result.overflowed.any() and not result.overflowed.all() and (result.moves == 0).any()
    assert_same_games(result, Rules(), map(Board.from_bits, bits))
    assert_same_games(batch.random_playouts(5, boards=[0x11]), Rules(), [Board.from_bits(0x11)] * 5)


@pytest.mark.parametrize(("size", "large"), [((2, 3), 0), ((4, 4), 0), ((4, 4), 15), ((4, 4), 16)])
def test_playouts_on_exponents_keep_their_form_and_shape(size, large):
    rules, agent = Rules(*size), RandomAgent()
    starts = batch.new_games(np.arange(70).reshape(2, 35), size=size)
    starts[0, 0, 0, :2] = large or 1
    given = batch.random_playouts(boards=starts, seed=3, threads=2)
    new = batch.random_playouts(70, 3, "small", size=size)
    assert given.boards.shape == starts.shape and not given.overflowed.any()
    for result, index in [(given, (0, 0)), (given, (1, 34)), (new, 69)]:
        board = Board.from_rows(batch.unpack(starts[index])) if result is given else None
        game = Game(rules, game_seed(3, 0 if index == (0, 0) else 69), board)
        agent.start_game(rules, rng.agent_seed(game.seed))
        while not game.over:
            game.play(agent(game.board))
        assert (result.scores[index], result.moves[index]) == (game.score, game.moves)
        assert batch.unpack(result.boards[index]).tolist() == game.board.to_rows()


def test_threads_change_nothing_and_the_averages_are_the_known_ones():
    one, three = (batch.random_playouts(200_000, seed=1, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.scores, three.scores) and np.array_equal(one.boards, three.boards)
    assert one.scores.mean() == pytest.approx(1095, abs=4)
    assert one.moves.mean() == pytest.approx(118.4, abs=0.3)


def test_no_games_is_fine():
    assert len(batch.random_playouts(0).scores) == len(batch.random_playouts(boards=[]).scores) == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({}, "needs n"), ({"n": -1}, "n must"), ({"n": 10**15}, "memory"),
     ({"n": 1, "threads": 0}, "threads"),
     ({"n": 3, "boards": [1, 2]}, "boards holds 2"), ({"n": 1, "start": "x"}, "start")],
)  # fmt: skip
def test_bad_arguments(arguments, words):
    with pytest.raises((ValueError, TypeError), match=words):
        batch.random_playouts(**arguments)


@posix_only
@pytest.mark.parametrize(
    "work",
    [
        "batch.random_playouts(30_000_000 if long else 20_000, threads=1)",
        "batch.random_playouts(30_000_000 if long else 20_000, threads=2)",
        "agents.ExpectimaxAgent(20 if long else 2, cutoff=0)(Board.from_bits(0x1234))",
    ],
)
def test_ctrl_c_is_heard_before_the_work_is_done(work):
    code = f"""
import threading
from bitboard2048 import Board, agents, batch
for long in (False, True):
    if long:
        threading.Timer(0.2, lambda: print("working", flush=True)).start()
    {work}
print("finished")"""
    with start([sys.executable, "-c", code]) as process:
        assert process.stdout.readline() == "working\n"
        process.send_signal(signal.SIGINT)
        out, errors = process.communicate(timeout=60)
    assert out == "" and "KeyboardInterrupt" in errors


@pytest.mark.slow
def test_a_cpu_with_no_special_instructions_plays_the_same_games():
    code = """
from bitboard2048.evaluation import benchmark as b
print(b.signature(b.through_jit(100)), b.signature(b.through_playouts(100)))"""
    printed = python(code, env=os.environ | {"NUMBA_CPU_NAME": "generic"})
    assert printed.split() == [benchmark.signature(benchmark.through_game(100))] * 2


@pytest.mark.parametrize("size", [(1, 2), (5, 1), (2, 2), (3, 3), (2, 7), (5, 4), (15, 17)])
@pytest.mark.parametrize("limit", [0, 3, 2100])
def test_games_side_by_side_on_any_grid_are_those_played_alone(size, limit):
    chance, player = np.random.default_rng(1), any_grid.new_player(Rules(*size, big_spawn=0.3))
    count, cells = 150 if size[0] < 15 else 9, size[0] * size[1]
    starts = chance.choice(np.array([0, 0, 1, 2, 3, 130, 200], np.uint8), (count, cells))
    starts[0], seeds = 0, batch.game_seed(1, np.arange(count))
    together, alone = starts.copy(), starts.copy()
    moves = any_grid.play_all(player, together, seeds, limit)
    paths = [
        any_grid.play_and_record(player, *game, limit) for game in zip(alone, seeds, strict=True)
    ]
    assert moves.tolist() == list(map(len, paths)) and np.array_equal(together, alone)
