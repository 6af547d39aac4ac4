"""Tries at a formation: what counts, what is kept, and how it is shown."""

import json
import re
import shutil

import pytest

from bitboard2048 import Rules
from bitboard2048.core.board import one_line, read_board
from bitboard2048.formats.tries import parse_try
from bitboard2048.session.drills import from_kept_try, from_mistakes, from_position
from bitboard2048.session.practice import Practice
from bitboard2048.session.store import Store
from bitboard2048.session.try_log import TryLog
from tests.support import DATA, run_here

ROWS = "x x x x / x x x x / - - - o / - - - -"
CROWDED = "x x x x / x x x x / 4 8 16 32 / 2 - 4 2"


def new_practice(home, seed=1):
    drills = from_position(read_board(CROWDED, locks=True)[0], Rules(), None, ROWS, 64, seed)
    return Practice(drills, seed, TryLog(Store(home)))


def play(practice, choose, moves=999):
    current = practice.current
    while not current.result and len(current.answers) < moves:
        practice.play(choose(current.values, key=current.values.get))


def kept(home):
    return list(TryLog(Store(home)).tries.values())


def command(*arguments, lines=""):
    return run_here("practice", *arguments, stdin=lines)


def test_each_try_is_kept_with_its_result_and_only_unhelped_ones_count(home):
    practice = new_practice(home)
    practice.retry()  # with no move, it is no try
    for choose, moves in ((max, 999), (min, 999), (max, 2)):
        play(practice, choose, moves)
        practice.retry()
    play(practice, max, 2)
    practice.undo()
    play(practice, max)
    assert practice.current.result == "won" and practice.is_helped
    practice.retry()
    while not practice.current.result:  # nor is a whole demonstration
        practice.demonstrate()
    practice.retry()
    play(practice, max, 3)
    practice.close()
    assert [each.result for each in kept(home)] == ["made", "lost", "given up", "helped", "open"]
    assert [len(each.moves) for each in kept(home)][2::2] == [2, 3]
    assert (practice.tries, practice.successes) == (5, 1)
    assert ("All time", "33% of 3") in new_practice(home).tally()


def test_a_loss_stands_whatever_is_undone_after_it(home):
    practice = new_practice(home)
    play(practice, min)
    [lost] = kept(home)
    practice.rewind(0)
    play(practice, max)
    practice.close()
    assert practice.current.result == "won" and kept(home) == [lost] and not practice.successes


def test_undo_brings_back_the_board_its_values_and_its_tile_and_keeps_the_mistake(home):
    practice = new_practice(home)
    current, values = practice.current, practice.current.values
    play(practice, min, 1)
    after, [mistake] = current.timeline.board, kept(home)[0].mistakes  # with no close, as if killed
    assert (mistake.board, mistake.cost) == (CROWDED, max(values.values()) - min(values.values()))
    practice.undo()
    assert (one_line(current.timeline.board), current.values) == (CROWDED, values)
    play(practice, min, 1)
    assert current.timeline.board == after
    practice.undo()
    practice.close()
    [helped] = kept(home)
    assert (helped.moves, helped.cost, helped.mistakes) == ((), 0, (mistake,))


def test_the_chance_less_the_cost_plus_the_luck_is_the_result(home):
    practice = new_practice(home, seed=2)
    play(practice, min, 1)
    play(practice, max)
    current = practice.current
    shown = re.search(r"chance (.*)%, lost by moves (.*)%, luck (.*)%\.\n", current.report())
    chance, cost, luck = map(float, shown.groups())
    assert chance == pytest.approx(100 * current.answers[0].turn.value, abs=0.051)
    assert chance - cost + luck == pytest.approx(100 * (current.result == "won"), abs=0.16)


def test_the_frozen_try_plays_again_and_its_mistakes_are_practised(home):
    (home / "tries").mkdir(parents=True)
    shutil.copy(DATA / "v1.try", home / "tries" / "0badcafe.json")
    log = TryLog(store := Store(home))
    frozen = log.find("0BADCAFE")
    practice = Practice(from_kept_try(frozen), 1, log)
    practice.show_again(frozen)
    practice.close()
    assert practice.current.result == frozen.result == "lost" and kept(home) == [frozen]
    assert practice.current.cost == pytest.approx(frozen.cost, abs=1e-6)
    assert parse_try(str(frozen).encode()) == frozen
    practice = Practice(from_mistakes(store, list(log.mistakes()), None), 1, log)
    assert one_line(practice.drill.board) == frozen.mistakes[0].board
    play(practice, max, 1)
    assert practice.successes == 1 and kept(home) == [frozen]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "newer version"),
        ({"moves": "lx"}, "set aside"),
        ({"when": 1e300}, "set aside"),
        ({"cost": float("nan")}, "set aside"),
        ({"mistakes": [{}]}, "set aside"),
    ],
)
def test_a_try_that_cannot_be_read_is_reported_and_not_lost(home, change, words):
    (home / "tries").mkdir(parents=True)
    text = json.dumps(json.loads((DATA / "v1.try").read_text()) | change)
    (home / "tries" / "a.json").write_text(text)
    done = command("--results")
    assert "No try has been kept" in done.stdout and words in done.stderr
    assert [path.read_text() for path in (home / "tries").iterdir()] == [text]


def test_a_disk_that_refuses_a_try_does_not_stop_practice(home):
    home.write_text("a file, where the folder should be")
    done = command(CROWDED, "--formation", ROWS, "--goal", 64, lines="left\nundo\n")
    assert done.exit_code == 0 and done.stdout.endswith(f"{CROWDED}\n")
    assert "Your tries are not kept" in done.stderr


def test_results_show_the_rate_over_time_and_a_try_is_reviewed_and_deleted(home):
    practice = new_practice(home)
    for choose in [min] * 5 + [max] * 5:
        play(practice, choose)
        practice.retry()
    [endgame] = json.loads(command("--results", "--json").stdout)["endgames"]
    made = [each["result"] == "made" for each in endgame["tries"]]
    early, late = endgame["periods"]
    assert (early["made"], late["made"], late["cost"]) == (sum(made[:5]), sum(made[5:]), 0)
    assert early["made"] < late["made"] and early["mistakes"] > 0
    rates = [f"{sum(part) / len(part):.0%}" for part in (made[:5], made[5:], made)]
    assert ["made", *rates] in [line.split() for line in command("--results").stdout.splitlines()]
    first = endgame["tries"][0]
    assert f"risked {first['cost']:.1%}" in command("--review", first["id"]).stdout
    assert "Move " not in command("--review", "last").stdout
    assert "of try " in command("--mistakes", "--formation", ROWS).stderr
    assert "in that endgame" in str(command("--mistakes", "--formation", "L3").exception)
    assert first["id"] in command("--delete", first["id"]).stderr and len(kept(home)) == 9
    assert "no try has the id" in str(command("--delete", "../profile").exception)


def test_a_pipe_demonstrates_undoes_and_reviews(home):
    lines = "best\nundo\nundo\ndemo\nreview\nbest\nretry\nleft\n"
    arguments = (CROWDED, "--formation", ROWS, "--goal", 64, "--seed", 2, "--no-history")
    done = command(*arguments, lines=lines)
    step, undone, unchanged, *demo, over, _ = done.stdout.splitlines()
    assert (undone, unchanged, demo[0], over) == (CROWDED, CROWDED, step, "over")
    assert {line.split()[0] for line in demo} == {"best"} and demo[-1].split()[3] != "playing"
    assert f"{len(demo)} moves: {len(demo)} best" in done.stderr and not kept(home)
