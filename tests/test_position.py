import json

import numpy as np
import pytest

from bitboard2048 import Board
from bitboard2048._util.files import decode
from bitboard2048.formats.position import read_position
from tests.support import DATA

ROWS = [[2, 0, 0, 0], [4, 8, 0, 0], [16, 32, 2, 0], [512, 128, 64, 4]]
PLAIN = "2 - - -\n4 8 - -\n16 32 2 -\n512 128 64 4"
CSV = "2,,,\n4,8,,\n16,32,2,\n512,128,64,4\n"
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


def test_the_hex_forms_say_which_was_read():
    packed, bare = read_position("0x1000230045109762"), read_position("1000230045109762")
    assert "last" in packed.note and "first" in bare.note
    assert packed.rows == [row[::-1] for row in bare.rows[::-1]]
