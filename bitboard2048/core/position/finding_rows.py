"""Finding the rows in a text: dropping borders and titles, and never a mistyped row."""

import re

from bitboard2048.core.position.cells import EMPTY_MARKS, THOUSANDS, Size, cell_value
from bitboard2048.core.tiles import MAX_SIDE, exponent_of
from bitboard2048.errors import FormatError

_MAX_LINES = 1000
_BARS = str.maketrans(dict.fromkeys("│┃║┆┊¦", "|"))
_BORDER = re.compile(r"[-+=:|_~\s\u2500-\u257f]+")
_STROKE = re.compile(r"--|__|[+=:~\u2500-\u257f]")  # what no row of empty cells has
_SEPARATORS = re.compile(r"[\s,;|\"']+")
_WORD = re.compile(r"[^\W\d_]|#|\d{4}-\d\d-\d\d")


def row_texts(text: str, base: int, size: Size | None) -> list[str]:
    """The text of each row."""
    lines = _not_blank(text.translate(_BARS).splitlines())
    lines = _drop_titles(_drop_borders(lines, base), base, size)
    if len(lines) == 1:
        return _not_blank(_split_line(lines[0], size))
    return _not_blank([row for line in lines for row in line.split("/")])


def _not_blank(lines: list[str]) -> list[str]:
    lines = [line for line in lines if line.strip() or "\t" in line]  # tabs part blank cells
    if not lines:
        raise FormatError("the position has no rows")
    if len(lines) > _MAX_LINES or max(map(len, lines)) > 100_000:
        raise FormatError(f"the position is too large: a grid is at most {MAX_SIDE} cells a side")
    return lines


def _words(line: str) -> list[str]:
    return [word for word in _SEPARATORS.split(line.replace("/", " "), 200) if word]


def _width(line: str) -> int:
    """How many cells the line would hold if it were a row."""
    return max(len(_words(line)), *(line.count(separator) + 1 for separator in ",;\t"))


def _split_line(line: str, size: Size | None) -> list[str]:
    """The rows of one-line text."""
    height, width = size or (4, 4)
    fields = line.split(";")
    if len(fields) == height * width and all(len(_words(field)) < 2 for field in fields):
        return [line]  # a whole board's cells, as in 2;0;4;...
    if "/" in line or ";" in line:
        return line.split("/" if "/" in line else ";")
    groups = line.strip().strip("|").split("|")
    return groups if all(len(_words(group)) > 1 for group in groups) else [line]


def _drop_borders(lines: list[str], base: int) -> list[str]:
    def is_border(number: int, line: str) -> bool:
        if not (_BORDER.fullmatch(line) and _STROKE.search(line)):
            return False
        if len(line.split()) == 1 or any(_is_title(above, base) for above in lines[:number][-1:]):
            return True
        # With spaces in it, `-- -- --` or `- - = -` may be a row. A frame has it above and below.
        if number in (0, len(lines) - 1) and lines[0].strip() == lines[-1].strip():
            return len(lines) > 2
        return not EMPTY_MARKS & set(_words(line)) and not re.fullmatch(r"[-_\s]+", line)

    return [line for number, line in enumerate(lines) if not is_border(number, line)]


def _drop_titles(lines: list[str], base: int, size: Size | None) -> list[str]:
    """Drop leading lines of words, and any blank fields above them."""
    start = 0
    for number, line in enumerate(lines, 1):
        if _is_title(line, base):
            start = number
        elif _words(line):
            break
    if not start or start == len(lines):
        return lines  # if it is all words, the first will be named as a mistake
    last, below = lines[start - 1], lines[start:]
    like_cells = all(len(word) < 5 or not word.isalpha() for word in _words(last))
    if not size and like_cells and len(below) < _width(last) == _width(below[0]) <= len(lines):
        return lines[start - _width(last) + len(below) :]  # `NA,NA,NA` completes a square: no title
    return below


def _is_title(line: str, base: int) -> bool:
    """Words with no tile among them. `2o48 - - -` and `x - - -` are mistyped rows, not titles."""
    words = _words(line)
    values = (cell_value(word) for word in words if not THOUSANDS.fullmatch(word))  # "Road to 32k"
    if any(value and exponent_of(value, base) for value in values):
        return False
    wordy = sum(bool(_WORD.match(word)) for word in words)
    return wordy > sum(word in EMPTY_MARKS or word == "0" for word in words)
