"""The agent `deep`, and the sweeps under it."""

import json
import math
import pickle
import random
import signal

import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Rules, batch
from bitboard2048.agents import DeepAgent, ExpertAgent
from bitboard2048.core.tiles import makes_tile
from bitboard2048.evaluation import evaluate
from bitboard2048.review import review
from bitboard2048.search.threads import using_cores
from bitboard2048.solver import Formation, solve
from bitboard2048.sweeps import budget, guesses, measure
from bitboard2048.sweeps.boards import BLOCKED, replies_to
from bitboard2048.sweeps.graph import Graph
from bitboard2048.sweeps.guesser import Guesser
from bitboard2048.sweeps.policy import Policy
from bitboard2048.sweeps.stretch import Stretch
from bitboard2048.training import SurvivalNetwork
from tests.support import DEAD, posix_only, python, run

CROWDED = Board.parse("16384 2048 1024 2 / 8192 4096 512 4 / 64 128 256 8 / 2 4 2 -")
QUICK = 0.1  # an effort


def swept(stretch, width, sweeps, threads=1):
    graph = Graph(Guesser(stretch, SurvivalNetwork.load()), [stretch.first_position], threads)
    list(budget.sweep_within(graph, budget.Budget(width, sweeps, 10**9, "")))
    return graph


def test_replies_are_the_plain_rules_in_their_largest_orientation():
    chance = random.Random(1)
    rows = [[[chance.choice([0, 0, 2, 4, 8]) for _ in "abcd"] for _ in "abcd"] for _ in range(200)]
    boards = [*map(Board.from_rows, rows), Board.parse(DEAD), CROWDED]
    listed = replies_to(np.array([board.bits for board in boards], np.uint64))
    for board, replies in zip(boards, listed.tolist(), strict=True):
        for move, reply in zip(Move, replies, strict=True):
            largest = max(turned.bits for turned in board.slide(move)[0].symmetries())
            assert reply == (largest if move in board.legal_moves() else BLOCKED)


@pytest.mark.parametrize("chance", [1e-7, 3e-4, 0.2, 0.5, 0.66, 0.999])
def test_the_logit_is_the_librarys(chance):
    assert guesses.logit(chance) == pytest.approx(math.log(chance / (1 - chance)), abs=1e-5)


class TopRowsLocked(Stretch):
    """The rules of a table: no move may shift the eight large tiles, and the sum has a limit."""

    def __init__(self, board, goal, big_spawn):
        super().__init__(board.exponents, goal, big_spawn)
        self.length, self.horizon_credit = self.needed + 130, 0
        self.locked = max(turned.bits for turned in board.symmetries()) >> 32

    def replies(self, positions):
        replies = super().replies(positions)
        return np.where(replies >> np.uint64(32) == self.locked, replies, np.uint64(BLOCKED))


@pytest.mark.parametrize("big_spawn", [0.1, 0.3])
def test_with_the_large_tiles_locked_it_converges_on_the_exact_table(big_spawn):
    board = Board.parse("32k 16k 8k 4k / 256 512 1k 2k / 2 2 2 4 / - - 2 2")
    table = solve(Formation.parse("x x x x / x x x x / - - - - / - - - -"), 64, big_spawn=big_spawn)
    exact = table.values("x x x x / x x x x / 2 2 2 4 / - - 2 2")
    graph = swept(TopRowsLocked(board, 6, big_spawn), 5000, 6)
    chances = 1 - graph.first_losses()[:, guesses.EXPECTED]
    assert 0.5 < max(exact.values()) < 0.999
    assert {move: chances[move] for move in exact} == pytest.approx(exact, abs=2e-4)


@pytest.mark.slow
def test_it_finds_the_goal_from_a_formation_in_which_the_network_always_loses():
    """With these six tiles locked, the table of L3 gives 10.86% for the next 1024."""
    board = Board.parse("32k 16k 64 2 / 8k 4k 32 16 / 2k 1k 32 4 / 2 - 4 4")
    graph = swept(Stretch(board.exponents, 16, 0.1), 100, 4)
    assert 0.09 < 1 - graph.mean_losses()[guesses.EXPECTED] < 0.115


