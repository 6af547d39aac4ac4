"""Logs of boards, in the shapes that people's own 2048 programs write."""

import csv
import io
import json
import pprint

import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048.errors import FormatError
from bitboard2048.formats.games import game_format, load_game, parse_game
from bitboard2048.formats.positions import parse_positions
from tests.support import DATA, played, run


def boards_of(game):
    again = Game(game.rules, game.seed, game.start)
    return [game.start] + [again.play(game.turn(n).move) and again.board for n in range(game.moves)]


GAME = played(seed=5, moves=45)
BOARDS = boards_of(GAME)
NAMES = [GAME.turn(n).move.name.lower() for n in range(GAME.moves)]


def flat(board):
    return [tile for row in board.to_rows() for tile in row]


def printed(board, cell="{:5}", empty=0, start="", between="", end=""):
    rows = (between.join(cell.format(tile or empty) for tile in row) for row in board.to_rows())
    return "\n".join(start + row + end for row in rows)


def framed(board, filler=""):
    rule = "+" + "------+" * board.cols
    rows = printed(board, "{:^6}", "", "|", "|", "|").split("\n")
    return rule + "".join(f"\n{filler}{row}\n{filler}{rule}" for row in rows)


def with_panel(board):
    first, second, *rest = printed(board, "{:>5}", ".").split("\n")
    return "\n".join([f"{first}     Score  Best", f"{second}      1024  2048", *rest])


