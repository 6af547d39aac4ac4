"""Async agents, `in_flight`, `context`, `timeout` and `on_error`."""

import asyncio
import json
import random
import socketserver
import sys
import threading
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Rules, rng
from bitboard2048.agents import Context, make_agent, rows_agent
from bitboard2048.agents.calling import ask_move
from bitboard2048.errors import AgentError
from bitboard2048.evaluation import compare, evaluate, grade, load_evaluation, rank
from tests.support import run

SMALL = Rules(2, 3, start="random")
RUN = {"rules": SMALL, "games": 12, "seed": 1}

_jitter = random.Random(0)


def last(board):
    return board.legal_moves()[-1]


async def pause():
    """Let the other games overtake this one, more or less."""
    for _ in range(_jitter.randrange(1, 5)):
        await asyncio.sleep(0)


async def last_later(board):
    await pause()
    return last(board).name


def games_of(result):
    return result.scores.tolist(), result._played.move_logs


@pytest.fixture
def service():
    """The port of a stand-in, which answers only once it has been asked 64 questions."""
    everyone = threading.Barrier(64, timeout=60)

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            board = Board.parse(self.rfile.read().decode())
            everyone.wait()
            self.wfile.write(last(board).name.encode())

    class Server(socketserver.ThreadingTCPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.server_address[1]
        server.shutdown()


def test_64_games_wait_for_a_service_at_once_and_no_more(service):
    waiting, most = set(), 0

    async def ask(board, context):
        nonlocal most
        waiting.add(context.game)
        most = max(most, len(waiting))
        reader, writer = await asyncio.open_connection("127.0.0.1", service)
        with closing(writer):
            writer.write(str(board).encode())
            writer.write_eof()
            answer = await reader.read()
        waiting.remove(context.game)
        return answer.decode()

    options = {"games": 128, "seed": 1, "max_moves": 2}
    assert games_of(evaluate(ask, in_flight=64, **options)) == games_of(evaluate(last, **options))
    assert most == 64


def test_a_plain_agent_waits_in_threads():
    everyone = threading.Barrier(4, timeout=60)

    def blocking(board):
        everyone.wait()
        return last(board)

    options = {"games": 8, "seed": 1, "max_moves": 3}
    assert games_of(evaluate(blocking, in_flight=4, **options)) == games_of(
        evaluate(last, **options)
    )


def by_global_chance(board):
    return random.choice(board.legal_moves()[np.random.randint(2) :] or board.legal_moves())


async def by_global_chance_later(board):
    await pause()
    return by_global_chance(board)


class Remembering:
    def __init__(self):
        self.chance = random.Random()

    def start_game(self, rules, seed):
        self.chance.seed(seed)
        self.asked = 0

    def __call__(self, board):
        self.asked += 1
        legal = board.legal_moves()
        return legal[(self.asked + self.chance.randrange(4)) % len(legal)]


class RememberingLater(Remembering):
    async def start_game(self, rules, seed):
        super().start_game(rules, seed)

    async def __call__(self, board):
        await pause()
        return super().__call__(board)


@pytest.mark.parametrize("in_flight", [1, 5])
@pytest.mark.parametrize(
    ("waiting", "plain"),
    [
        (last_later, last),
        (lambda board: last_later(board), last),
        (by_global_chance_later, by_global_chance),
        (RememberingLater(), Remembering()),
        (Remembering(), Remembering()),
    ],
)
def test_the_games_are_those_of_one_at_a_time(waiting, plain, in_flight):
    random.seed(5)
    together = evaluate(waiting, in_flight=in_flight, timeout=60, **RUN)
    assert random.random() == random.Random(5).random()
    assert games_of(together) == games_of(evaluate(plain, **RUN))


def test_goals_limits_and_spawners_hold_in_flight():
    def spawner(after):
        return *random.choice(after.empty_cells()), random.choice([2, 4])

    options = RUN | {"goal": 16, "max_moves": 8, "spawner": spawner}
    together, apart = evaluate(last_later, in_flight=5, **options), evaluate(last, **options)
    assert games_of(together) == games_of(apart) and 0 < apart.stopped == together.stopped
    assert together.reached.tolist() == apart.reached.tolist() and apart.reached.any()


@pytest.mark.parametrize("in_flight", [1, 3])
@pytest.mark.parametrize("takes_rows", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
def test_the_context_tells_of_the_game_and_of_a_refusal(is_async, takes_rows, in_flight):
    seen = {}

    def plain(board, context):
        seen.setdefault(context.game, []).append(context)
        board = Board.from_rows(board) if takes_rows else board
        return "hm" if context.refused is None else last(board).name

    async def later(board, *, context):
        return plain(board, context)

    agent = later if is_async else plain
    agent = rows_agent(agent) if takes_rows else agent
    result = evaluate(agent, on_illegal="skip", in_flight=in_flight, **RUN | {"games": 3})
    assert result.illegal.tolist() == result.moves.tolist()
    for index, seed in enumerate(result.seeds.tolist()):
        game, expected = Game(SMALL, seed), []
        while not game.over:
            now = index, rng.agent_seed(seed), game.moves, game.score
            expected += Context(*now, None), Context(*now, "hm")
            game.play(last(game.board))
        assert seen[index] == expected


def test_a_context_that_the_user_gives_is_left_alone():
    def agent(board, context):
        return last(board) if context == "mine" else None

    assert games_of(evaluate(partial(agent, context="mine"), **RUN)) == games_of(
        evaluate(last, **RUN)
    )
    assert evaluate(lambda context: last(context), **RUN).games == 12


async def raises():
    raise ConnectionError("refused")


async def is_cancelled():
    raise asyncio.CancelledError


async def exits():
    sys.exit(0)


async def hangs():
    await asyncio.Event().wait()


async def ignores_its_timeout():
    try:
        await hangs()
    except asyncio.CancelledError:
        return "left"


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        (raises, "ConnectionError: refused"),
        (is_cancelled, "CancelledError"),
        (exits, "SystemExit"),
        (hangs, "timeout of 0.01 s"),
        (ignores_its_timeout, "timeout of 0.01 s"),
    ],
)
def test_a_failed_call_costs_what_on_error_says(mishap, words):
    def flaky():
        failed = []

        async def agent(board, context):
            if (context.game, context.moves, failed) == (3, 2, []):
                failed.append(True)
                return await mishap()
            return last(board)  # with no wait, so that it cannot be late on a busy machine

        return agent

    options, sound = RUN | {"in_flight": 4, "timeout": 0.01}, evaluate(last, **RUN)
    lost, again = (evaluate(flaky(), on_error=rule, **options) for rule in ("lose", "skip"))
    assert lost.errors.tolist() == again.errors.tolist() == [game == 3 for game in range(12)]
    assert lost.moves.tolist() == [*sound.moves[:3], 2, *sound.moves[4:]]
    assert games_of(again) == games_of(sound) and not lost.illegal.any()
    assert lost.first_error.startswith("at move 3 of game 3, ") and words in lost.first_error
    assert evaluate(flaky(), on_illegal="lose", **options).moves.tolist() == lost.moves.tolist()
    with pytest.raises(AgentError, match=f"move 3 of game 3 .*{words}") as caught:
        evaluate(flaky(), **options)
    assert caught.value.finished[0].games >= 3


