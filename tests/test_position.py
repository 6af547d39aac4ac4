"""Reading one position."""

import json

import numpy as np
import pytest

from bitboard2048 import Board
from bitboard2048._util.files import decode
from bitboard2048.cli.inputs import parse_position, read_positions
from bitboard2048.cli.options import Notation, RuleOptions
from bitboard2048.core.board import read_board
from bitboard2048.core.position import read_position
from tests.support import DATA

ROWS = [[2, 0, 0, 0], [4, 8, 0, 0], [16, 32, 2, 0], [512, 128, 64, 4]]
PLAIN = "2 - - -\n4 8 - -\n16 32 2 -\n512 128 64 4"
CSV = "2,,,\n4,8,,\n16,32,2,\n512,128,64,4\n"
TUPLES = tuple(map(tuple, ROWS))
FLAT = " ".join(map(str, sum(TUPLES, ())))
FORMS = [
    PLAIN,
    *(PLAIN.replace("\n", end) for end in (" / ", "/", "; ", "\r\n", "\r", "\n\n")),
    *(PLAIN.replace(" ", gap) for gap in ("\t", ",", ", ", "|", " | ", "   ", ";", "\xa0")),
    *(PLAIN.replace("-", empty) for empty in "0._"),
    *(CSV.replace(",", gap) for gap in ",;\t"),
    *(PLAIN.replace("\n", " ").replace(" ", gap) for gap in " ,;"),
    *(title + CSV for title in ("My board\n", "Game 3,,,\n,,,\n", "2026-12-01\n", "\ufeff")),
    *(padding.format(CSV) for padding in (",,,\n{}", "{},,,\n,,,\n", ",,,\n{},,,\n")),
    "".join(f",{row},\n" for row in (",,,", *PLAIN.replace(" ", ",").split("\n"))),
    "".join(f"{row},\n" for row in CSV.split()),
    '"2","","",""\n"4","8","",""\n"16","32","2",""\n"512","128","64","4"',
    "+--+--+\n" + "".join(f"|{row.replace(',', ' | ')}|\n+--+--+\n" for row in CSV.split()),
    "┌───┐\n" + "".join(f"│ {row} │\n" for row in PLAIN.split("\n")) + "└───┘",
    PLAIN.replace("\n", " | "),
    f"---  ---  -  -\n{PLAIN}\n---  ---  -  -",
    f"a b c d\n-- -- -- --\n{PLAIN}",
    *(
        f"|A|B|C|D|\n{rule}\n" + "".join(f"|{row.replace(',', '|')}|\n" for row in CSV.split())
        for rule in ("|-|-|-|-|", "| --- | :-: | --- | --- |")
    ),
    json.dumps(ROWS),
    f"```json\n{ROWS}\n```",
    json.dumps(ROWS, indent=2).replace(" 0", " null"),
    json.dumps({"board": ROWS}),
    str(tuple(map(tuple, ROWS))),
    *(show(np.array(ROWS, kind)) for show in (str, repr) for kind in (int, np.uint16, float)),
    (DATA / "web-game-state.json").read_text(),
    "0x2679015400320001",
    "1000230045109762",
    "[2679015400320001]",
    *(f"{name} = {ROWS}" for name in ("board", "self.grid: list[list[int]]")),
    "int board[4][4] = " + str(ROWS).replace("[", "{").replace("]", "}") + ";",
    "{" + ", ".join(str(tile) for row in ROWS for tile in row) + "}",
    *(PLAIN.replace(" 8 ", f" {mark} ") for mark in (">8<", "*8*", "**8**", "[8]", "(8)", "8*")),
    PLAIN.replace("512", "\x1b[1;33m512\x1b[0m"),
    *(f"{PLAIN}\n{line}\n" for line in ("Score: 4096", "moves 312 max 512", "\nRunde: 4\nBest 8")),
    f"Score: 4096\n{PLAIN}",
    *(f"\ngame.c  {points} pts\n\n{PLAIN}\n\n←,↑,→,↓ or q\n" for points in (0, 64, 1156)),
    *(f"4 4\n{PLAIN}{score}".replace("-", "0") for score in ("", "\n64\n")),
    *(PLAIN.replace("-", mark * count) for mark in "-._" for count in (2, 4)),
    *(str([list(row) for row in np.array(ROWS, kind)]) for kind in (int, np.uint16, np.float32)),
    *(str({"turn": 3, "cells": rows, "legal": [1, 2]}) for rows in (ROWS, np.array(ROWS))),
    json.dumps({"cells": ROWS, "legal": [1, 2]}),
    *(str({"cells": rows, "last": (1, 2)}) for rows in (TUPLES, list(TUPLES), sum(TUPLES, ()))),
    f"tensor({np.array(ROWS)}, device='cuda:0', dtype=torch.int32)",
    f"State(board={TUPLES}, score=4)",
    *(f"{FLAT}{gap}{score}" for gap in (" ", "\n") for score in (412, 64, 0)),
    *(FLAT.replace(" ", gap) + f"{gap}412" for gap in ",;\n"),
    f"{PLAIN}\n412",
    *(PLAIN.replace("\n", f"{side}\n", 1) for side in ("   Score 8", "\tBest: 64", " score=4")),
    PLAIN.replace("\n", "    Use the arrow keys\n") + "  q: quit",
    CSV.replace("\n", ",Score,412\n", 1),
    "".join(f"Row {number}: {row}\n" for number, row in enumerate(ROWS)),
    "".join(f"|{row.replace(',', ' | ')}|  Moves 12\n" for row in CSV.split()),
    "  2   .   .   .   SCORE\n  4   8   .   .    2048\n 16  32   2   .\n512 128  64   4",
    *(
        f"{grid}\n{after}"
        for grid in (PLAIN, ROWS)
        for after in ("You win!", "Press q to quit", "\nWhat should I do with the 64?", "> ")
    ),
    f"{PLAIN}\n----------\nw/a/s/d to move\n----------",
    "https://2048verse.com/p/1000230045109762",
    *(
        " ___ ___\n"
        + "".join(f"{pad}|{row.replace(',', ' | ')} |\n|___|___|\n" for row in CSV.split())
        for pad in ("", "|   |   |   |   |\n")
    ),
    "┌───┐\n" + "".join(f"│ {row} │\n" for row in PLAIN.split("\n")) + "└───┘\nYour turn, 2",
]


