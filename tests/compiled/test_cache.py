import os
import shutil
import signal
import sys
from typing import NamedTuple

import numba
import numpy as np
import psutil
import pytest
from numba.core.datamodel import default_manager, models

from bitboard2048.jit import stream
from bitboard2048.jit.compiler import TESTED_NUMBA
from tests.support import ROOT, posix_only, python, start, wait_until

private_path = pytest.mark.skipif(
    numba.__version__ not in TESTED_NUMBA, reason="this Numba gets the public path"
)

UNTESTED_NUMBA = "import numba; numba.__version__ = '0.999.0'"
PROBE = """
from bitboard2048 import jit
print(jit.game_seed(1, 2), jit.move(0x110, 0), len(jit.move.stats.cache_hits))"""


@pytest.fixture
def install(tmp_path):
    """A private copy of the package, and a way to run it."""
    package = tmp_path / "bitboard2048"
    shutil.copytree(ROOT / "bitboard2048", package, ignore=shutil.ignore_patterns("__pycache__"))
    clean = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}

    def probe(preamble="", **variables):
        return python(preamble + PROBE, cwd=tmp_path, env=clean | variables).split()

    return package, probe


@private_path
def test_code_is_cached_but_never_stale_or_damaged(install):
    package, probe = install
    seed, *first = probe()
    assert first == ["2", "0"] and probe() == [seed, "2", "1"]
    for entry in package.rglob("*.nbc"):
        entry.write_bytes(entry.read_bytes()[:500])
    assert probe() == [seed, "2", "0"]
    constants = package / "rng.py"  # a file that defines no kernel
    constants.write_text(constants.read_text().replace("GAME_SALT = 0x", "GAME_SALT = 1 + 0x"))
    assert probe()[0] != seed


@private_path
def test_an_install_that_cannot_be_written_to_works(install, tmp_path):
    package, probe = install
    blocked = package / "jit" / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even root
    assert probe(XDG_CACHE_HOME=str(blocked), HOME=str(blocked))[1:] == ["2", "0"]
    elsewhere = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    probe(**elsewhere)
    assert probe(**elsewhere)[1:] == ["2", "1"]


FACTORY = """
from bitboard2048.jit.compiler import kernel
def squaring(number):
    @kernel
    def square():
        return number * number
    return square
three, five = kernel(lambda: 3), kernel(lambda: 5)
# From Python 3.14, a slice is among the constants of its code.
head, tail = kernel(lambda row: len(row[:1])), kernel(lambda row: len(row[1:]))
"""


@private_path
def test_kernels_of_one_name_keep_their_own_code(tmp_path):
    (tmp_path / "factory.py").write_text(FACTORY)
    code = "from factory import *; print(squaring(3)(), squaring(5)(), three(), five())"
    assert [python(code, cwd=tmp_path) for _ in range(2)] == ["9 25 3 5"] * 2
    assert len(list(tmp_path.rglob("*square*.nbc"))) == 2
    code = """
from factory import *; import numpy as np
print(head(np.arange(3)), tail(np.arange(3)), len(tail.stats.cache_hits))"""
    assert python(code, cwd=tmp_path) == "1 2 0"
    assert python(code.replace("head(np.arange(3)), ", ""), cwd=tmp_path) == "2 1"


FOREIGN = """
from bitboard2048.jit.compiler import kernel, method
@method
def answer(form): ...
@kernel
def ask(forms):
    return answer(forms[0])
"""


@private_path
def test_code_with_a_method_from_outside_the_package_is_not_kept(tmp_path):
    (tmp_path / "asking.py").write_text(FOREIGN)
    code = "from asking import ask; from form import Form; print(ask((Form(0),)))"
    for number in ("1", "22"):
        form = f"class Form(NamedTuple):\n unused: int\n def answer(self): return {number}"
        (tmp_path / "form.py").write_text(f"from typing import NamedTuple\n{form}")
        assert python(code, cwd=tmp_path) == number


@pytest.mark.slow
def test_code_compiled_with_other_settings_is_kept_apart(install):
    _, probe = install
    hits = [probe(**settings)[2] for settings in ({"NUMBA_BOUNDSCHECK": "1"}, {}) * 2]
    assert hits == ["0", "0", "1", "1"]


