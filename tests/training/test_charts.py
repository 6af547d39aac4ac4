import pytest

from bitboard2048.cli import charts
from bitboard2048.evaluation import evaluate
from bitboard2048.training import Lap

pytest.importorskip("matplotlib")


@pytest.fixture
def figures(monkeypatch):
    saved = []
    monkeypatch.setattr(charts, "_save", lambda figure, _: saved.append(figure))
    return saved


@pytest.mark.parametrize("agents", [["random"], ["random", "greedy"]])
def test_one_game_gets_a_bar_of_its_score_and_no_histogram(agents, figures):
    results = [evaluate(agent, games=1, seed=1) for agent in agents]
    charts.draw_evaluations(results, None)
    [figure] = figures
    assert figure.get_suptitle().startswith("1 game on 4x4")
    assert [bar.get_width() for bar in figure.axes[0].patches] == [r.scores[0] for r in results]


def test_a_histogram_holds_every_game_and_counts_in_whole_ones(figures):
    charts.draw_evaluations([evaluate("random", games=3, seed=1)], None)
    scores = figures[0].axes[0]
    assert sum(bar.get_height() for bar in scores.patches) == 3
    assert all(tick == round(tick) for tick in scores.get_yticks())


def test_a_learning_curve_of_one_game(figures):
    charts.draw_learning([Lap(1, 2.0, {4: 1.0})], None)
    axes = figures[0].axes[0]
    low, high = axes.get_xlim()
    assert figures[0].get_suptitle() == "Learning curve over 1 game"
    assert [tick for tick in axes.get_xticks() if low <= tick <= high] == [1]
