"""Split command lines and recognize closed pipes, on Windows too."""

import errno
import os
import shlex


def split_command(text: str, windows: bool = os.name == "nt") -> list[str]:
    """Return a command's words, as a shell splits them. On Windows a backslash escapes nothing."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split = True
    words.commenters = ""
    words.escape = "" if windows else "\\"
    return list(words)


def is_closed_pipe(error: OSError, windows: bool = os.name == "nt") -> bool:
    """Return whether the error means that a pipe's reader has gone."""
    # Windows reports that as EINVAL. The same error about a file comes with the file's name.
    invalid = windows and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or invalid
