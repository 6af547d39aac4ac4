"""Which games count as the player's own work: `--mine`, the assisted mark, and deleting."""

import json
import shutil
from dataclasses import replace

import pytest

from bitboard2048 import Game, Rules
from bitboard2048.agents import GreedyAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.agents.spawners import worst
from bitboard2048.formats import Record
from bitboard2048.review.grading import GradedGame
from bitboard2048.session.follow import Follower
from bitboard2048.session.hints import Hinter
from bitboard2048.session.history import statistics
from bitboard2048.session.mistakes import ReviewKeeper, mistakes_to_practise
from bitboard2048.session.play import PlaySession, PlaySettings
from bitboard2048.session.progress import progress
from bitboard2048.session.recorder import Recorder
from bitboard2048.session.store import Store
from tests.support import DATA, played, run

RULES = Rules(2, 3)


def finished(seed, rules=RULES):
    return Record.from_game(played(rules, seed, 999))


def keep(store, record, mine=False, **options):
    game = GradedGame(record, **options)
    ReviewKeeper(store).keep(game, mine)
    return game.review


def test_a_reviewed_file_counts_only_once_it_is_claimed(home):
    store, record = Store(home), finished(1)
    keep(store, record)
    [entry] = store.entries()
    assert not entry.mine and "not yours" in entry.describe()
    assert (statistics([entry]), progress(store, [entry]), store.best(RULES)) == ([], [], 0)
    for mine in (True, False):  # a later review without the flag takes nothing back
        accuracy = keep(store, record, mine).accuracy
        [claimed] = store.entries()
        assert claimed.mine and claimed.id == entry.id
    assert statistics([claimed])[0].best == Store(home).best(RULES) == record.score
    assert progress(store, [claimed])[0].accuracies == [accuracy]


def test_own_mistakes_are_practised_before_other_peoples(home):
    store = Store(home)
    for seed in range(6):
        keep(store, finished(seed), mine=seed % 2 == 1)
    owners = [past.mine for past in mistakes_to_practise(store)]
    assert owners == sorted(owners, reverse=True) and len(set(owners)) == 2


def test_resuming_someone_elses_game_plays_on_in_an_assisted_copy(home):
    store = Store(home)
    keep(store, Record.from_game(played(RULES, moves=4)))
    [original] = store.entries()
    session = PlaySession(Game(), PlaySettings(store=store))
    session.resume(store, original)
    session.play(session.timeline.board.legal_moves()[0])
    session.close()
    games = {(entry.moves, entry.mine, entry.assisted) for entry in store.entries()}
    assert games == {(4, False, False), (5, True, True)} and store.best(RULES) == 0


def test_deleting_the_best_game_hands_the_best_score_to_the_next(home):
    store = Store(home)
    low, middle, high, highest = sorted(map(finished, range(4)), key=lambda record: record.score)
    assert low.score < middle.score < high.score < highest.score
    for record in (low, middle, high, highest):
        keep(store, record, mine=record is not highest)
    entries = {entry.score: entry for entry in store.entries()}
    for deleted, best in ((middle, high.score), (high, low.score), (low, 0)):
        store.delete(entries[deleted.score])
        assert Store(home).best(RULES) == best
    store.offer_best(RULES, highest.score)  # by a game that is no longer kept
    store.delete(entries[highest.score])
    assert Store(home).best(RULES) == highest.score


def test_every_game_of_a_version_1_history_is_kept_and_still_counts(home):
    shutil.copytree(DATA / "coached-v1", home)
    store = Store(home)
    [entry] = store.entries()
    [notes] = (home / "reviews").iterdir()
    assert entry.mine and statistics([entry])[0].best == entry.score
    assert progress(store, [entry])[0].accuracies == [json.loads(notes.read_text())["accuracy"]]


