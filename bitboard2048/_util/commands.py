"""Command lines, and the pipes between programs."""

import errno
import os
import shlex


def split_command(text: str, windows: bool = os.name == "nt") -> list[str]:
    """As a shell would. On Windows a backslash is part of a path, and escapes nothing."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", "" if windows else "\\"
    return list(words)


def is_closed_pipe(error: OSError, windows: bool = os.name == "nt") -> bool:
    """Windows tells of one by EINVAL, which for a file comes with its name."""
    invalid = windows and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or invalid
