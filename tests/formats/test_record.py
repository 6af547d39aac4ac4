import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048._util.files import replacing, write_atomically
from bitboard2048.errors import FormatError, NewerVersionError
from bitboard2048.formats import Record
from bitboard2048.formats.games import load_game
from bitboard2048.formats.save import SavedGame
from tests.support import DATA, played

SAMPLE = (DATA / "v1.record").read_text()


def test_the_frozen_sample_reads_and_is_written_as_it_always_was():
    record = Record.load(DATA / "v1.record")
    assert (record.rules, record.seed, len(record.steps)) == (Rules(), 1, 50)
    assert record.replay().board == played().board
    assert str(Record.from_game(played())) == SAMPLE


@pytest.mark.filterwarnings("ignore:target")
@pytest.mark.parametrize(
    "rules", [Rules(1, 16), Rules(2, 8), Rules(5, 1, 10, None, 1e-5, "random"), Rules(3, 3, 10**9)]
)
def test_any_rules_round_trip(rules, tmp_path):
    game = played(rules, 2**64 - 1)
    Record.from_game(game).save(tmp_path / "game.txt")
    again = Record.load(tmp_path / "game.txt").replay()
    assert (again.rules, again.board, again.score) == (rules, game.board, game.score)


def test_given_tiles_and_a_start_position_are_kept():
    game = Game(seed=1, board=Board.parse("2 2 - / - - -"))
    game.play(Move.LEFT, (1, 2, 4))
    game.play(Move.DOWN)
    again = Record.parse(str(Record.from_game(game))).replay()
    assert [again.turn(0), again.turn(1)] == [game.turn(0), game.turn(1)] and again.turn(0).given


def test_an_editor_s_changes_do_no_harm(tmp_path):
    text = "# my game\n\n" + SAMPLE.upper().replace(" ", "\t ").replace("\n", "  # note\r\n")
    (tmp_path / "game.txt").write_text(text, "utf-16")
    assert Record.load(tmp_path / "game.txt") == Record.parse(SAMPLE)


def changed(number, text):
    lines = SAMPLE.splitlines()
    lines[number : number + 1 or None] = [text]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (changed(10, "left 0 0 8"), r"move 3 \(left\) is wrong: the seed gives"),
        (changed(8, "left 2 0 2 given"), "move 1 .*not empty"),
        (
            changed(7, "board 2 - - - / - - - - / - - - - / - - - -")
            .replace("\nup", "\nleft", 1)
            .replace("\nright", "\nleft", 1),
            "move 1 .*blocked",
        ),
        (changed(-1, "end 50 4"), "record says 4"),
        (changed(-1, "end 49 4"), "counts 49 moves"),
        (changed(12, ""), "move 5 .*wrong"),
        (changed(-1, ""), "cut short after move 50"),
        (SAMPLE + "left 0 0 2", "after the end"),
        (changed(9, "sideways"), "line 10: 'sideways'"),
        (changed(2, "base two"), "base must be"),
        (changed(6, ""), "seed line is missing"),
        ("2 4 / 8 16", "not a record"),
    ],
    ids=lambda value: value[-20:],
)
def test_the_first_fault_is_named(text, words):
    with pytest.raises(FormatError, match=words):
        Record.parse(text).replay()


def test_a_newer_record_is_told_from_a_damaged_one():
    with pytest.raises(NewerVersionError):
        Record.parse(SAMPLE.replace("record 1", "record 3"))


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    write_atomically(tmp_path / "file", b"old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as scratch:
        scratch.write_bytes(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_an_assisted_record_reads_and_is_written_as_its_frozen_sample():
    record = Record.from_game(played(), assisted=True)
    assert Record.load(DATA / "v2.record") == record != Record.parse(SAMPLE)
    assert str(record) == (DATA / "v2.record").read_text()


@pytest.mark.parametrize("assisted", [False, True])
def test_a_game_stays_assisted_from_record_to_save_and_back(assisted, tmp_path):
    record = Record.from_game(played(), assisted)
    (tmp_path / "save").write_text(SavedGame.of(record).unwritten)
    assert load_game(tmp_path / "save") == record
