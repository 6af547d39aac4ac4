import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import resources

import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Rules, Symmetry
from bitboard2048.agents import Analysis, ExpertAgent
from bitboard2048.evaluation import evaluate, grade
from bitboard2048.networks.survival import head
from bitboard2048.search.analysis import outlook
from bitboard2048.training import SurvivalNetwork
from tests.support import DATA, DEAD, ROOT, plain_expectimax, played, random_bits, run
from tests.training.plain_network import plain_risk

FULL = "4096 8192 16384 32768 / 2048 1024 512 256 / 16 32 64 128 / 8 4 2 2"
HARD = Board.parse("2 32 2 - / 4 256 512 2 / 8 64 8 - / 4 1024 8 4")
CRAMPED = Board.parse("1024 512 256 128 / 8 16 32 64 / 16 4 2 2 / 4 32 8 -")


def risks(agent, board):
    return {move: 1 - value for move, value in agent.values(board).items()}


def test_compiled_inference_is_the_plain_network():
    agent = ExpertAgent(1)
    for board in (Board.from_bits(bits & 0x7BBB_FFFF_3777_3333) for bits in random_bits(200)):
        afterstates = {move: board.slide(move)[0] for move in board.legal_moves()}
        if sum(map(sum, board.to_rows())) < 65000:
            expected = {move: plain_risk(after) for move, after in afterstates.items()}
            assert risks(agent, board) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    ("board", "big_spawn"), [(CRAMPED, 0.1), (CRAMPED, 0.6), (Board.parse(FULL), 0.1)]
)
def test_a_fixed_depth_is_plain_expectimax_on_either_engine(board, big_spawn):
    agent = ExpertAgent(3)
    agent.start_game(Rules(big_spawn=big_spawn), 0)
    terms = {"gains": False, "dead": -1, "floor": -1, "discount": head.DISCOUNT}
    expected = plain_expectimax(board, 3, lambda after: -plain_risk(after), big_spawn, **terms)
    assert risks(agent, board) == pytest.approx({m: -v for m, v in expected.items()}, rel=2e-3)


def test_it_deepens_where_the_choice_is_hard_and_decides_by_the_position_alone():
    agent, boards = ExpertAgent(), [HARD, *(played(seed=s, moves=60).board for s in range(7))]
    found = [agent.analyze(board) for board in boards]
    assert found[0].depth > agent.analyze(Game(seed=1).board).depth
    assert (
        found[0].unit == "survival" and ExpertAgent(effort=30).analyze(HARD).nodes > found[0].nodes
    )
    with ThreadPoolExecutor(4) as pool:
        again = list(pool.map(pickle.loads(pickle.dumps(agent)).values, boards[::-1]))
    assert again[::-1] == [each.values for each in found]
    together = agent.batch_values([board.bits for board in boards])
    assert np.nanargmax(together, axis=1).tolist() == [each.best for each in found]


@pytest.mark.parametrize(
    ("position", "fatal"),
    [
        ("2 8 2 4 / 2 4 8 32 / 2 8 16 4 / 8 4 32 64", Move.DOWN),
        ("4 4 2 - / 16 128 4 8 / 8 32 16 2 / 2 4 8 4", Move.UP),
    ],
)
def test_a_cramped_board_is_searched_however_safe_the_network_thinks_it(position, fatal):
    board = Board.parse(position)
    assert risks(ExpertAgent(1), board)[fatal] < 0.03
    assert risks(ExpertAgent(), board)[fatal] > 0.08 and ExpertAgent()(board) != fatal


@pytest.mark.parametrize("odds", [0.1, 0.5])
def test_the_search_of_a_dead_board_ends(odds):
    dead = Board.parse("2 4 2 4 / 4 2 4 2 / 2 4 2 4 / 4 2 4 2")
    agent = ExpertAgent()
    agent.start_game(Rules(big_spawn=odds), 0)
    assert np.isnan(agent.batch_values([dead.bits])).all()


def test_it_plays_on_past_65536_and_in_any_base():
    result = evaluate("expert", games=2, seed=1, board=Board.parse(FULL), max_moves=400)
    assert result.max_tiles.tolist() == [65536] * 2 and result.stopped == 2
    assert result.game("best").score == result.scores.max()
    in_base_3 = Board.from_rows(
        [[e and 3**e for e in CRAMPED.exponents[r : r + 4]] for r in range(0, 16, 4)], 3
    )
    assert ExpertAgent().values(in_base_3) == ExpertAgent().values(CRAMPED)