def test_a_plain_agent_can_fail_or_be_late_too():
    def broken(board):
        raise OSError("down")

    assert evaluate(broken, on_error="skip", **RUN).errors.tolist() == [10] * 12
    with pytest.raises(AgentError, match="down"):
        evaluate(broken, on_illegal="lose", **RUN)
    never = threading.Event()
    late = evaluate(lambda board: never.wait(), on_error="lose", timeout=0.01, in_flight=12, **RUN)
    never.set()
    assert late.errors.tolist() == [1] * 12 and "12 failed calls" in repr(late)


def test_ctrl_c_keeps_the_finished_games_and_cancels_the_calls():
    calls = []

    async def agent(board, context):
        if context.game >= 2:
            calls.append(context.game)
            await ignores_its_timeout()
            calls.remove(context.game)
        return last(board)

    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    result = evaluate(agent, in_flight=4, progress=interrupt, **RUN)
    assert (result.partial, result.games, calls) == (True, 2, [])


def test_it_works_inside_a_running_loop_and_keeps_one_loop_of_its_own():
    loops = set()

    async def agent(board):
        loops.add(asyncio.get_running_loop())
        return last(board)

    async def notebook():
        return evaluate(agent, in_flight=3, **RUN)

    assert games_of(asyncio.run(notebook())) == games_of(evaluate(agent, **RUN))
    assert ask_move(agent, Board.parse("2 -"), (Move.RIGHT,)) is Move.RIGHT and len(loops) == 1


