"""What programs print in and around a board, which is no part of it."""

import re
from itertools import groupby

from bitboard2048._util.pasting import unfenced

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_SCALAR = re.compile(r"\b(?:(?:np|numpy)\.(?:u?int|float)\d{1,2}|tensor)\(([\d.e+]{1,40})\)")
# As in `int board[4][4] = {...};` or `grid = [...]`.
_DECLARATION = re.compile(
    r"[A-Za-z_][\w \t.:<>,\[\]]{0,100}=\s*((?:[\w.]{1,30}\(|[\[({]|0x).*)", re.S
)
_SLANTED_BORDER = re.compile(r"^([ \t]*)[/\\.'`,*]([-=_+~]{3,})[/\\.'`,*][ \t]*(?=\r|$)", re.M)
_MARKED_TILE = re.compile(r"> *(\d+) *<|< *(\d+) *>|\*{1,2}(\d+)\*{1,2}|(?<![\w*])(\d+)\*(?![\w*])")
_BOXED_TILE = re.compile(r"[\[(] *(\d+) *[\])]")
_PADDED_CELL = re.compile(r"(?<=[|│┃║])[_ ]*+(\d*+)[_ ]*+(?=[|│┃║])")
_STATISTIC = re.compile(
    r"[^\w\n|]{0,9}(?:(?:best|depth|game|high|highest|largest|max|moves?|nodes|points|scores?|steps?"
    r"|sum|time|total|turns?)\b|[^\W\d_][\w #]{2,30}[:=])",
    re.I,
)
_POINTS_LAST = re.compile(r"[^\d|]{0,80}\d[\d,]{0,20} *(?:pts|points)\W{0,9}", re.I)
_KEY_HELP = re.compile(r"\D{0,80}[\u2190-\u2193]\D{0,80}")  # it has an arrow, and no number
_RULE = re.compile(r"\s*+(?=.*(?:--|__|==|[─━═]))[-+=|_ \u2500-\u257f]+")
_BARRED = re.compile(r"\s*+[|│┃║][^_]*")
_RUN = re.compile(r"(?<![^\s|,;/│┃║])([-._·])\1{1,11}(?![^\s|,;/│┃║])")
_CLOSING_BORDER = re.compile(r"\s*[-+=\u2500-\u257f]{4,}\s*")
_WORDS_FIRST = re.compile(r"\s*[^\W\d_]{3}")


def undecorated(text: str) -> str:
    """The text without colours, marks, padding, and lines of statistics above or below."""
    text = _COLOURS.sub("", text).lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").rstrip("\x1a")
    text = _without_gnomes_lines(_SCALAR.sub(r"\1", unfenced(text)))
    if declared := _DECLARATION.fullmatch(text.strip()):
        text = declared[1].removesuffix(";")
    if text.lstrip().startswith(("{", '"{', "'{")):
        return text
    text = _without_captions(_SLANTED_BORDER.sub(r"\1+\2+", text))
    text = _with_single_marks(_with_short_cells(text))
    text = _MARKED_TILE.sub(lambda match: match[match.lastindex or 0], text)
    if len(_BOXED_TILE.findall(text)) == 1 and re.search(r"[|\n]", text.strip()):
        bare = _BOXED_TILE.sub(r"\1", text)
        text = text if re.search(r"[\[(]", bare) else bare
    if "__" in text:
        text = "\n".join(_without_padding(line) for line in text.splitlines())
    return text


def _without_padding(line: str) -> str:
    """`|___2|____|` as `|2|0|`. Such a line is a row even if it is all underscores."""
    return _PADDED_CELL.sub(lambda cell: cell[1] or ("0" if "_" in cell[0] else cell[0]), line)


def _without_gnomes_lines(text: str) -> str:
    """GNOME 2048 saves the size, the rows and the score."""
    head, *lines = text.strip().splitlines() or [""]
    if size := re.fullmatch(r"\s*(\d) (\d)\s*", head):
        height, width = map(int, size.groups())
        widths = [len(line.split()) for line in lines]
        scored, bare = [width] * height + [1], [width] * height
        if width > 1 and (widths == scored or (widths == bare and width > 2)):
            return "\n".join(lines[:height])
    return text


def is_gnome_save(text: str) -> bool:
    """Return whether the text is a size, that many rows and a score, as GNOME 2048 saves them."""
    lines = unfenced(text).strip().splitlines()
    return len(lines) - len(_without_gnomes_lines("\n".join(lines)).splitlines()) == 2


def _with_short_cells(text: str) -> str:
    """A frame whose cells are several lines tall, or ruled with underscores, as a line a row."""
    lines = [line for line in text.splitlines() if line.strip()]
    parts = [list(part) for _, part in groupby(lines, lambda line: bool(_RULE.fullmatch(line)))]
    rules, rows = parts[::2], parts[1::2]
    if len(rows) < 2 or len(rules) == len(rows) or not _RULE.fullmatch(lines[0]):
        return text
    filled = [[line for line in row if re.search(r"\w", line)] or row[:1] for row in rows]
    framed = all(_BARRED.fullmatch(line) for row in rows for line in row)
    even = len(set(map(len, rows))) == 1 and {*map(len, rules), *map(len, filled)} == {1}
    return "\n".join(row[0] for row in filled) if framed and even else text


def _with_single_marks(text: str) -> str:
    """`----` as `-`, in every row, if it stands for a cell in a row that has a tile."""
    lines = text.splitlines()
    runs = {run[0] for line in lines if re.search(r"\d", line) for run in _RUN.finditer(line)}
    if not runs or re.search(r"[\[(]", text):  # where dots are cells left out
        return text
    ruled = len(lines) > 4 and not re.search(r"\d", "".join(lines[::2]))
    for at, line in enumerate(lines):
        if len(_RUN.findall(line)) > (not re.search(r"\d", line)) and not (ruled and at % 2 == 0):
            lines[at] = _RUN.sub(lambda run: "-" if run[0] in runs else run[0], line)
    return "\n".join(lines)


def _is_caption(line: str) -> bool:
    counts = _STATISTIC.match(line) and re.search(r"\d", line)
    return bool(counts or _POINTS_LAST.fullmatch(line) or _KEY_HELP.fullmatch(line))


def _without_captions(text: str) -> str:
    lines = text.rstrip("\r\n").splitlines()
    start, end = 0, len(lines)
    if _is_caption(first := next(filter(str.strip, lines), "")):
        start = lines.index(first)
    while start < end - 1 and _is_caption(lines[start]):
        start += 1
    for number in range(end - 1, start, -1):
        if _STATISTIC.match(lines[number]) or _is_caption(lines[number]):
            end = number
        elif _CLOSING_BORDER.fullmatch(lines[number]) and re.search(r"[|│┃║]", lines[number - 1]):
            end = number + 1  # whatever words follow a table's frame are outside it
            break
        elif lines[number].strip(" \t,;") and not _WORDS_FIRST.match(lines[number]):
            break
    return text if (start, end) == (0, len(lines)) else "\n".join(lines[start:end])