def test_a_pass_is_cut_short_only_where_nearly_all_play_has_died():
    def first_pass(position, goal):
        stretch = Stretch(Board.parse(position).exponents, goal, 0.1)
        graph = Graph(Guesser(stretch, SurvivalNetwork.load()), [stretch.first_position])
        list(graph.forward(200))
        return graph.was_cut_short, len(graph.layers[stretch.needed // 2].expanded) > 0

    assert first_pass("32k 16k 64 2 / 8k 4k 32 16 / 2k 1k 32 4 / 2 - 4 4", 16) == (True, False)
    assert first_pass("16k 8k 4k 2k / 2 4 512 1k / - - 2 4 / - - - -", 15) == (False, True)


def test_towards_a_far_goal_following_the_graph_to_its_horizon_costs_no_caution():
    """Every board of this short stretch is expanded. A guess once looked better than that."""
    board = Board.parse("16k 4k 2k 1k / 64 128 256 512 / 32 16 8 4 / 2 4 2 -")
    stretch = Stretch(board.exponents, 15, 0.1)
    stretch.length = 8
    cautious, expected = swept(stretch, 5000, 3).mean_losses()
    assert not stretch.reaches_goal and cautious == pytest.approx(expected, abs=1e-6)


def test_taking_out_luck_agrees_with_plain_simulation():
    """The graph is far too narrow, so that many games leave it and its guesses are wrong."""
    stretch = Stretch(CROWDED.exponents, 15, 0.1)
    policy = Policy(swept(stretch, 40, 2))
    first, _ = policy.choose(np.array([stretch.first_position], np.uint64), 0)
    games = measure.play_out(policy, int(first[0]), 2000)
    measured = games.won - games.luck

    boards, wins = np.repeat(first, 8000), 0
    for move in range(policy.guesser.horizon):
        boards, _ = policy.choose(batch.spawn(boards, np.arange(len(boards)) + 99, move), 1)
        has_won = batch.max_exponent(boards) == 15
        boards, wins = boards[~has_won & (boards != BLOCKED)], wins + has_won.sum()
    plain = wins / 8000
    error = math.sqrt(plain * (1 - plain) / 8000 + measured.var() / 2000)
    assert abs(measured.mean() - plain) < 3 * error < 0.03
    assert measured.std() < 0.7 * games.won.std()


@pytest.mark.slow
def test_its_games_make_what_it_says_and_reuse_one_look(monkeypatch):
    agent = DeepAgent(effort=QUICK)
    analysis = agent.analyze(CROWDED)
    assert (analysis.unit, analysis.goal, analysis.best) == ("chance", 32768, agent(CROWDED))
    assert 0.32 < analysis.at_least <= analysis.chance < 0.38  # expert's formula says 53%

    graphs, make_graph = [], Graph.__init__
    monkeypatch.setattr(Graph, "__init__", lambda *a: graphs.append(make_graph(*a)))
    result = evaluate(agent, games=150, seed=1, board=CROWDED, goal=32768)
    assert abs(result.goal_rate - analysis.chance) < 0.1
    assert len(graphs) < 15


def test_the_plan_shows_the_board_the_way_round_that_it_was_given():
    for board in CROWDED.symmetries()[1::3]:
        position, share = DeepAgent(effort=0.03).analyze(board).plan[0]
        assert position.exponents.index(14) == board.exponents.index(14)
        assert position.exponents.index(13) == board.exponents.index(13)
        assert position.exponents.count(7) == 2 and 0.05 < share < 0.4


def test_neither_threads_nor_earlier_games_change_a_result():
    stretch = Stretch(CROWDED.exponents, 15, 0.1)
    alone, shared = (swept(stretch, 300, 4, threads) for threads in (1, 4))
    assert all(
        np.array_equal(one.losses, other.losses)
        for one, other in zip(alone.layers, shared.layers, strict=True)
    )
    used, (later, _) = DeepAgent(effort=0.03), CROWDED.slide(Move.DOWN)[0].spawns()[0]
    used.analyze(CROWDED)
    used.start_game(Rules(), 1)
    with using_cores(1):
        assert used.values(later) == pickle.loads(pickle.dumps(used)).values(later)


@pytest.mark.parametrize(
    ("position", "goal"),
    [
        ("32768 16384 8192 4096 / 256 512 1024 2048 / 128 64 32 16 / 2 - 4 8", 65536),
        pytest.param(
            "65536 16384 8192 4096 / 256 512 1024 2048 / 128 64 32 16 / 2 - 4 8",
            32768,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_it_is_exact_past_32768(position, goal):
    board, agent = Board.parse(position), DeepAgent(goal, effort=0.03)
    analysis = agent.analyze(board)
    made = evaluate(agent, games=100, seed=1, board=board, goal=goal).goal_rate
    assert 0.1 < analysis.at_least <= analysis.chance < 0.99
    assert abs(made - analysis.chance) < 0.13


@pytest.mark.slow
def test_other_odds_give_another_chance():
    agent = DeepAgent(effort=QUICK)
    agent.start_game(Rules(big_spawn=0), 1)
    analysis = agent.analyze(CROWDED)
    made = evaluate(agent, Rules(big_spawn=0), 100, 1, board=CROWDED, goal=32768).goal_rate
    assert analysis.at_least > 0.45 and abs(made - analysis.chance) < 0.13


@pytest.mark.slow
def test_for_a_far_goal_it_looks_to_the_next_large_merge_and_says_so():
    board = Board.parse("16384 4096 2048 1024 / 64 128 256 512 / 8 4 2 2 / - - 2 -")
    analysis = DeepAgent(effort=QUICK, time=None).analyze(board)
    assert "took the rest from the network" in analysis.note
    assert analysis.goal == 32768 and 0.2 < analysis.at_least < analysis.chance < 0.8


def test_on_a_quiet_board_it_plays_experts_move_and_goes_on_to_the_next_goal():
    game, agent, expert = Game(seed=1), DeepAgent(goal=16), ExpertAgent()
    assert agent.analyze(game.board).at_least > 0.99
    while game.board.max_tile < 16:
        game.play(agent(game.board))
    for _ in range(20):
        assert agent(game.board) == expert(game.board)
        game.play(expert(game.board))
    assert agent.analyze(game.board).goal == 2048


def test_a_goal_in_one_move_is_certain_and_a_dead_board_has_none():
    board = Board.parse("1024 1024 4 2 / 8 4 2 - / - - - - / - - - -")
    analysis = DeepAgent().analyze(board)
    assert analysis.chance == analysis.at_least == 1
    assert makes_tile(11, board.exponents, board.slide(analysis.best)[0].exponents)
    dead = DeepAgent().analyze(Board.parse(DEAD))
    assert (dead.best, dead.chance) == (None, 0)


def test_too_little_memory_narrows_it_and_says_so(monkeypatch):
    monkeypatch.setattr(budget, "free_memory", lambda: 20_000_000)
    analysis = DeepAgent().analyze(CROWDED)
    assert "Only 20 MB of memory is free" in analysis.note
    assert analysis.nodes < 80_000 and 0.3 < analysis.chance < 0.45


def test_it_judges_a_review():
    agent, game = DeepAgent(effort=0.03), Game(board=CROWDED, seed=2)
    worst = min((values := agent.values(CROWDED)), key=values.get)
    game.play(worst)
    turn = review(game, DeepAgent(effort=0.03)).to_dict()["turns"][0]
    assert turn["loss"] == pytest.approx(max(values.values()) - values[worst], abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["2 2 - / - - - / - - -"], "deep plays 4x4 only, not 3x3"),
        ([CROWDED, "--goal", 262144], "--goal cannot be 262144: the largest tile"),
        ([CROWDED, "--goal", 131072, "--big-spawn", 0], "4x4 can make is 65536"),
        ([CROWDED, "--goal", 1000], "--goal must be a tile"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, words):
    done = run("analyze", "--agent", "deep", *arguments)
    assert done.returncode == 2 and words in done.stderr


def test_analyze_prints_the_measured_chance_and_the_plan():
    arguments = "analyze", CROWDED, "--agent", f"deep,effort={QUICK}"
    answer = json.loads(run(*arguments, "--json").stdout)
    assert answer["at_least"] <= answer["chance"] == answer["values"][answer["best"]]
    assert answer["plan"][0]["board"][0][0] == 16384 and not answer["partial"]
    text = run(*arguments).stdout
    assert f"Chance of making 32768: {answer['chance']:.1%}, and at least" in text
    assert "likeliest to merge from" in text


@posix_only
def test_ctrl_c_gives_the_best_answer_so_far():
    output = python(f"""
import os, sys
from bitboard2048.cli import main
from bitboard2048.sweeps.graph import Graph
def forward(graph, *how, first=Graph.forward):
    if graph.count_expanded():
        os.kill(os.getpid(), {int(signal.SIGINT)})
    return first(graph, *how)
Graph.forward, sys.argv = forward, ["", "analyze", {str(CROWDED)!r}, "--agent", "deep", "--json"]
import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    main()
except SystemExit as exit:
    assert exit.code == 130
""")
    answer = json.loads(output)
    assert answer["partial"] and answer["at_least"] is None and 0.3 < answer["chance"] < 0.45