def test_errors_are_saved_ranked_and_extended(tmp_path):
    down = [0]

    async def flaky(board, context):
        return await raises() if context.game in down else last(board)

    evaluate(flaky, on_error="lose", **RUN).save(tmp_path / "r.json")
    saved, down[0] = load_evaluation(tmp_path / "r.json"), 13
    longer = evaluate(flaky, games=3, extend=saved, in_flight=3)
    assert np.flatnonzero(longer.errors).tolist() == [0, 13] and longer.on_error == "lose"
    assert "2 calls failed, in 2 games. The first: at move 1 of game 0" in longer._repr_html_()
    assert "failed calls" in rank([saved, last], games=12)._repr_html_()
    with pytest.raises(ValueError, match="played with on_error=lose"):
        evaluate(flaky, extend=saved, on_error="skip")


def test_compare_and_grade_take_agents_that_wait():
    assert compare(last, last_later, in_flight=4, **RUN).difference == 0
    assert grade(RememberingLater(), in_flight=16).answers == grade(Remembering()).answers

    async def flaky(board, context):
        return await raises() if context.game == 7 else last(board)

    result = grade(flaky, in_flight=16, on_error="skip")
    assert (result.positions, result.illegal, result.errors) == (300, 1, 10)
    with pytest.raises(AgentError, match=r"position 8, .*refused"):
        grade(flaky, in_flight=16)


AGENT_FILE = """
async def play(board, context, broken=-1):
    if context.game == broken:
        raise OSError("down")
    return board.legal_moves()[-1].name
"""
PROGRAM = """
import random, sys
for line in sys.stdin:
    if line.startswith("new"):
        random.seed(line)
    else:
        print(random.randrange(4), flush=True)
"""


def test_a_named_agent_waits_wherever_it_is_used(tmp_path):
    (tmp_path / "agent.py").write_text(AGENT_FILE)
    name, board = f"{tmp_path / 'agent.py'}:play", Board.parse("2 -")
    assert ask_move(make_agent(name), board, board.legal_moves()) is Move.RIGHT
    flags = "--size 2x3 --games 12 --seed 1 --in-flight 4 --timeout 60 --on-error lose --json"
    result = json.loads(run("evaluate", f"{name},broken=0", *flags.split()).stdout)
    assert result["scores"] == [0, *evaluate(last, **RUN).scores[1:]]
    assert result["errors"] == [1] + [0] * 11 and "OSError: down" in result["first_error"]


def test_each_game_in_flight_has_a_program_of_its_own(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    name = f"exec:'{sys.executable}' -S '{tmp_path / 'program.py'}'"
    apart, together = (evaluate(name, on_illegal="skip", in_flight=n, **RUN) for n in (1, 3))
    assert games_of(together) == games_of(apart)


def with_state(board):
    return last(board)


with_state.start_game = lambda rules, seed: None


@pytest.mark.parametrize(
    ("agent", "options", "words"),
    [
        (last, {"in_flight": 0}, "in_flight must be from 1"),
        (last, {"timeout": 0}, "timeout must be from"),
        (last, {"on_error": "retry"}, "stop, lose, skip"),
        ("greedy", {"timeout": 1}, "timeout does not apply to greedy"),
        (with_state, {"in_flight": 2}, "make it a class"),
    ],
)
def test_bad_arguments_name_the_cause(agent, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        evaluate(agent, **RUN, **options)
