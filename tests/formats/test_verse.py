import csv
import io
import itertools
import json
import string
import unicodedata
from urllib.parse import quote

import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048._util.files import decode
from bitboard2048.errors import FormatError
from bitboard2048.formats import Record
from bitboard2048.formats.games import parse_game as parse_text
from tests.support import DATA, played, run

SAMPLE = (DATA / "made-up-3x3.vrs").read_bytes().decode("latin-1")
DIGITS = string.digits + string.ascii_letters + "".join(map(chr, range(0xC0, 0x100))) + "¤¾"


def parse_game(content):
    return parse_text(decode(content)).record


def steps_of(game):
    rows = enumerate(game.start.to_rows())
    starts = [(Move.UP, (r, c, tile)) for r, row in rows for c, tile in enumerate(row) if tile]
    return starts + [game.turn(index)[:2] for index in range(game.moves)]


def new_form(steps, size="4x4"):
    text = f"{size}-1_"
    for move, (row, col, tile) in steps:
        bits = "UDLR".index(move.name[0]) | (tile == 4) << 2 | col << 4 | row << 7 | 1234 << 10
        text += "".join(DIGITS[bits >> shift & 127] for shift in (14, 7, 0))
    return text


def old_form(steps, head):
    codes = [
        32 * ("URDL".index(m.name[0]) + 1) + 16 * (t == 4) + 4 * c + r for m, (r, c, t) in steps
    ]
    return head + bytes(code + (code > 126) for code in codes).decode("cp850")


@pytest.mark.parametrize(
    "content",
    [
        *(SAMPLE.encode(encoding) for encoding in ("latin-1", "utf-8", "utf-8-sig", "utf-16")),
        f"\r\n  {SAMPLE[:50]}\r\n{SAMPLE[50:]} \r\n".encode(),
        f"```\n{SAMPLE}\n```\n".encode(),
        f'"{SAMPLE}"\n'.encode(),
        unicodedata.normalize("NFD", SAMPLE).encode(),
    ],
)
def test_the_sample_as_it_is_saved_or_pasted(content):
    game = parse_game(content).replay()
    assert (game.moves, game.score, game.board) == (40, 280, Board.parse("2 - 2/32 32 4/4 8 8"))


@pytest.mark.parametrize(("rows", "cols"), [(4, 4), (2, 4), (3, 4), (3, 3), (8, 8)])
def test_both_forms_at_every_size(rows, cols):
    game, size = played(Rules(rows, cols, start="random"), moves=400), f"{rows}x{cols}"
    texts = [new_form(steps_of(game), size)]
    heads = {4: ["replay", "replay_", "replay:"]}.get(rows, []) + [f"replay_{size}"] * (rows < 5)
    texts += [old_form(steps_of(game), head) + "\n" for head in heads]
    for text in texts:
        record = parse_game(text.encode())
        assert (record.replay().board, record.score) == (game.board, game.score)
        assert Record.parse(str(record)) == record


def test_a_game_past_65536():
    game, turns = Game(Rules(8, 8, big_spawn=1), 1), itertools.cycle([0, 3, 1, 2])
    while game.board.max_tile < 131072:
        game.play(next(turns))
    record = parse_game(new_form(steps_of(game), "8x8").encode("latin-1"))
    assert (record.score, len(record.steps)) == (game.score, game.moves)


START = [(Move.UP, (0, 0, 2)), (Move.UP, (0, 1, 4))]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SAMPLE[:-1], "cut short in step 42"),
        (SAMPLE[:9], "cut short at step 2"),
        (SAMPLE[:20] + "!" + SAMPLE[21:], "step 5 has '!'"),
        (new_form([*START, (Move.LEFT, (3, 3, 2))]), r"step 3 \(move 1, left\).*nothing moves"),
        (new_form([*START, (Move.DOWN, (3, 0, 2))]), "step 3 .* not empty"),
        (new_form([*START, (Move.DOWN, (0, 5, 2))]), "step 3 .* column must be"),
        (new_form(START[:1] * 2), "step 2 is impossible"),
        ("0x4-1_", "size is wrong"),
        ("4x4-1_" + "0" * 2_000_000, "over the limit"),
        ("https://2048verse.com/replay/abc123", "does not hold the game's moves.*export"),
        ("https://2048verse.com/p/12a246033", "one position"),
        ("replay_fib_abc", "Fibonacci"),
        ("REPLAY_v1RPL_B64_AQID", "2048next"),
        (f"id,game\n1,{SAMPLE}\n2,{SAMPLE}\n", "holds 2 replays"),
        ("some words", "not a record, a save, a replay or a log"),
        ("2 4 / 8 -", "one position"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_replay_is_refused_with_its_step(text, words):
    with pytest.raises(FormatError, match=words):
        parse_game(text.encode())


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


WHOLE = played(Rules(start="random"), seed=3, moves=1000)
FORMS = old_form(steps_of(WHOLE), "replay_"), new_form(steps_of(WHOLE))


@pytest.mark.parametrize("replay", FORMS, ids=["older", "current"])
@pytest.mark.parametrize(
    "wrapped",
    [
        *(form.format for form in ("{}  \n", '"{}"', "'{}'", "`{}`", "`` {} ``", "“{}”")),
        lambda replay: as_csv([replay]),
        lambda replay: as_csv(["replay", "score"], [replay, 4]),
        lambda replay: as_csv(["id", "replay"], [1, replay]),
        json.dumps,
        lambda replay: json.dumps({"score": 4, "replay": replay}),
        lambda replay: f"https://2048verse.com/replay?code={quote(replay, safe='')}",
    ],
)
def test_a_replay_is_found_in_its_wrapping(replay, wrapped):
    assert '"' in FORMS[0] and WHOLE.over
    assert parse_game(wrapped(replay).encode()).replay().board == WHOLE.board


def test_a_replay_as_an_argument_is_verified_only_if_it_is_known_to_be_whole():
    assert run("replay", FORMS[0], "--verify").stdout.startswith(f"Verified: {WHOLE.moves} moves")
    cut = run("replay", FORMS[1][:-3], "--verify").stdout
    assert "Verified" not in cut and "cut short" in cut
    assert "no such file" in run("replay", "replay.txt").stderr
