"""What a chat or a Markdown page puts around pasted text."""

import re

_FENCE = re.compile(r"(`{3,}+|~{3,}+(?=\w))[\w-]*+[ \t]*+\r?\n")


def unfenced(text: str) -> str:
    """The inside of a fenced block; or the text itself, if it is not one."""
    bare = text.lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").strip()
    if (opening := _FENCE.match(bare)) and bare.endswith(opening[1]):
        return bare[opening.end() : -len(opening[1])]
    return text