def test_the_shipped_network_is_strong_small_and_plays_alike_on_every_cpu():
    result = evaluate("expert,depth=1", games=60, seed=1)
    assert result.mean_score > 600_000 and result.scores[:3].tolist() == [386776, 734324, 741980]
    unaided = evaluate("expert,depth=1,book=false", games=3, seed=1)
    assert unaided.scores.tolist() == [387432, 795788, 741980]
    files = resources.files("bitboard2048.networks.survival").iterdir()
    assert sum(len(f.read_bytes()) for f in files if f.name.endswith(".safetensors")) < 98_000_000


@pytest.mark.slow
def test_on_3x4_it_is_strong_and_gives_one_chance_in_either_orientation():
    assert evaluate("expert,depth=1", Rules(3, 4), games=100, seed=1).mean_score > 40_000
    board = Board.parse("1024 512 256 8 / 4 16 64 128 / - 2 8 2")
    upright, turned = map(ExpertAgent().analyze, (board, board.transform(Symmetry.TRANSPOSE)))
    made = evaluate("expert", Rules(3, 4), games=100, seed=1, board=board, goal=2048).goal_rate
    assert upright.goal == 2048 and upright.chance == pytest.approx(turned.chance, abs=0.01)
    assert upright.chance == pytest.approx(made, abs=0.12)


def test_the_chance_of_a_tile_falls_with_its_size_and_matches_play():
    start = Board.parse("16k 8k 4k 2k / 2 4 512 1k / - - - 2 / - - - -")
    found, goals = ExpertAgent().analyze(start), (256, 512, 32768, 65536, 2**18)
    chances = [ExpertAgent(goal=goal).analyze(start).chance for goal in goals]
    assert found.goal == 32768 and chances[2] == found.chance and chances[-1] == 0
    assert chances == sorted(chances, reverse=True)
    made = evaluate("expert", games=100, seed=2, board=start, goal=32768).goal_rate
    assert found.chance == pytest.approx(made, abs=0.12)
    assert ExpertAgent().analyze(Board.from_bits(0xAA)).chance == 1
    assert ExpertAgent().analyze(Board.parse(DEAD)).chance == 0
    assert ExpertAgent().analyze(Board.parse("2 - / - -")).chance is None


def test_analyze_leads_with_the_chance():
    found = json.loads(run("analyze", hex(CRAMPED.bits), "--goal", 4096, "--json").stdout)
    assert (found["goal"], found["chance"]) == (
        4096,
        ExpertAgent(goal=4096).analyze(CRAMPED).chance,
    )
    assert "Chance of making 2048: over 99%." in run("analyze", "0x11").stdout
    assert "--agent exact" in run("analyze", "0x11", "--goal", 8, "--big-spawn", 0).stderr
    safe = Analysis({Move.UP: 1 - 1e-6, Move.LEFT: 1 - 2e-6}, "survival", 1, 2, 0.0)
    assert outlook(safe) == "Every move is safe."


@pytest.mark.parametrize("depth", [1, None])
def test_it_chooses_nearly_as_the_endgame_tables_do(depth):
    assert grade(ExpertAgent(depth)).mean_cost < 0.002


def test_the_tuner_of_the_search_runs():
    path, options = ROOT / "tools" / "tune_effort.py", ["--boards", "30", "--reference", "4"]
    lines = subprocess.check_output([sys.executable, path, *options], text=True).splitlines()
    first, last = (float(lines[at].split()[-3]) for at in (0, -1))
    assert lines[0].startswith("now   one_move=32, margin=0.12") and 0 <= last <= first


def test_the_frozen_sample():
    network = SurvivalNetwork.load(DATA / "v1.survival")
    expected = {m: plain_risk(CRAMPED.slide(m)[0], network) for m in CRAMPED.legal_moves()}
    assert risks(ExpertAgent(1, weights=network), CRAMPED) == pytest.approx(expected, rel=2e-3)
    released = [0.8805032595992088, 0.8806492984294891, 0.0]
    assert list(ExpertAgent(2, weights=network).values(CRAMPED).values()) == released
    with pytest.raises(ValueError, match="4x4 only, not 1x2"):
        ExpertAgent(weights=network)(Board.parse("2 2"))
    with pytest.raises(ValueError, match="an n-tuple network, for ntuple, and not a survival"):
        ExpertAgent(weights=DATA / "v1.weights")
