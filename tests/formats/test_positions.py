"""Reading files of positions."""

import itertools
import json

import numpy as np
import pytest

from bitboard2048 import Board
from bitboard2048.formats.positions import parse_positions
from tests.support import DATA
from tests.test_position import CSV, PASTED, PLAIN, ROWS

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
        (json.dumps({"boards": [ROWS] * 4})[:-1] + ";}", "line 1 holds 4 boards, and is not valid"),
        ("2 4 - - / - 8 - - / - - - - ? - - - 2", "line 1: row 3, cell 5"),
        ("0x21\n\n2,4,8,0,0,0,0,0,0", "line 3: it has 9 values"),
    ],
)
def test_a_bad_line_is_named_and_never_skipped(text, words):
    with pytest.raises(ValueError, match=words):
        list(parse_positions(text))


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


@pytest.mark.parametrize("comment", ["", "// exported today\n", "# boards\n\n  # (two)\n"])
@pytest.mark.parametrize("last_comma", ["", ","])
def test_json_that_was_edited_by_hand_is_read(comment, last_comma):
    items = json.dumps([{"board": ROWS}] * 2, indent=1).removesuffix("\n]")
    text = f"{comment}{items}{last_comma}\n]"
    assert [board.to_rows() for board in parse_positions(text)] == [ROWS, ROWS]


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


def test_a_huge_line_is_refused():
    with pytest.raises(ValueError, match="line 2 is over the limit of 1 MB"):
        list(parse_positions(f"{CELLS}\n" + "2," * 15_000_000))


@pytest.mark.parametrize("stray", [[1, 2, 3], [], 5, None, "oops", {"board": [1, 2, 3]}])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_an_item_of_a_json_list_is_never_skipped(stray, at):
    items = [ROWS, {"id": 7, "board": ROWS, "values": [1, 2, 3, 4]}]
    assert len(list(parse_positions(json.dumps([items[0], "left", [ROWS, 0, [1, 2]]])))) == 2
    items.insert(at, stray)
    for value in ({"boards": items}, items) if at else ({"boards": items},):
        with pytest.raises(ValueError, match=f"item {at + 1} of its list is no board"):
            list(parse_positions(json.dumps(value)))


def test_the_search_of_json_with_no_board_ends_early():
    with pytest.raises(ValueError, match="no board in the first 50,000 values"):
        list(parse_positions(json.dumps([[]] * 60_000)))
    assert len(list(parse_positions(json.dumps({"board": ROWS, "rest": [[]] * 60_000})))) == 1
