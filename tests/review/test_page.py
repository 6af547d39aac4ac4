"""A review's page, in a real browser, by touch and by keys."""

import shutil

import pytest

from bitboard2048 import Move, Rules
from bitboard2048.formats import Record
from bitboard2048.review import results
from bitboard2048.review.grades import MARKED
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.page import page
from tests.support import played, run

NAME = "<img src=x onerror=alert(1)> $data </script> & co"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SIZES = [(320, 568), (390, 844), (568, 320), (844, 390), (1280, 720)]
SWIPES = {"left": (-70, 0), "right": (70, 0), "up": (0, -70), "down": (0, 70)}
AWAIT_SCROLL = """(top) => new Promise((done) => {
    setTimeout(done, scrollY > top ? 0 : 9000);
    onscroll = () => scrollY > top && done();
})"""


class Reader:
    """A tab with the page in it, and a finger."""

    def __init__(self, tab, address):
        self.tab, self.address, self.trouble = tab, address, []
        self._devtools = tab.context.new_cdp_session(tab)
        tab.on("pageerror", lambda error: self.trouble.append(error))
        tab.on("request", lambda r: r.url.startswith(address) or self.trouble.append(r.url))

    def open(self, size=SIZES[0], move=""):
        self.tab.set_viewport_size({"width": size[0], "height": size[1]})
        self.tab.goto("about:blank")
        self.tab.goto(f"{self.address}#{move}" if move else self.address)

    @property
    def move(self):
        return self.tab.evaluate("move")

    def shows(self, board):
        tiles = self.tab.locator("#board div").all_text_contents()
        return tiles == [str(tile or "") for row in board.to_rows() for tile in row]

    def box(self, selector):
        return self.tab.locator(selector).bounding_box()

    def is_in_view(self, selector):
        box = self.box(selector)
        return box["y"] >= 0 and box["y"] + box["height"] <= self.tab.viewport_size["height"]

    def swipe(self, selector, across, down):
        box = self.box(selector)
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind, part in [("Start", 0), ("Move", 0.3), ("Move", 0.7), ("Move", 1), ("End", None)]:
            points = [] if part is None else [{"x": x + across * part, "y": y + down * part}]
            event = {"type": f"touch{kind}", "touchPoints": points}
            self._devtools.send("Input.dispatchTouchEvent", event)


@pytest.fixture(scope="module")
def game():
    return GradedGame(Record.from_game(played(Rules(), 20, 999)), None)


@pytest.fixture(scope="module")
def browser(game, tmp_path_factory):
    driver = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium to show the page in")
    path = tmp_path_factory.mktemp("page") / "page.html"
    path.write_text(page(game, NAME), "utf-8")
    with driver.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield Reader(browser.new_page(has_touch=True, offline=True), path.as_uri())


@pytest.fixture
def reader(browser):
    browser.open()
    yield browser
    assert not browser.trouble


def test_it_opens_on_a_move_and_says_why(reader, game):
    tab, (number, why) = reader.tab, results.opening(game.review)
    assert tab.inner_text("h1") == NAME and tab.title().startswith(NAME)
    assert reader.shows(game.boards[number - 1]) and why in tab.inner_text("#opening")
    reason = game.reason(game.review.turns[number - 1])
    assert tab.inner_text("#sentence") == reason.sentence
    notes = tab.locator("#played div").all_text_contents()
    assert all(notes[cell] == note for cell, note in reason.played.cell_notes().items())
    assert tab.locator("#moments li").count() == len(game.review.key_moments) > 0
    assert tab.locator(".habit").count() == len(game.review.habits) > 0
    assert tab.locator("#endgames tr").count() == 1 + len(game.review.endgames)
    assert tab.inner_text("#endgame-legend") and tab.inner_text("#graph-title")
    assert all(text[0].isalpha() for text in tab.locator("button").all_text_contents())


@pytest.mark.parametrize("size", SIZES)
def test_the_first_screen_has_the_board_and_buttons_and_nothing_shifts(reader, size):
    reader.open(size)
    assert all(map(reader.is_in_view, ("#opening", "#board", "#verdict", "#steps")))
    assert reader.tab.evaluate("document.documentElement.scrollWidth") <= size[0]
    boxes = [reader.box(part) for part in ("#board", "#steps", "#graph")]
    for key in ("ArrowDown", "Home", "End"):
        reader.tab.keyboard.press(key)
        assert [reader.box(part) for part in ("#board", "#steps", "#graph")] == boxes