@pytest.mark.parametrize("text", FORMS)
def test_every_form_gives_the_same_board(text):
    assert Board.parse(text).to_rows() == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_files_in_any_usual_encoding(encoding):
    assert Board.parse(decode(f"Café\n{CSV}".encode(encoding))).to_rows() == ROWS


@pytest.mark.parametrize(
    ("text", "size", "rows"),
    [
        ('"2,048",2\n4,"16,384"', None, [[2048, 2], [4, 16384]]),
        ("1.024;2\n4;8", None, [[1024, 2], [4, 8]]),
        ("[[2.048e+03 0.000e+00 2E+00]]", None, [[2048, 0, 2]]),
        ("- - - -\n2 4 8 -", None, [[0] * 4, [2, 4, 8, 0]]),
        ("2;4;8", None, [[2], [4], [8]]),
        ("2;4;8", (1, 3), [[2, 4, 8]]),
        ("2 " * 16, (1, 16), [[2] * 16]),
        ("2 4 8 2 4 8", (2, 3), [[2, 4, 8]] * 2),
        ("2,,\n,2,\n,,", None, [[2, 0, 0], [0, 2, 0], [0, 0, 0]]),
        (",,,\n2,4,8,2\n", (1, 4), [[2, 4, 8, 2]]),
        (",,,\n2,4,8,2\n", (2, 4), [[0] * 4, [2, 4, 8, 2]]),
        (str(2**50), None, [[2**50]]),
    ],
)
def test_doubtful_text(text, size, rows):
    assert Board.parse(text, size=size).to_rows() == rows


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("2 4\n8", "row 2 has 1 cells"),
        ("2 4\n8 7", "row 2, cell 2: 7"),
        ("3 9\n- 27", "base=3"),
        ("2o48 - -\n2 4 8\n2 4 8", "row 1, cell 1: '2o48'"),
        ("x - -\n2 4 8", "row 1, cell 1: 'x'"),
        ("o o o\n2 4 8\n2 4 8", "row 1, cell 1: 'o'"),
        ("NA,NA,NA\n2,4,8\n2,4,8", "row 1, cell 1: 'NA'"),
        (",,\nl6,,\n2,4,8", "row 2, cell 1: 'l6'"),
        ("x x x\nx x x\n2 4 8", "row 1, cell 1: 'x'"),
        ("2 4 8\n- -- -\n2 4 8", "row 2, cell 2"),
        ("2 4 8\n- = -\n2 4 8", "row 2, cell 2"),
        ("-- -- --\n2 4 8\n2 4 8", "row 1, cell 1"),
        ("0000\n0002", "row 1, cell 1"),
        ("[2][4]\n[8][2]", "brackets"),
        ("3 5\n2 4", "row 1, cell 1: 3"),
        ("2 4\nfour eight\n2 4", "row 2, cell 1"),
        ("2 4\n2 4\nfour 8", "row 3, cell 1"),
        ("2 4 8\n2 4 8\nNA NA NA", "row 3, cell 1"),
        ("2,4,nan\n2,4,nan", "row 1, cell 3"),
        ("2 4\n4 2\nYou moved\n2 8\n4 2", "row 3, cell 1"),
        ("2 -4", "cell 2"),
        ("2.5 4", "cell 1"),
        (",,,\n2,4,8,2\n", "2x4 or 1x4"),
        (",,\n2,,2\n,4,\n,,", "could be"),
        ("0x12345678901234567", "16 hex digits"),
        ("[[2, 4], [2, 4]", "brackets"),
        ("[[2, 4], 8]", "brackets"),
        ('{"grid": 1}', "gameState"),
        ("{" + '"a":{' * 50_000, "JSON"),
        ("2 " * 65, "1 to 64"),
        ("2" * 1_000_001, "1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_name_the_cause(text, words):
    with pytest.raises(ValueError, match=words):
        Board.parse(text)


PASTED = Board.parse("- 2 - - / 4 - - 2 / 16 8 4 - / 256 64 32 8")


@pytest.mark.parametrize(
    "name", ["marked-table", "slanted-corners", "underscores", "braces", "bracketed-hex"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_boards_as_other_programs_print_them(name, line_end):
    text = (DATA / "positions" / f"{name}.txt").read_text()
    assert Board.parse(text.replace("\n", line_end)) == PASTED


def test_an_empty_row_of_underscores_is_a_row():
    assert Board.parse("|____|____|\n|___2|____|").to_rows() == [[0, 0], [2, 0]]


def test_exponents_are_read_only_when_asked_for():
    text = (DATA / "positions" / "exponents.txt").read_text()
    assert Board.parse(text, exponents=True) == PASTED
    assert Board.parse("1 - / 2 3", 3, exponents=True).to_rows() == [[3, 0], [9, 27]]
    with pytest.raises(ValueError, match="say so with exponents"):
        Board.parse(text)
    with pytest.raises(ValueError, match="256 is too large for an exponent"):
        Board.parse(str(PASTED), exponents=True)


def test_letters_go_on_past_f_at_any_size():
    assert Board.parse("HGF1000000000000").to_rows()[0] == [131072, 65536, 32768, 2]
    assert Board.parse("a10200003", size=(3, 3)).to_rows() == [[1024, 2, 0], [4, 0, 0], [0, 0, 8]]
    with pytest.raises(ValueError, match="no 4x4 game reaches"):
        Board.parse("positionsaretext")


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize("copies", [1, 6, 400])
def test_a_board_a_line_is_never_taken_for_one_grid(separator, copies):
    text = (DATA / "positions" / "one-board-a-line.csv").read_text().replace(",", separator)
    with pytest.raises(ValueError, match=f"{3 * copies:,} boards of 4x4"):
        Board.parse(text * copies)
    wide = Board.parse(text, size=(3, 16))
    assert Board.parse(str(wide)) == wide


def test_the_hex_forms_say_which_was_read():
    packed, bare = read_position("0x1000230045109762"), read_position("1000230045109762")
    assert "last" in packed.note and "first" in bare.note
    assert packed.rows == [row[::-1] for row in bare.rows[::-1]]


@pytest.mark.parametrize("text", ["[]", "[[]]", "[[], []]"])
def test_rows_with_no_cells_are_refused(text):
    with pytest.raises(ValueError, match="empty"):
        Board.parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "x x x x\nX X X 8\n2 - - -\n- - - 1k",
        "My endgame\nx,x,x,x\nx,x,x,8\n2,,,\n,,,1024",
        '[["x", "x", "x", "x"], ["x", "x", "x", 8], [2, 0, 0, 0], [0, 0, 0, 1024]]',
        "xxxxxxx31000000a",
    ],
)
def test_locked_tiles_are_read_where_they_are_wanted(text):
    board, _ = read_board(text, locks=True)
    assert str(board) == "x x x x\nx x x 8\n2 - - -\n- - - 1024"
    with pytest.raises(ValueError, match=r"locked tile|as an exponent, x"):
        Board.parse(text)


def test_a_title_may_hold_an_x_or_a_short_tile():
    text = "Road to 32k\nside x side\n8k 16K\n65k 64k"
    assert read_board(text, locks=True)[0].to_rows() == [[8192, 16384], [65536, 65536]]
    with pytest.raises(ValueError, match="'3k' is neither"):
        Board.parse("3k 2")


@pytest.mark.parametrize("name", ["gnome-save", "python-dict", "arrow-footer", "tall-cells"])
def test_what_other_programs_save_and_print(name):
    board = Board.parse((DATA / "positions" / f"{name}.txt").read_text(encoding="utf-8"))
    assert board == Board.parse("128 64 8 2 / 4 16 - - / 2 - - - / - - 2 -")


@pytest.mark.parametrize(
    "text",
    [
        "Level one\n---- ----\n---- 2\n",
        "+----+----+\n|----|----|\n+----+----+\n|----|   2|\n+----+----+",
        "|----|----|\n|----|----|\n|----|----|\n|----|   2|\n|----|----|",
    ],
)
def test_a_row_of_runs_is_no_border(text):
    assert Board.parse(text).to_rows() == [[0, 0], [0, 2]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{'a': [[2, 0], [0, 2]], 'b': [[4, 0], [0, 4]]}", "one list of rows, and this has 2"),
        ("2 " + "4" * 1001, "over the limit of 1,000 digits"),
        ("2048verse.com/p/1234567", "7 cells"),
    ],
)
def test_the_cause_is_named(text, words):
    with pytest.raises(ValueError, match=words):
        Board.parse(text)


