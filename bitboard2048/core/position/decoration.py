"""Remove what programs print in and around a board: colours, marks, padding and other text."""

import re
from itertools import groupby

from bitboard2048._util.files import unfenced
from bitboard2048.core.position.cells import are_mostly_cells, cell_value, line_width, words_in

# Inside the board.
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")  # or any other of a terminal's commands
_NUMPY_SCALAR = re.compile(r"\b(?:(?:np|numpy)\.(?:u?int|float)\d{1,2}|tensor)\(([\d.e+]{1,40})\)")
_MARKED_TILE = re.compile(r"> *(\d+) *<|< *(\d+) *>|\*{1,2}(\d+)\*{1,2}|(?<![\w*])(\d+)\*(?![\w*])")
_BOXED_TILE = re.compile(r"[\[(] *(\d+) *[\])]")
_PADDED_CELL = re.compile(r"(?<=[|│┃║])[_ ]*+(\d*+)[_ ]*+(?=[|│┃║])")  # |___2|
_LONG_EMPTY_MARK = re.compile(r"(?<![^\s|,;/│┃║])([-._·])\1{1,11}(?![^\s|,;/│┃║])")  # ----

# Its frame.
_SLANTED_BORDER = re.compile(r"^([ \t]*)[/\\.'`,*]([-=_+~]{3,})[/\\.'`,*][ \t]*(?=\r|$)", re.M)
_RULE = re.compile(r"\s*+(?=.*(?:--|__|==|[─━═]))[-+=|_ \u2500-\u257f]+")
_SOLID_RULE = re.compile(r"\s*[-+=\u2500-\u257f]{4,}\s*")
_FRAMED_LINE = re.compile(r"\s*+[|│┃║][^_]*")

# Text around it. A declaration is as in `int board[4][4] = {...};` or `grid = [...]`.
_DECLARATION = re.compile(
    r"[A-Za-z_][\w \t.:<>,\[\]]{0,100}=\s*((?:[\w.]{1,30}\(|[\[({]|0x).*)", re.S
)
_STATISTIC = re.compile(
    r"[^\w\n|]{0,9}(?:(?:best|depth|game|high|highest|largest|max|moves?|nodes|points|scores?|steps?"
    r"|sum|time|total|turns?)\b|[^\W\d_][\w #]{2,30}[:=])",
    re.I,
)
_POINTS_LAST = re.compile(r"[^\d|]{0,80}\d[\d,]{0,20} *(?:pts|points)\W{0,9}", re.I)
_ARROW_KEY_HELP = re.compile(r"\D{0,80}[\u2190-\u2193]\D{0,80}")
_SENTENCE = re.compile(
    r"\s*+(?:[>?]\s*$|[(\[*=>#! ]{0,9}(?!None|null)(?:[^\W\d_]{2}|[A-Za-z][:/=)]))"
)
_STARTS_WITH_A_WORD = re.compile(r"\s*[^\W\d_]{3}")
_LETTER = re.compile(r"[^\W\d_]")
_ROW_LABEL = re.compile(r"\s*+row ?\d{1,2} ?[:=]", re.I)
# A row, and then words after a gap or a bar, or a name with a colon.
_TEXT_BESIDE = re.compile(
    r"([\W\d_]{0,500}?(?:  |[\t,;|│┃║\])\u2500-\u257f]|[+-]{2}| (?=\w+ ?[:=])))"
    r" *+(?!\w+=.*\)$)(?:<-+ *|[#(\[])?(?!nan\b|none\b|null\b)(?:[^\W\d_]{3}|[a-z][:/=])[^|│┃║]*",
    re.I,
)


def strip_decoration(text: str) -> str:
    """Return the text of a position with only its cells, their separators and any borders."""
    text = unfenced(strip_colours(text)).rstrip("\x1a")
    text = "\n".join(_gnome_rows(text)) or text
    if declaration := _DECLARATION.fullmatch(text.strip()):
        text = declaration[1].removesuffix(";")
    if text.lstrip().startswith(("{", '"{', "'{")):
        return text
    lines = _SLANTED_BORDER.sub(r"\1+\2+", text).splitlines()
    lines = _without_captions(without_text_beside(lines))
    lines = _with_short_empty_marks(_with_one_line_cells(lines))
    text = strip_marks("\n".join(lines))
    if len(_BOXED_TILE.findall(text)) == 1 and re.search(r"[|\n]", text.strip()):
        unboxed = _BOXED_TILE.sub(r"\1", text)
        if not re.search(r"[\[(]", unboxed):
            text = unboxed
    return _PADDED_CELL.sub(_unpadded, text) if "__" in text else text


def strip_colours(text: str) -> str:
    """Return the text without a terminal's colours, and with `np.int64(2)` as `2`."""
    text = _COLOUR.sub("", text)
    return _NUMPY_SCALAR.sub(r"\1", text) if "(" in text else text


def strip_marks(text: str) -> str:
    """Return the text without the marks that point out a new tile, as in `*2*` or `>2<`."""
    return _MARKED_TILE.sub(lambda match: match[match.lastindex or 0], text)


def is_gnome_save(text: str) -> bool:
    """Return whether the text is a size, that many rows and a score, as GNOME 2048 saves them."""
    lines = [line for line in unfenced(text).splitlines() if line.strip()]
    return 0 < len(_gnome_rows("\n".join(lines))) == len(lines) - 2


