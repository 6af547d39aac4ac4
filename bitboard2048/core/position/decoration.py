"""What programs print in and around a board, which is no part of it."""

import re

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_FENCE = re.compile(r"```\w*\r?\n(.*)```", re.S)  # as pasted from a chat or a Markdown page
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
_CLOSING_BORDER = re.compile(r"\s*[-+=\u2500-\u257f]{4,}\s*")
_WORDS_FIRST = re.compile(r"\s*[^\W\d_]{3}")


def undecorated(text: str) -> str:
    """The text without colours, marks, padding, and lines of statistics above or below."""
    text = _COLOURS.sub("", text).lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").rstrip("\x1a")
    if fenced := _FENCE.fullmatch(text.strip()):
        text = fenced[1]
    if declared := _DECLARATION.fullmatch(text.strip()):
        text = declared[1].removesuffix(";")
    if text.lstrip().startswith(("{", '"{', "'{")):
        return text
    text = _without_captions(_SLANTED_BORDER.sub(r"\1+\2+", text))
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


def _without_captions(text: str) -> str:
    lines = text.rstrip("\r\n").splitlines()
    start, end = 0, len(lines)
    while start < end - 1 and _STATISTIC.match(lines[start]) and re.search(r"\d", lines[start]):
        start += 1
    for number in range(end - 1, start, -1):
        if _STATISTIC.match(lines[number]):
            end = number
        elif _CLOSING_BORDER.fullmatch(lines[number]) and re.search(r"[|│┃║]", lines[number - 1]):
            end = number + 1  # whatever words follow a table's frame are outside it
            break
        elif lines[number].strip(" \t,;") and not _WORDS_FIRST.match(lines[number]):
            break
    return text if (start, end) == (0, len(lines)) else "\n".join(lines[start:end])
