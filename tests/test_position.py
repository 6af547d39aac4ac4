import itertools
import json

import numpy as np
import pytest

from bitboard2048 import Board
from bitboard2048._util.files import decode
from bitboard2048.cli.inputs import parse_position, read_positions
from bitboard2048.cli.options import Notation, RuleOptions
from bitboard2048.core.board import read_board
from bitboard2048.core.position import read_position
from bitboard2048.formats.positions import parse_positions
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


HEADERS = ["", ",".join(f"c{at}" for at in range(16)), ",".join(map(str, range(16))), "My boards\n"]


@pytest.mark.parametrize("header", HEADERS)
def test_each_line_of_a_file_is_read_with_or_without_a_header(header):
    lines = (DATA / "positions" / "one-board-a-line.csv").read_text().splitlines()
    boards = list(parse_positions("\r\n".join([header, *lines, ",,,"])))
    assert boards == list(map(Board.parse, lines)) and boards[0] == PASTED
    assert list(parse_positions("\n".join(["```csv", header, *lines, "```"]))) == boards
    if "," in header:  # as pandas writes it
        numbered = [f",{header}", *(f"{at},{line}" for at, line in enumerate(lines))]
        assert list(parse_positions("\n".join(numbered))) == boards


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("2,3" + ",0" * 14, "line 1: row 1, cell 2"),
        ("0x21\nscore" + ",2" * 15, "line 2"),
        ("y" + ",2" * 15, "line 1"),
        ("#DIV/0!" + ",2" * 15, "line 1"),
        ("0x21\n# a comment\n#N/A" + ",2" * 15, "line 3"),
        ("2," * 16 + "8", "17 values.*name them in a header"),
        ("2," * 15 + "NA", "line 1"),
        (json.dumps({"boards": [ROWS] * 4})[:-1], "cut short: a bracket is never closed"),
        (json.dumps({"boards": [ROWS] * 4})[:-1] + ",}", "line 1 holds 4 boards, and is not valid"),
        ("2 4 - - / - 8 - - / - - - - ? - - - 2", "line 1: row 3, cell 5"),
        ("0x21\n\n2,4,8,0,0,0,0,0,0", "line 3: it has 9 values"),
    ],
)
def test_a_bad_line_is_named_and_never_skipped(text, words):
    with pytest.raises(ValueError, match=words):
        list(parse_positions(text))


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


NAMES, CELLS = HEADERS[1], ",".join(CSV.split())


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("header", "line"),
    [
        (f"{NAMES}\n" + ",".join("-" * 16), CELLS),
        (f"{NAMES}\n" + ",".join(["(tile)"] * 16), CELLS),
        *((header, f"{CELLS},") for header in ("", NAMES, f"{NAMES},")),
        *((f"{names},id", f"{CELLS},8") for names in HEADERS[1:3]),
        (f"game,{NAMES},remark,when", f'4,{CELLS},"bad, 2 left",2026-01-01'),
        *((header, f"{CELLS},too risky") for header in ("", f"{NAMES},notes")),
        ("id,board,notes", "4,0x2679015400320001,8 is stuck"),
        ("id,mine", '4,"' + PLAIN.replace("\n", " / ") + '"'),
        ("", "0x2679015400320001,my worst"),
    ],
)
def test_other_rows_and_columns_are_no_part_of_a_board(header, line, separator):
    text = "\n".join([header, line, line]).replace(",", separator)
    assert [board.to_rows() for board in parse_positions(text)] == [ROWS, ROWS]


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


def test_a_count_and_then_boards_of_several_lines():
    first, second = parse_positions((DATA / "positions" / "count-then-boards.txt").read_text())
    assert first == Board.parse("64 16 4 2 / 8 4 - - / 2 - - - / - - - 2")
    assert second == Board.parse("2 2 - - / - - - - / - 4 - - / - - - -")


def test_a_table_of_transitions_gives_the_first_board_of_each_row():
    boards = list(parse_positions((DATA / "logs" / "transitions.csv").read_text()))
    assert boards == list(parse_positions((DATA / "logs" / "history.json").read_text()))[:3]
    assert boards[0] == Board.parse("- 2 - - / - 2 - - / - - - 4 / - - - -")