@pytest.mark.parametrize("help_used", ["hint", "undo", "spawner", "follow"])
def test_a_helped_game_stays_assisted_through_a_record_a_review_and_an_export(tmp_path, help_used):
    spawner = worst if help_used == "spawner" else None
    settings = PlaySettings(Hinter("greedy"), recorder=Recorder(tmp_path / "game"), spawner=spawner)
    if help_used == "follow":
        session, record = Follower(lambda board: RULES, settings), finished(1)
        session.set_position(record.start)
        for step in record.steps:
            session.play(step.move, step.spawn)
    else:
        session = PlaySession(Game(RULES, 1), settings)
        session.play(session.timeline.board.legal_moves()[0])
        if help_used != "spawner":
            getattr(session, help_used)()
        while legal := session.timeline.board.legal_moves():
            session.play(legal[0])
    session.close()
    record = Record.load(tmp_path / "game")
    for home in ("first", "second"):
        store = Store(tmp_path / home)
        keep(store, record, mine=True)
        [entry] = store.entries()
        assert entry.over and entry.assisted and not statistics([entry]) and not store.best(RULES)
        record = Record.parse(str(entry.record()))


def test_an_unhelped_copy_in_the_history_does_not_absorb_a_helped_game(home):
    store = Store(home)
    for assisted in (False, True, True):
        keep(store, replace(finished(1), assisted=assisted), mine=True)
    assert sorted(entry.assisted for entry in store.entries()) == [False, True]


def test_progress_has_the_accuracy_of_the_default_judge_alone(home):
    store = Store(home)
    others = [{"agent": GreedyAgent()}, {"agent": AgentSpec.parse("expert")}, {"goal": 16}]

    def accuracies():
        [group] = progress(store, store.entries())
        return group.judge, group.accuracies

    for options in others:
        keep(store, finished(1), mine=True, **options)
    assert accuracies() == (None, [None])
    usual = keep(store, finished(1), agent=AgentSpec.parse("exact")).accuracy
    for options in others:
        assert keep(store, finished(1), **options).accuracy != usual
    assert accuracies() == ("exact", [usual])


def test_progress_never_pools_two_default_judges(home, tmp_path, monkeypatch):
    store = Store(home)
    exact = [keep(store, finished(seed), mine=True).accuracy for seed in (1, 2)]
    monkeypatch.setenv("BITBOARD2048_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr("bitboard2048.review.solutions._MAX_UNASKED_BYTES", 0)
    assert keep(store, finished(3), mine=True).judge == "expert"
    [group] = progress(store, store.entries())
    assert group.judge == "exact" and group.accuracies.count(None) == 1
    assert set(group.accuracies) == {*exact, None}


def test_progress_keeps_games_with_other_odds_apart(home):
    store = Store(home)
    for seed, odds in enumerate((0.1, 0.1, 0.125)):
        keep(store, finished(seed, Rules(2, 3, big_spawn=odds)), mine=True)
    groups = progress(store, store.entries())
    assert [(group.grid, len(group.games)) for group in groups] == [
        ("2x3", 2),
        ("2x3, big tiles 12.5%", 1),
    ]
    assert [group.to_dict()["big_spawn"] for group in groups] == [0.1, 0.125]


def test_the_commands_claim_list_and_delete(home, tmp_path):
    for seed in (1, 2, 3):
        finished(seed).save(tmp_path / f"{seed}.txt")
    run("review", "1.txt", "2.txt", cwd=tmp_path)
    assert run("practice", "--mistakes", "3.txt", "--mine", cwd=tmp_path).returncode == 0
    listing = json.loads(run("history", "--json").stdout)
    assert [game["score"] for game in listing["games"] if game["mine"]] == [finished(3).score]
    assert [figures["games"] for figures in listing["statistics"]] == [1]
    first, *others = (game["id"] for game in listing["games"])
    assert run("history", "--delete", first, "mistyped").returncode == 2
    assert run("history", "--delete", *others).returncode == 0
    assert [entry.id for entry in Store(home).entries()] == [first]