def test_codes_from_2048endgametablebase():
    for text in (
        "0x1000230045109762",
        "```\n0x1000_2300_4510_9762\n```",
        "1000230045109762",
        PLAIN,
    ):
        assert Board.parse(text, top_left_first=True).to_rows() == ROWS
    assert Board.parse("0x21", top_left_first=True).to_rows()[3] == [0, 0, 4, 2]
    for code, rows in (
        ("753f642f121fffff", "128 32 8 / 64 16 4 / 2 4 2"),
        ("ffff12344321ffff", "2 4 8 16 / 16 8 4 2"),
        ("000112344321ffff", "- - - 2 / 2 4 8 16 / 16 8 4 2"),
    ):
        board = Board.parse(rows)
        for text in (code, f"0x{code}"):
            assert Board.parse(text, size=(board.rows, board.cols)) == board
            assert f"give the size {board.rows}x{board.cols}" in read_position(text).note


@pytest.mark.parametrize("name", ["side-score", "cells-then-score"])
def test_a_score_is_no_part_of_a_board(name):
    board = Board.parse((DATA / "positions" / f"{name}.txt").read_text())
    assert board == Board.parse("64 16 4 2 / 8 4 - - / 2 - - - / - - - 2")


def test_a_gnome_save_has_only_twos_unless_the_odds_are_given():
    text = (DATA / "positions" / "gnome-save.txt").read_text()
    board, options, note = parse_position(text, RuleOptions(), Notation())
    assert options.rules(board).big_spawn == 0 and "GNOME" in note
    assert parse_position(text, RuleOptions(big_spawn=0.1), Notation())[1:] == (
        RuleOptions(big_spawn=0.1),
        "",
    )
    path = str(DATA / "positions" / "gnome-save.txt")
    assert read_positions(path, RuleOptions(), Notation()) == ([board], options)
    assert parse_position(PLAIN, RuleOptions(), Notation()).options.big_spawn is None


def test_an_observation_is_not_taken_for_face_values():
    with pytest.raises(TypeError, match="uint8 array holds exponents"):
        Board.from_rows(np.array([[2, 0], [4, 0]], np.uint8))


@pytest.mark.parametrize("empty", ["None", "null"])
def test_a_row_that_starts_with_none_is_no_text_beside_the_board(empty):
    assert Board.parse(f"[[2, 4], [{empty}, 2]]").to_rows() == [[2, 4], [0, 2]]
