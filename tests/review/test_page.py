"""A review's page, in a real browser."""

import shutil

import pytest

from bitboard2048 import Rules
from bitboard2048.formats import Record
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.page import page
from tests.support import played, run

NAME = "<img src=x onerror=alert(1)> $data </script> & co"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def phone():
    driver = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium to show the page in")
    with driver.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page(viewport={"width": 360, "height": 740}, has_touch=True, offline=True)


def tiles(tab, name):
    return tab.locator(f"#{name} div").all_text_contents()


def test_the_page_steps_by_keys_and_touch_and_says_why(phone, tmp_path):
    game, path = GradedGame(Record.from_game(played(Rules(2, 4), 20, 999))), tmp_path / "page.html"
    path.write_text(page(game, NAME), "utf-8")
    trouble, last = [], game.review.mistakes[-1]
    phone.on("pageerror", lambda error: trouble.append(error))
    phone.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    phone.goto(path.as_uri())
    assert phone.inner_text("h1") == NAME and phone.title().startswith(NAME)

    def shows(board, name="board"):
        return tiles(phone, name) == [str(tile or "") for row in board.to_rows() for tile in row]

    phone.keyboard.press("End")
    assert shows(game.boards[-1])
    phone.tap("#earlier")
    assert shows(game.boards[last.number - 1]) and last.grade in phone.inner_text("#verdict")
    reason = game.reason(last)
    assert phone.inner_text("#sentence") == reason.sentence
    assert all(
        tiles(phone, "played")[at] == note for at, note in reason.played.cell_notes().items()
    )
    phone.keyboard.press("ArrowDown")
    assert phone.inner_text("#best-title").startswith("Line 1 of")
    phone.keyboard.press("Home")
    phone.drag_and_drop(
        "#board", "#board", source_position={"x": 200, "y": 50}, target_position={"x": 90, "y": 50}
    )
    phone.keyboard.press("ArrowRight")
    assert shows(game.boards[2])
    phone.wait_for_url("**#3")
    phone.reload()
    assert shows(game.boards[2])
    assert phone.locator("#moments li").count() >= len(game.review.key_moments) > 0
    assert phone.locator("#endgames tr").count() == 1 + len(game.review.endgames)
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360 and not trouble


def test_the_command_replaces_only_a_page(tmp_path):
    Record.from_game(played(Rules(2, 3), moves=0)).save(tmp_path / "game")
    (tmp_path / "mine.html").write_text("<!doctype html>mine")
    statuses = [
        run("review", "game", "--html", name, cwd=tmp_path).returncode
        for name in ("new.html", "new.html", "mine.html")
    ]
    assert statuses == [0, 0, 2] and str(tmp_path) not in (tmp_path / "new.html").read_text("utf-8")