def as_csv(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def web_state(board):
    columns = zip(*board.to_rows(), strict=True)
    cells = [[{"value": tile} if tile else None for tile in column] for column in columns]
    return json.dumps({"grid": {"size": 4, "cells": cells}, "score": 0})


BOARD_FORMS = {
    "own": str,
    "padded": printed,
    "tabs": lambda board: printed(board, "{}", end="\t", between="\t"),
    "commas": lambda board: printed(board, "{}", between=","),
    "blank cells": lambda board: printed(board, "{}", "", between=","),
    "dots": lambda board: printed(board, "{:>5}", "."),
    "runs": lambda board: printed(board, "{:>5}", "----"),
    "spaced rows": lambda board: printed(board, "{:>5}", "·", end="\n"),
    "underscores": lambda board: printed(board, "{:_>4}", "", "|", "|", "|"),
    "colours": lambda board: printed(board, "\x1b[1;33m{:5}\x1b[0m"),
    "framed": framed,
    "box drawing": lambda board: framed(board).translate(str.maketrans("|-+", "│─┼")),
    "tall cells": lambda board: framed(board, "|      " * 4 + "|\n"),
    "panel": with_panel,
    "row lists": lambda board: "\n".join(map(str, board.to_rows())),
    "numpy": lambda board: str(np.array(board)),
    "numpy floats": lambda board: repr(np.array(board, np.float32)),
    "pprint": lambda board: pprint.pformat(board.to_rows(), width=30),
    "nested": lambda board: str(board.to_rows()),
    "tuples": lambda board: str({"grid": tuple(map(tuple, board.to_rows())), "legal": [0, 1]}),
    "braces": lambda board: str(board.to_rows()).replace("[", "{").replace("]", "}"),
    "flat list": lambda board: str(flat(board)),
    "flat": lambda board: " ".join(map(str, flat(board))),
    "slashes": lambda board: str(board).replace("\n", " / "),
    "hex": lambda board: hex(board.bits),
    "code": lambda board: "".join(f"{exponent:x}" for exponent in board.exponents),
    "web game": web_state,
}
TRANSCRIPTS = {
    "bare": "{board}\n",
    "blank lines": "{board}\n\n",
    "statistics": "Move {number}  Score: 128\n{board}\nYou chose {name}\n\n",
    "prompt": "{board}\nScore: 4\nMove (left/right/up/down): {name}\n",
    "mask": "step {number}\n{board}\nlegal: [1, 0, 1, 1]\naction = Move.{name}\n",
}


def transcript(template, show, boards=BOARDS):
    names = [*NAMES, "quit"]
    return "".join(
        template.format(board=show(board), number=number, name=names[number])
        for number, board in enumerate(boards)
    )


def assert_is_the_game(text, game=GAME):
    record, _, note = parse_game(text)
    assert boards_of_record(record) == boards_of(game) and record.score == game.score
    assert not record.assisted and "starts late" not in note


def boards_of_record(record):
    game = Game(record.rules, 0, record.start)
    return [game.board] + [game.play(*step[:2]) and game.board for step in record.steps]


@pytest.mark.parametrize("name", ["transitions.csv", "history.json", "transcript.txt"])
def test_the_samples(name):
    record = load_game(DATA / "logs" / name)
    assert [step.move for step in record.steps] == [Move.UP, Move.LEFT, Move.DOWN]
    assert record.score == 12 and game_format((DATA / "logs" / name).read_text()) == "log"


@pytest.mark.parametrize("template", TRANSCRIPTS)
@pytest.mark.parametrize("form", BOARD_FORMS)
def test_printed_transcripts(form, template):
    text = transcript(TRANSCRIPTS[template], BOARD_FORMS[form], BOARDS[:13])
    assert boards_of_record(parse_game(f"Welcome to 2048!\n{text}").record) == BOARDS[:13]


@pytest.mark.parametrize("form", BOARD_FORMS)
def test_the_same_boards_are_a_file_of_positions(form):
    assert list(parse_positions(transcript("{board}\n\n", BOARD_FORMS[form]))) == BOARDS


@pytest.mark.parametrize("form", ["padded", "row lists", "numpy", "nested", "flat list"])
@pytest.mark.parametrize("label", ["Your move (w/a/s/d): ", "> ", "INFO:game:step {number}: "])
def test_a_board_that_starts_on_the_line_of_a_prompt(form, label):
    assert_is_the_game(transcript(label + "{board}\n", BOARD_FORMS[form]))


TURNS = list(zip(range(GAME.moves), BOARDS, NAMES, BOARDS[1:], strict=False))
CELLS = [f"c{cell}" for cell in range(16)]
OBJECTS = [
    {"t": n, "state": a.to_rows(), "action": name, "next_state": b.to_rows(), "legal": [0, 1, 2, 3]}
    for n, a, name, b in TURNS
]
FILES = {
    "boards": json.dumps([board.to_rows() for board in BOARDS]),
    "flat boards": json.dumps([flat(board) for board in BOARDS], indent=1),
    "exponents": json.dumps([board.exponents for board in BOARDS]),
    "nulls": json.dumps([[[tile or None for tile in row] for row in b.to_rows()] for b in BOARDS]),
    "other lists of numbers": json.dumps(
        {"scores": list(range(46)), "boards": [flat(board) for board in BOARDS]}
    ),
    "a list beside each board": json.dumps(
        [{"tiles": flat(board), "free": [1, 2, 3, 5, 7, 9]} for board in BOARDS]
    ),
    "a position that is no board": json.dumps(
        [{"b": board.to_rows(), "position": [1, 2]} for board in BOARDS]
    ),
    "the previous board last": json.dumps(
        [{"board": b.to_rows(), "prev_board": a.to_rows()} for _, a, _, b in TURNS]
    ),
    "the previous column last": as_csv(
        [["board", "board_before"], *([b.to_rows(), a.to_rows()] for _, a, _, b in TURNS)]
    ),
    "cells as text": json.dumps([[list(map(str, row)) for row in b.to_rows()] for b in BOARDS]),
    "the later board first": as_csv(
        [["next_board", "board"], *([b.to_rows(), a.to_rows()] for _, a, _, b in TURNS)]
    ),
    "the later cells first": as_csv(
        [[*(f"after_{name}" for name in CELLS), *CELLS]]
        + [flat(b) + flat(a) for _, a, _, b in TURNS]
    ),
    "strings": json.dumps(list(map(str, BOARDS))),
    "objects": json.dumps({"seed": 5, "steps": OBJECTS}, indent=2),
    "sorted keys": json.dumps({"steps": OBJECTS, "final": BOARDS[-1].to_rows()}, sort_keys=True),
    "json lines": "\n".join(map(json.dumps, OBJECTS)),
    "json lines cut short": "\n".join(map(json.dumps, OBJECTS)) + '\n{"t": 45, "sta',
    "python": str(OBJECTS),
    "python tuples": str([board.exponents for board in BOARDS]),
    "python arrays": str([np.array(board) for board in BOARDS]),
    "lists side by side": json.dumps({"boards": [flat(b) for b in BOARDS], "moves": NAMES}),
    "transitions": as_csv(
        [["step", *CELLS, "action", *(f"next_{name}" for name in CELLS)]]
        + [[n, *flat(a), n % 4, *flat(b)] for n, a, _, b in TURNS],
        ";",
    ),
    "no header": as_csv([n, *flat(a), name, 4, *flat(b), 0, ""] for n, a, name, b in TURNS),
    "a step first": as_csv([n, *flat(board), 12 * n] for n, board in enumerate(BOARDS)),
    "lists in cells": as_csv(
        [["state", "action", "next_state"]]
        + [[a.to_rows(), name, b.to_rows()] for _, a, name, b in TURNS]
    ),
    "arrays in cells": as_csv([["n", "obs"], *([n, np.array(b)] for n, b in enumerate(BOARDS))]),
    "grids in cells": as_csv([["n", "board"], *([n, b] for n, b in enumerate(BOARDS))]),
    "blocked moves": "\n\n".join(str(board) for board in BOARDS for _ in range(2)),
    "before each new tile": "\n\n".join(
        [str(BOARDS[0])] + [f"{a.slide(Move[name.upper()])[0]}\n\n{b}" for _, a, name, b in TURNS]
    ),
    "an empty board first": "\n\n".join(map(str, [Board.from_bits(0), *BOARDS])),
}


@pytest.mark.parametrize("name", ["python", "objects", "json lines", "transitions"])
def test_transitions_as_a_file_of_positions_give_the_board_before_each_move(name):
    assert list(parse_positions(FILES[name])) == BOARDS[:-1]


@pytest.mark.parametrize("name", ["nulls", "other lists of numbers", "a list beside each board"])
def test_only_the_boards_in_json_are_positions(name):
    assert list(parse_positions(FILES[name])) == BOARDS


@pytest.mark.parametrize("name", FILES)
def test_files_of_other_programs(name):
    assert_is_the_game(FILES[name])


@pytest.mark.parametrize("form", ["own", "flat", "nested", "framed"])
@pytest.mark.parametrize(
    "rules", [Rules(3, 3), Rules(2, 4), Rules(5, 3), Rules(6, 6), Rules(10, 10), Rules(4, 4, 3)]
)
def test_any_grid(rules, form):
    game = played(rules, moves=40)
    assert_is_the_game(transcript("{board}\n", BOARD_FORMS[form], boards_of(game)), game)


def test_the_plain_game_s_own_output_is_a_log_and_an_undo_makes_it_assisted():
    game = Game(Rules(3, 4), 1)
    assert all(map(game.play, (Move.UP, Move.RIGHT, Move.DOWN)))
    output = run("--seed", 1, "--size", "3x4", stdin="up\nleft\nundo\nright\ndown\n").stdout
    record = parse_game(output).record
    assert record.assisted and boards_of_record(record) == boards_of(game)
    assert run("replay", "-", "--verify", stdin=output).stdout.startswith("Verified: 3 moves")


# Right or left: the new 2 is in the other corner.
TWO_WAYS = ["- 2 - - / 4 8 16 32 / 8 16 32 64", "2 - - 2 / 4 8 16 32 / 8 16 32 64"]
THEN = "4 - 2 - / 4 8 16 32 / 8 16 32 64"


@pytest.mark.parametrize("name", ["left", "right"])
@pytest.mark.parametrize(
    "template",
    [
        "{0}\n{name}\n{1}\nleft\n{2}",
        "{name} {0}\nleft {1}\n{2}",
        "{0}\n{1} after {name}\n{2} after left",
        '{{"boards": ["{0}", "{1}", "{2}"], "moves": ["{name}", "left"]}}',
    ],
)
def test_where_two_moves_fit_the_log_s_word_decides(template, name):
    text = template.format(*TWO_WAYS, THEN, name=name)
    record = parse_game(text, lambda *_: pytest.fail("the log names it")).record
    assert [step.move.name.lower() for step in record.steps] == [name, "left"]


def test_where_two_moves_fit_and_the_log_has_only_numbers_the_caller_decides():
    asked = []

    def choose(rules, board, moves):
        asked.append((rules.rows, board, moves))
        return Move.RIGHT

    record = parse_game(
        f"action=0 board={TWO_WAYS[0]}\naction=0 board={TWO_WAYS[1]}", choose
    ).record
    assert asked == [(3, Board.parse(TWO_WAYS[0]), [Move.LEFT, Move.RIGHT])]
    assert record.steps[0][:2] == (Move.RIGHT, (0, 0, 2))


@pytest.mark.parametrize(("big_spawn", "read_as"), [(0, 0), (0.1, 0.1), (0.5, 0.5)])
def test_the_odds_are_the_usual_ones_unless_the_tiles_rule_them_out(big_spawn, read_as):
    boards = boards_of(played(Rules(6, 6, big_spawn=big_spawn), moves=1000))
    record, _, note = parse_game("\n".join(map(str, boards)))
    assert record.rules.big_spawn == read_as and bool(note) == (read_as != 0.1)


@pytest.mark.parametrize(
    ("boards", "words"),
    [
        (BOARDS[:40] + BOARDS[41:], r"board 41 \(line 201\) does not follow.*may be missing"),
        (BOARDS[:1] + BOARDS[2:], r"board 2 \(line 6\) does not follow"),
        (BOARDS + BOARDS, "board 47 .*another game"),
        ([*BOARDS[:9], "2 4 8 7\n" * 3 + "2 4 8 7", *BOARDS[10:]], "board 10 .*7 is no tile"),
        (BOARDS[:1], "one position"),
    ],
)
def test_a_gap_is_named(boards, words):
    with pytest.raises(FormatError, match=words):
        parse_game("\n\n".join(map(str, boards)))


def test_a_last_board_that_was_cut_short_is_told_of():
    record, _, note = parse_game("\n\n".join(map(str, BOARDS)).rpartition("\n")[0])
    assert len(record.steps) == GAME.moves - 1 and "ends early, because board 46" in note


def test_a_first_board_that_cannot_be_read_is_told_of():
    record, _, note = parse_game(FILES["boards"].replace("0", "NaN", 1))
    assert record.start == BOARDS[1] and "starts late, because board 1" in note


def test_a_result_with_starting_boards_is_no_log():
    result = {"format_version": 1, "boards": [b.to_rows() for b in BOARDS], "max_tiles": [64]}
    assert game_format(json.dumps(result)) is None
    with pytest.raises(FormatError, match="a result of `evaluate`"):
        parse_game(json.dumps(result))


def test_a_log_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "log").open("wb") as file:
        file.truncate(64_000_001)
    with pytest.raises(FormatError, match="limit of 64 MB"):
        load_game(tmp_path / "log")


@pytest.mark.parametrize("whole_boards", [1, 2, 5])
def test_json_that_is_cut_short_loses_no_position_in_silence(whole_boards):
    board = "[[2, 0, 0, 0], [0, 4, 0, 0], [0, 0, 0, 0], [0, 0, 0, 2]], "
    with pytest.raises(FormatError, match="cut short"):
        list(parse_positions("[" + board * whole_boards + board[:20]))
