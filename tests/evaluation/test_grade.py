import json
import sys

import numpy as np
import pytest

from bitboard2048 import Board, Move, Rules
from bitboard2048.errors import AgentError, FormatError
from bitboard2048.evaluation import grade
from bitboard2048.evaluation.suites import shipped_suite
from tests.evaluation.test_scoring import FirstLegal, first_legal, first_legal_compiled
from tests.support import ROOT, played, run


def test_the_suite_has_every_corner_and_difficulty_and_perfect_answers_cost_nothing():
    truth = {question.board: question.values for question in shipped_suite()}
    assert {board.exponents.index(14) for board in truth} == {0, 3, 12, 15}
    perfect = grade(lambda board: max(truth[board], key=truth[board].get))
    assert (perfect.positions, perfect.best_rate, perfect.mean_cost) == (300, 1, 0)
    assert [each.positions for each in perfect.by_difficulty.values()] == [100] * 3
    plain = grade(first_legal)
    costs = [max(values.values()) - values[first_legal(board)] for board, values in truth.items()]
    assert plain.mean_cost == pytest.approx(np.mean(costs)) and plain.worst[0].cost == max(costs)
    assert grade("expert,depth=1").cost_interval[1] < plain.cost_interval[0] < plain.mean_cost


def test_every_kind_of_agent_is_graded_alike(tmp_path):
    assert grade(FirstLegal()).answers == grade(first_legal_compiled).answers
    (tmp_path / "up.py").write_text("for x in open(0): x[0] == 'b' and print('up', flush=True)")
    found = grade(f"exec:{sys.executable} {tmp_path / 'up.py'}")
    assert found.answers == grade(lambda board: Move.UP).answers
    blocked = [each for each in shipped_suite() if Move.UP not in each.values]
    assert found.illegal == len(blocked) > 0


def test_a_failure_keeps_the_answers_so_far():
    answers = iter(range(7))
    with pytest.raises(AgentError, match="failed at position 8") as failure:
        grade(lambda board: next(answers))
    assert failure.value.finished[0].positions == 7 and failure.value.finished[0].illegal >= 3


def test_own_positions_are_solved_or_bring_their_values(tmp_path):
    boards = [played(Rules(2, 3), seed, 6).board for seed in range(9)]
    assert (grade("exact", boards).mean_cost, grade("random", boards).unit) == (0, "points")
    (tmp_path / "x.txt").write_text("x x x x / x x x x / 2 2 2 4 / - - 2 2\n")
    analysis = run("analyze", "--each", "x.txt", "--json", cwd=tmp_path).stdout
    (tmp_path / "x.json").write_text(analysis)
    values = json.loads(analysis)["positions"][0]["values"]
    for name in ("x.txt", "x.json"):
        [answer] = grade(lambda board: Move.UP, tmp_path / name).answers
        assert answer.cost == pytest.approx(
            max(values["left"], values["right"]) - values["up"], abs=1e-9
        )
        assert answer.board.max_tile == 16384
    done = run("grade", "greedy", "--positions", "x.json", cwd=tmp_path)
    assert done.returncode == 0 and "mean cost" in done.stdout
    with pytest.raises(ValueError, match="has no exact values"):
        grade("random", [Board.from_bits(0x121)])
    (tmp_path / "x.json").write_text('{"positions": [{"board": [[2, 0]], "values": 3}]}')
    assert run("grade", "random", "--positions", "x.json", cwd=tmp_path).returncode == 2


def test_positions_may_be_a_bare_json_list(tmp_path):
    position = {"board": [[2, 0], [0, 0]], "values": {"right": 3, "down": 1}, "unit": "points"}
    (path := tmp_path / "list.json").write_text(json.dumps([position] * 2))
    assert grade(lambda board: Move.DOWN, path).to_dict()["costs"] == [2, 2]
    for content in (["values"], "values", [[position]], {"positions": position}):
        path.write_text(json.dumps(content))
        with pytest.raises(FormatError, match=r"cannot use .*list\.json"):
            grade("random", path)


@pytest.mark.slow
def test_the_notebook_runs_and_shows_its_results():
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    book = nbformat.read(ROOT / "examples" / "tuning.ipynb", 4)
    nbclient.execute(book, cwd=ROOT / "examples")
    shown = [cell.outputs[-1].data["text/html"] for cell in book.cells if cell.cell_type == "code"]
    wanted = ("512", "value", "mean score", "sequential", "mean cost", "Accuracy")
    assert all(word in html for word, html in zip(wanted, shown, strict=True))
