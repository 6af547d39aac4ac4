"""Finding a 2048verse replay in what people paste: quotes, a spreadsheet's cell, or a link.

The older notation uses quotes and spaces as steps, so there may be several readings to try.
"""

import json
import re
from contextlib import suppress
from urllib.parse import unquote

from bitboard2048.errors import FormatError
from bitboard2048.formats.verse import HEAD, MAX_CHARACTERS, is_replay

_EXPORT = "open the game on 2048verse.com, export its replay, and give that text or file"
_QUOTES = {'"': '"', "'": "'", "`": "`", "\u201c": "\u201d", "\u2018": "\u2019"}
_LINK = re.compile(r"<?(?:https?://)?(?:\w+\.)?2048verse\.com/\S*")
_CELL = re.compile(
    rf"""(?<![^,;\t\n])(?:"((?={HEAD})(?:[^"]|""){{12,}}+)"|((?=\d+x)(?={HEAD})[^\s,;"]++))"""
)
_JSON_STRING = re.compile(rf'"(?={HEAD})(?:[^"\\]|\\.){{12,}}+"')
_OTHER_FORMS = {
    "replay_fib": "a replay of 2048verse's Fibonacci game, whose tiles merge by other rules",
    "REPLAY_v1RPL": "a replay in the form of 2048next, which cannot be read: 2048verse's begin "
    "like 4x4-1_ or replay_",
}


def readings(text: str) -> list[str]:
    """What the replay in `text` may be, the likeliest first; none if it holds no replay."""
    text = text[: 2 * MAX_CHARACTERS].lstrip()
    if _LINK.fullmatch(bare := text.rstrip()):
        link = unquote(bare.strip("<>"))
        return [
            link[found.end() :] for found in re.finditer(rf"[/=#?](?=(?:{HEAD})[^/=]{{6}})", link)
        ][-1:]
    if text[:1] in ("{", "["):
        cells = [cell for match in _JSON_STRING.finditer(text) for cell in _from_json(match[0])]
    else:
        cells = [(match[1] or "").replace('""', '"') or match[2] for match in _CELL.finditer(text)]
    whole = [text] if is_replay(text) and not re.match(r"replays?[,;\t\r\n]", text) else []
    if len(bare) > 1 and _QUOTES.get(bare[0]) == bare[-1]:
        ticks = max(len(bare) - len(bare.lstrip("`")), 1)
        whole += [bare[ticks:-ticks].lstrip(), *_from_json(bare)]
    if len(cells) > 1 and not (whole and whole[0].startswith("replay")):
        raise FormatError(f"it holds {len(cells):,} replays: give each in a file of its own")
    return list(dict.fromkeys(filter(is_replay, whole + cells)))


def _from_json(quoted: str) -> list[str]:
    with suppress(ValueError):
        return [str(json.loads(quoted))]
    return []


def refuse_other_forms(text: str) -> None:
    """Say what a link or a replay is, if it is one that holds no game to read."""
    bare = text.strip().strip("\"'`")
    for head, what in _OTHER_FORMS.items():
        if bare.startswith(head):
            raise FormatError(f"it is {what}")
    if _LINK.fullmatch(bare) and not readings(bare):
        if "/p/" in bare:
            raise FormatError("it is a link to one position, and no game: use `analyze`")
        raise FormatError(f"it is a link that does not hold the game's moves: {_EXPORT}")
