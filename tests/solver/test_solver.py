import json
from functools import cache

import numpy as np
import pytest

from bitboard2048 import Board, Move, Rules, batch
from bitboard2048.agents import ExactAgent
from bitboard2048.errors import NewerVersionError
from bitboard2048.evaluation import evaluate
from bitboard2048.formats import Record
from bitboard2048.review import review
from bitboard2048.solver import solve
from bitboard2048.solver.small_grids import solution as solutions
from bitboard2048.solver.small_grids import store
from bitboard2048.solver.small_grids.problem import Problem
from tests.support import COMMAND, DATA, played, run, start

TINY = Rules(2, 2, start="random")


def by_definition(rules, goal):
    """The value of each move on a board, and the boards that this has met."""
    met = set()

    def moves(board):
        slid = {move: board.slide(move) for move in board.legal_moves()}
        return {m: gain * (goal == "score") + expected(after) for m, (after, gain) in slid.items()}

    @cache
    def expected(after):
        return sum(p * best(child.canonical()) for child, p in after.spawns(rules.big_spawn))

    @cache
    def best(board):
        if goal != "score" and board.max_tile >= goal:
            return 1
        met.add(board.canonical())
        return max(moves(board).values(), default=0)

    empty = Board.from_rows([[0] * rules.cols] * rules.rows, rules.base)
    odds = rules.big_spawn if rules.start == "random" else 0
    value = sum(p * q * best(b) for a, p in empty.spawns(odds) for b, q in a.spawns(odds))
    return moves, value, len(met)


@pytest.mark.parametrize(
    ("rules", "goal"),
    [
        (TINY, "score"),
        (TINY, 4),
        (Rules(2, 2, 3, big_spawn=0.5), "score"),
        (Rules(2, 2, big_spawn=1), "score"),
        (Rules(3, 2, big_spawn=0), 16),
        (Rules(2, 3, 3, start="random"), 81),
        (Rules(1, 5, start="random"), "score"),
        (Rules(3, 3, start="random"), 8),
    ],
)
def test_solutions_are_those_of_the_definition(rules, goal):
    moves, value, states = by_definition(rules, goal)
    solution = solve(rules, goal)
    assert (solution.states, solution.value) == (states, pytest.approx(value, rel=1e-12))
    for board in (played(rules, seed, seed).board for seed in range(8)):
        assert solution.values(board) == pytest.approx(moves(board), rel=1e-12)


def test_the_published_counts():
    for size, states in {(2, 2): 110, (2, 3): 21_752, (2, 4): 4_980_767}.items():
        assert solve(Rules(*size, start="random")).states == states


@pytest.mark.parametrize(
    ("size", "big_spawn", "goal"),
    [
        ((2, 3), 0.1, "score"),
        ((2, 3), 0, "score"),
        ((2, 4), 0, "score"),
        ((2, 4), 0.1, 32),
        ((3, 3), 0.1, 16),
        ((2, 5), 0.1, 16),
    ],
)
def test_the_estimate_holds_for_games_that_it_was_not_fitted_to(size, big_spawn, goal):
    rules = Rules(*size, big_spawn=big_spawn, start="random")
    ratio = Problem.of(rules, goal).estimated_states() / solve(rules, goal).states
    assert 0.5 < ratio < 3  # too low is what would run out of memory


@pytest.mark.parametrize(
    "position", ["32 32 / - -", "256 256 / 2 -", "2 - / - -", "1048576 2 / 65536 -"]
)
def test_a_position_that_no_game_reaches_is_solved_from(position):
    board = Board.parse(position)
    assert ExactAgent().values(board) == pytest.approx(by_definition(TINY, "score")[0](board))


@pytest.mark.parametrize(
    ("rules", "goal"),
    [(Rules(2, 3), "score"), (Rules(2, 3, 3), "score"), (Rules(1, 5), "score"), (Rules(3, 3), 8)],
)
def test_batch_values_are_the_values_of_each_board(rules, goal, monkeypatch):
    agent, size = ExactAgent(goal), (rules.rows, rules.cols)
    agent.start_game(rules, 0)
    reached = batch.unpack(
        [played(rules, seed, seed % 20).board for seed in range(70)], exponents=True
    )
    others = np.random.default_rng(0).integers(0, 3 if goal == 8 else 5, (70, *size), np.uint8)
    others[0], others[1, 0, :2], others[2, 0, :2] = 0, (16, 40), (9, 9)
    cells = np.stack([reached, others])

    sweeps, sweep = [], solutions.sweep
    monkeypatch.setattr(solutions, "sweep", lambda *given: sweeps.append(1) or sweep(*given))
    monkeypatch.setattr(solutions, "_SLICE", 100)
    agent.batch_values(reached)
    assert not sweeps and agent.batch_values(cells[:, :0]).shape == (2, 0, 4)
    table = agent.batch_values(cells)
    assert len(sweeps) == (goal == "score")  # games reach every board of 2s and 4s
    assert table.shape == (2, 70, 4) and cells[1, 1, 0, 1] == 40
    for exponents, row in zip(cells.reshape(-1, *size), table.reshape(-1, 4), strict=True):
        tiles = [[rules.base**e * bool(e) for e in line] for line in exponents.tolist()]
        values = agent.values(Board.from_rows(tiles, rules.base))
        assert np.array_equal(row, [values.get(move, np.nan) for move in Move], equal_nan=True)