@pytest.mark.parametrize("order", ["by row", "by column", "by name", "backwards"])
@pytest.mark.parametrize(
    "name",
    [
        *("r{r}c{c}", "c{c}r{r}", "R{R}C{C}", "row{r}_col{c}", "Column {C} Row {R}", "x{c}y{r}"),
        *("cell_{r}_{c}", "board[{r}][{c}]", "t{r}{c}", "b{R}{C}", "c{n}", "Cell {N}", "s{n:02}"),
        *("{r}_{c}", "b[{r}][{c}]"),
    ],
)
def test_numbered_headers_say_where_each_cell_is(name, order):
    cells = {
        name.format(r=r, c=c, R=r + 1, C=c + 1, n=4 * r + c, N=4 * r + c + 1): (r, c)
        for r, c in itertools.product(range(4), repeat=2)
    }
    header = {
        "by row": list(cells),
        "by column": sorted(cells, key=lambda name: cells[name][::-1]),
        "by name": sorted(cells),
        "backwards": list(cells)[::-1],
    }[order]
    values = [str(ROWS[cells[name][0]][cells[name][1]]) for name in header]
    text = f"q0,q1,q2,q3,{','.join(header)},reward\n2,2,2,2,{','.join(values)},4"
    assert [board.to_rows() for board in parse_positions(text)] == [ROWS]


def test_a_header_with_rows_and_columns_tells_the_size():
    (board,) = parse_positions("r0c0,r1c0,r0c1,r1c1,r0c2,r1c2\n2,4,8,16,0,0")
    assert board.to_rows() == [[2, 8, 0], [4, 16, 0]]


def test_letters_and_numbers_are_read_in_the_file_s_order_and_any_doubt_is_told():
    for names, count in ("{}{}", 1), ("{1}{0}", 0):
        pairs = itertools.product(*(("abcd", "1234") if count else ("1234", "abcd")))
        header, notes = ",".join(names.format(*pair) for pair in pairs), []
        (board,) = parse_positions(f"{header},reward\n{CELLS},4", on_note=notes.append)
        assert board.to_rows() == ROWS and len(notes) == count


@pytest.mark.parametrize(
    "text",
    [
        f'{NAMES},notes\n{CELLS},"stuck\n2 4 8 16\nagain"\n{CELLS},',
        f'id,board\n1,"{PLAIN}"\n2,"{np.array(ROWS)}"',
        f'{CELLS},a 5" screen\n{CELLS},a 6" screen',
        f"1,{CELLS},412\n3,{CELLS},900",
    ],
)
def test_quotes_line_breaks_and_unnamed_columns(text):
    assert [board.to_rows() for board in parse_positions(text)] == [ROWS, ROWS]


def test_boards_of_several_lines_may_be_any_size():
    wide = "2 4 8 16\n- - - -\n4 - - 2"
    assert list(parse_positions("\n\n".join([wide] * 4))) == [Board.parse(wide)] * 4
    assert list(parse_positions("\n".join([wide] * 4), size=(3, 4))) == [Board.parse(wide)] * 4


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{PLAIN}\n{PLAIN}\n2 4 - -", "line 9: the position is 1x4"),
        (f"{PLAIN}\n\n{PLAIN.replace('32', '3z')}", "line 6: row 3, cell 2: '3z'"),
        (f"{PLAIN}\n\n{PLAIN.replace(' 32', '')}\n\n{PLAIN}", "line 6"),
        (f"{PLAIN}\n\n{PLAIN}\n\n2 4 8\n- - 2\n4 - -\n\n{PLAIN}", "line 11: the position is 3x3"),
        (json.dumps([ROWS, [[2, 3], [4, 8]]]), "board 2: row 1, cell 2"),
        (json.dumps([CELLS, CELLS[2:], CELLS]), "board 2: it has 15 values"),
    ],
)
def test_a_bad_board_of_several_lines_is_named(text, words):
    with pytest.raises(ValueError, match=words):
        list(parse_positions(text))


@pytest.mark.parametrize(
    "line",
    [
        PLAIN.replace("\n", "; "),
        PLAIN.replace("\n", " | "),
        str(ROWS).replace("[", "{").replace("]", "}"),
        json.dumps({"merged": [[1, 0, 0, 0]] * 4, "board": ROWS}),
        "2048verse.com/p/1000230045109762",
        "- - - - / - - - - / - - - - / - - - -",
    ],
)
def test_a_first_line_in_any_notation_is_no_heading(line):
    assert list(parse_positions(f"{line}\n{line}")) == [Board.parse(line)] * 2


@pytest.mark.parametrize("empty", ["None", "null"])
def test_a_row_that_starts_with_none_is_no_text_beside_the_board(empty):
    assert Board.parse(f"[[2, 4], [{empty}, 2]]").to_rows() == [[2, 4], [0, 2]]


def test_a_huge_line_is_refused():
    with pytest.raises(ValueError, match="line 2 is over the limit of 1 MB"):
        list(parse_positions(f"{CELLS}\n" + "2," * 15_000_000))