def test_a_tap_on_the_graph_takes_the_move_under_it_or_a_dot_near_it(reader, game):
    tab = reader.tab
    tab.locator("#graph").scroll_into_view_if_needed()
    graph, dot = reader.box("#graph"), reader.box("#marks circle >> nth=0")
    tab.touchscreen.tap(graph["x"] + graph["width"] * 9.5 / game.review.moves, graph["y"] + 60)
    assert reader.move == 10
    tab.touchscreen.tap(dot["x"] - 7, dot["y"] + dot["height"] / 2)
    assert reader.move == game.review.key_moments[0].number


def test_a_scroll_from_the_graph_keeps_the_move_and_a_drag_along_it_does_not(reader, game):
    reader.tab.locator("#graph").scroll_into_view_if_needed()
    before, width = reader.move, reader.box("#graph")["width"]
    reader.swipe("#graph", -width / 4, 0)
    assert reader.move == pytest.approx(game.review.moves / 4, abs=1) != before
    before, top = reader.move, reader.tab.evaluate("scrollY")
    reader.swipe("#graph", 12, -90)
    reader.tab.evaluate(AWAIT_SCROLL, top)
    assert reader.move == before and reader.tab.evaluate("scrollY") > top


def test_the_best_line_is_on_the_main_board_and_escape_leaves_it(reader, game):
    tab, board = reader.tab, game.boards[reader.move - 1]
    tab.tap("#line")
    tab.keyboard.press("ArrowDown")
    assert ": 2 of" in tab.inner_text("#place") and reader.is_in_view("#board")
    assert not reader.shows(board)
    tab.keyboard.press("Escape")
    assert reader.shows(board)


def test_steps_replace_the_address_and_back_undoes_a_jump(reader, game):
    tab = reader.tab
    reader.open(move=5)
    reader.swipe("#board", -70, 0)
    tab.wait_for_url("**#6")
    tab.tap("#forward")
    tab.keyboard.press("ArrowRight")
    tab.tap("#highlights a >> nth=0")  # before the address has caught up
    assert reader.move == results.highlights(game.review)[0].number and reader.is_in_view("#board")
    tab.keyboard.press("ArrowRight")
    tab.wait_for_url(f"**#{reader.move}")
    tab.go_back()
    tab.locator("#place", has_text="Move 8 of").wait_for()
    assert reader.shows(game.boards[7])
    tab.reload()
    assert reader.shows(game.boards[7])
    tab.go_back()
    assert tab.url == "about:blank"


def test_find_the_better_move_tells_what_each_swipe_costs(reader, game):
    tab, (first, second, *_) = reader.tab, game.review.key_moments
    reader.open(move=1)
    tab.tap("#quiz")
    assert reader.shows(game.boards[first.number - 1])
    assert not tab.is_visible("#why") and not tab.is_visible("#highlights")
    for move in Move:
        reader.swipe("#board", *SWIPES[move.name.lower()])
        verdict = tab.inner_text("#verdict")
        if move not in game.boards[first.number - 1].legal_moves():
            assert verdict.startswith("Nothing moves")
        elif (grade := game.regrade(first.number, move).grade) in MARKED:
            assert grade in verdict and "% less chance" in verdict
        else:
            assert verdict.startswith("Yes")
    tab.keyboard.press("n")
    tab.keyboard.press(f"Arrow{second.best.name.title()}")
    assert tab.inner_text("#verdict").startswith(f"Yes: {second.best.name.lower()} is best.")
    tab.keyboard.press("Escape")
    assert reader.move == second.number and tab.is_visible("#highlights")


def test_the_command_replaces_only_a_page(tmp_path):
    Record.from_game(played(Rules(2, 3), moves=0)).save(tmp_path / "game")
    (tmp_path / "mine.html").write_text("<!doctype html>mine")
    statuses = [
        run("review", "game", "--html", name, cwd=tmp_path).returncode
        for name in ("new.html", "new.html", "mine.html")
    ]
    assert statuses == [0, 0, 2] and str(tmp_path) not in (tmp_path / "new.html").read_text("utf-8")