@pytest.mark.slow
def test_an_untested_numba_gets_its_own_cache_which_is_never_stale(install, tmp_path):
    package, probe = install
    folder = {"NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    seed, *first = probe(UNTESTED_NUMBA, **folder)
    assert first == ["2", "0"] and probe(UNTESTED_NUMBA, **folder) == [seed, "2", "1"]
    assert list(tmp_path.glob("compiled/*/*/engine.move*.nbi"))  # the index that ours does without
    constants = package / "rng.py"
    constants.write_text(constants.read_text().replace("GAME_SALT = 0x", "GAME_SALT = 1 + 0x"))
    assert probe(UNTESTED_NUMBA, **folder)[0] != seed
    assert probe(UNTESTED_NUMBA, NUMBA_CACHE_DIR=str(constants))[1:] == ["2", "0"]  # no folder


GAMES = """
import os, sys, numba
from bitboard2048 import Board, agents, batch
print(batch.random_playouts(300, seed=1).scores.sum())
print(list(agents.ExpectimaxAgent(2).values(Board.from_bits(0x1234)).values()))
assert numba.config.CACHE_DIR == os.environ.get("NUMBA_CACHE_DIR", "")
print(sum(f"bitboard2048.jit.{name}" in sys.modules for name in ("merging", "cache")))"""


@pytest.mark.slow
def test_an_untested_numba_gives_the_same_results_without_its_private_classes(tmp_path):
    folder = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    *results, private_modules = python(UNTESTED_NUMBA + GAMES, env=folder).splitlines()
    assert private_modules == "0" and results == python(GAMES).splitlines()[:2]


class Theirs(NamedTuple):
    count: int
    values: np.ndarray


def test_only_our_own_named_tuples_are_passed_whole():
    theirs = numba.typeof(Theirs(1, np.zeros(1)))
    assert type(theirs) is numba.types.NamedTuple
    assert default_manager._handlers[numba.types.NamedTuple] is models.TupleModel
    assert len(default_manager.lookup(theirs).get_argument_type()) == 2
    ours = default_manager.lookup(numba.typeof(stream.Thresholds(1, np.zeros(1))))
    assert ours.get_argument_type() == ours.get_value_type()


def test_the_cache_can_tell_a_tuple_from_python_from_one_built_in_compiled_code():
    passed = numba.typeof(stream.Thresholds(1, np.zeros(1)))
    built = numba.types.NamedTuple(passed.types, stream.Thresholds)
    assert passed != built and repr(passed) != repr(built)


TOGETHER = """
import numpy as np
from bitboard2048._util import waiting
from bitboard2048.batch.kernels import afterstates, gains, transpose
from bitboard2048.jit import ahead
ahead.usable_cores, waiting.may_start_compilers, told = lambda: 2, True, []
boards, out = np.array([0x110], np.uint64), np.zeros((1, 4), np.int64)
slid = np.zeros((1, 4), np.uint64)
with waiting.notify_of_compiling(lambda: told.append(1)):
    ahead.compile_together(
        (transpose, boards, boards), (gains, out, boards), (afterstates, slid, boards)
    )
    before = len(told)
    gains(out, boards)
    afterstates(slid, boards)
print(out.sum(), before > 0, len(told) - before)
"""


@private_path
def test_other_processes_compile_into_the_cache(tmp_path):
    runs = [python(TOGETHER, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) for _ in range(2)]
    assert runs == ["8 True 0", "8 False 0"]


WAITING = """
import time, numpy as np
from bitboard2048._util import waiting
from bitboard2048.batch.kernels import gains
from bitboard2048.jit import ahead
ahead.usable_cores, waiting.may_start_compilers = lambda: 2, True
try:
    with ahead.compiling_in_background(gains, np.zeros((1, 4), np.int64), np.zeros(1, np.uint64)):
        print("started", flush=True)
        time.sleep(60)
except KeyboardInterrupt:
    pass
"""


@posix_only
@private_path
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_the_other_process_ends_quietly_with_its_parent(tmp_path, stop):
    folder = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with start([sys.executable, "-c", WAITING], env=folder) as process:
        assert process.stdout.readline() == "started\n"
        other = psutil.Process(process.pid).children()[-1]
        wait_until(lambda: other.memory_info().rss > 30e6)  # it is importing
        if stop == "SIGINT":  # as a terminal does, to both
            other.send_signal(signal.SIGINT)
            wait_until(lambda: other.status() == psutil.STATUS_ZOMBIE)
        process.send_signal(getattr(signal, stop))
        assert process.communicate(timeout=60) == ("", "")
    wait_until(lambda: not other.is_running() or other.status() == psutil.STATUS_ZOMBIE)
    assert not list(tmp_path.rglob("*kernels.gains*.nbc"))


def test_the_public_functions_are_first_class():
    code = """
import numba, numpy as np
from bitboard2048 import jit
kind = numba.types.FunctionType(numba.int64(numba.uint64))
ask = numba.njit(numba.int64(kind, numba.uint64))(lambda function, bits: function(bits))
print(ask(jit.count_empty, np.uint64(0x31)), ask(jit.max_exponent, np.uint64(0x31)))"""
    assert python(code) == "14 3"