def test_batch_values_refuse_what_values_refuses():
    with pytest.raises(ValueError, match="2x2 only, not 4x4"):
        solve(TINY).batch_values([0x11])
    with pytest.raises(ValueError, match="might make 32768"):
        solve(TINY).batch_values(np.array([[14, 14], [0, 0]], np.uint8))


def test_exact_play_averages_the_solved_value():
    rules = Rules(2, 3, start="random")
    result = evaluate("exact", rules, 4000, 1)
    low, high = result.mean_interval
    assert low < solve(rules).value == result.optimum < high and high - low < 15
    assert result.share_of_optimum == result.mean_score / result.optimum
    in_python = evaluate(ExactAgent().__call__, rules, 20, 1)
    assert in_python.scores.tolist() == result.scores[:20].tolist()
    assert review(result.game("worst"), "exact").accuracy == 100
    low, high = evaluate("exact,goal=64", rules, 4000, 1).tile_intervals[64]
    assert low < solve(rules, 64).value < high
    assert evaluate("greedy", Rules(2, 3), 5).optimum == pytest.approx(solve(Rules(2, 3)).value)


def test_a_damaged_solution_is_solved_again(folder, renames):
    value = solve(TINY).value
    [path] = folder.glob("*.safetensors")
    good = path.read_bytes()
    for bad in (good[:-3] + b"abc", good[:500], b""):
        path.write_bytes(bad)
        with pytest.warns(UserWarning, match="solving it again"):
            assert solve(TINY).value == value
        assert path.read_bytes() == good
    assert renames.count(path.name) == 4


def test_a_solution_from_a_newer_version_is_left_as_it_is(folder):
    solve(TINY)
    [path] = folder.glob("*.safetensors")
    newer = path.read_bytes().replace(b'"version":"1"', b'"version":"2"')
    path.write_bytes(newer)
    with pytest.raises(NewerVersionError, match="made by a newer bitboard2048"):
        solve(TINY)
    assert "newer bitboard2048" in store.solution_cost(TINY).obstacle
    assert store.known_optimum(TINY) is None and path.read_bytes() == newer


def test_the_cost_is_known_before_solving(folder, monkeypatch):
    cost = store.solution_cost(Rules(3, 3, start="random"))
    assert not cost.cached and cost.disk == pytest.approx(480e6, rel=0.05) and not folder.exists()
    assert "solving 3x4" in store.solution_cost(Rules(3, 4)).obstacle
    rules = Rules(2, 3, start="random")
    assert store.solution_cost(rules).obstacle is None
    monkeypatch.setattr(store.cache, "free_disk", lambda: 1000)
    assert "of disk, and 1 kB is free" in store.solution_cost(rules).obstacle
    solve(rules)
    cost, [path] = store.solution_cost(rules), folder.glob("*.safetensors")
    assert cost.cached and cost.obstacle is None and 0.5 < cost.disk / path.stat().st_size < 2


def test_the_frozen_sample_is_used_as_it_is(folder):
    folder.mkdir()
    name = "2x2-score-base2-random-0.1.v1.safetensors"
    (folder / name).write_bytes((DATA / "v1.solution").read_bytes())
    solution = solve(TINY, progress=lambda *_: pytest.fail("it was solved again"))
    assert (solution.states, round(solution.value, 6)) == (110, 66.964149)


def test_without_a_cache_folder_it_still_solves(folder):
    folder.write_text("in the way")
    with pytest.warns(UserWarning, match="not kept"):
        assert solve(TINY).states == 110


def test_two_processes_solve_it_once(folder):
    processes = [start([*COMMAND, "solve", "--size", "2x4", "--json"]) for _ in range(2)]
    outs, errors = zip(*(process.communicate(timeout=200) for process in processes), strict=True)
    assert [json.loads(out)["states"] for out in outs] == [4_980_767] * 2
    assert sum("solving: " in text for text in errors) == 1


def test_the_commands(tmp_path):
    assert "66.964149" in run("solve", "--size", 2).stdout
    assert "share of the optimum, 67.0" in run("evaluate", "greedy", "--size", 2).stdout
    shown = run("analyze", "8 4 / 2 -", "--agent", "exact,goal=32").stdout
    assert f"{max(solve(TINY, 32).values(Board.parse('8 4 / 2 -')).values()):.4%}" in shown
    assert "Hint:" in run("--size", 2, "--agent", "exact", stdin="hint").stderr
    Record.from_game(played(TINY)).save(tmp_path / "game")
    assert (
        json.loads(run("review", tmp_path / "game", "--agent", "exact", "--json").stdout)["unit"]
        == "points"
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["solve", "--size", "3x4"], "1.1e+12 states"),
        (["solve", "--size", 64], "10**"),
        (["evaluate", "exact"], "solving 4x4"),
        (["analyze", "0x21", "--agent", "exact"], "solving 4x4"),
        (["solve", "--size", 2, "--goal", 12], "--goal must be a tile"),
        (["solve", "--size", 2, "--goal", "win"], "--goal must be score"),
    ],
)
def test_what_cannot_be_solved_is_refused(arguments, words):
    done = run(*arguments)
    assert done.returncode == 2 and words in done.stderr