def without_text_beside(lines: list[str]) -> list[str]:
    """Return the lines without a label before each row, or a panel of text to its right."""
    lines = [_ROW_LABEL.sub("", line, 1) if _ROW_LABEL.match(line) else line for line in lines]
    rows, panel_column = [], 0
    for line in lines:
        match = _TEXT_BESIDE.fullmatch(line) if _LETTER.search(line) else None
        if match and (line_width(match[1]) > 2 or len(lines) > 1) and _is_part_of_grid(match[1]):
            rows.append(match[1].removesuffix("\t").removesuffix(",").removesuffix(";"))
            panel_column = len(line) - len(line[match.end(1) :].lstrip())
        elif panel_column > 2 and line[panel_column - 2 : panel_column] == "  ":
            rows.append(line[:panel_column])  # a number under its heading
        else:
            rows.append(line)
            panel_column = panel_column if line.strip() else 0
    return rows


def _is_part_of_grid(text: str) -> bool:
    is_row = line_width(text.strip(" ")) > 1 or text.count("|") > 2
    return is_row or bool(_SOLID_RULE.fullmatch(text))


def _unpadded(cell: re.Match[str]) -> str:
    """Return `2` for `___2`, and `0` for `____`."""
    return cell[1] or ("0" if "_" in cell[0] else cell[0])


def _gnome_rows(text: str) -> list[str]:
    """Return the rows that follow a line such as `4 4`, with or without a score; or else none."""
    first, *lines = text.strip().splitlines() or [""]
    if size := re.fullmatch(r"\s*(\d) (\d)\s*", first):
        height, width = map(int, size.groups())
        widths, expected = [len(line.split()) for line in lines], [width] * height
        if (width > 1 and widths == [*expected, 1]) or (width > 2 and widths == expected):
            return lines[:height]
    return []


def _with_one_line_cells(lines: list[str]) -> list[str]:
    """Return one line for each row of a frame whose cells are tall, or ruled with underscores."""
    printed = [line for line in lines if line.strip()]
    groups = [list(group) for _, group in groupby(printed, lambda s: bool(_RULE.fullmatch(s)))]
    rules, rows = groups[::2], groups[1::2]
    if len(rows) < 2 or len(rules) == len(rows) or not _RULE.fullmatch(printed[0]):
        return lines
    filled = [[line for line in row if re.search(r"\w", line)] or row[:1] for row in rows]
    is_framed = all(_FRAMED_LINE.fullmatch(line) for row in rows for line in row)
    is_regular = len(set(map(len, rows))) == 1 and {*map(len, rules), *map(len, filled)} == {1}
    return [row[0] for row in filled] if is_framed and is_regular else lines


def _with_short_empty_marks(lines: list[str]) -> list[str]:
    """Write `----` as `-` in every row, if it stands for a cell in some row that has a tile."""
    with_tiles = [line for line in lines if re.search(r"\d", line)]
    marks = {mark[0] for line in with_tiles for mark in _LONG_EMPTY_MARK.finditer(line)}
    if not marks or re.search(r"[\[(]", "".join(lines)):  # in an array, dots are cells left out
        return lines
    every_other_is_a_rule = len(lines) > 4 and not re.search(r"\d", "".join(lines[::2]))
    shortened = []
    for number, line in enumerate(lines):
        is_row = re.search(r"\d", line) or len(_LONG_EMPTY_MARK.findall(line)) > 1
        if is_row and not (every_other_is_a_rule and number % 2 == 0):
            line = _LONG_EMPTY_MARK.sub(lambda mark: "-" if mark[0] in marks else mark[0], line)
        shortened.append(line)
    return shortened


def _is_caption(line: str) -> bool:
    """Return whether the line is a statistic such as `Score: 64`, or help on the arrow keys."""
    has_a_figure = _STATISTIC.match(line) and re.search(r"\d", line)
    return bool(has_a_figure or _POINTS_LAST.fullmatch(line) or _ARROW_KEY_HELP.fullmatch(line))


def _without_captions(lines: list[str]) -> list[str]:
    """Drop the statistics above a board, and any text below it."""
    start, end = 0, len(lines)
    if _is_caption(first := next(filter(str.strip, lines), "")):
        start = lines.index(first)
    while start < end - 1 and _is_caption(lines[start]):
        start += 1
    rows = [line for line in lines[start:1000] if are_mostly_cells(words_in(line))]
    for number in range(end - 1, start, -1):
        line = lines[number]
        if _STATISTIC.match(line) or _is_caption(line) or _is_sentence(line, rows):
            end = number
        elif _SOLID_RULE.fullmatch(line):
            if re.search(r"[|│┃║]", lines[number - 1]):
                end = number + 1  # whatever follows a table's frame is outside it
                break
        elif line.strip(" \t,;") and not _STARTS_WITH_A_WORD.match(line):
            break
    return lines[start:end]


def _is_sentence(line: str, rows: list[str]) -> bool:
    """Return whether a line under the `rows` is text, as opposed to one more row with a mistake."""
    if not _SENTENCE.match(line):
        return False
    if not rows or line_width(line) != line_width(rows[-1]):
        return True
    words = words_in(line)
    completes_a_square = len(rows) < line_width(line) and all(len(word) < 5 for word in words)
    return not completes_a_square and all(cell_value(word) is None for word in words[-2:])
