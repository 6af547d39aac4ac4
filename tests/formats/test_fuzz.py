import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.parametrize(
    "parser",
    [
        *("position", "each", "record", "save", "replay", "log", "profile", "notes", "try"),
        *("weights", "survival", "tdl", "result", "suite", "formation"),
    ],
)
@pytest.mark.slow
def test_every_input_gives_a_result_or_a_clear_error(parser):
    cases = "300" if parser == "log" else "500"  # a refusal comes only after trying many grids
    command = [sys.executable, ROOT / "tools" / "fuzz.py", parser, "--cases", cases]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    read, refused = (int(word) for word in done.stdout.split() if word.isdigit())
    assert read > 3 and refused > 100


def test_a_table_gives_the_right_answer_whatever_its_file_holds():
    command = [sys.executable, ROOT / "tools" / "fuzz.py", "endgame", "--cases", "60"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "60 read" in done.stdout, done.stdout + done.stderr
