import os
import shutil

import pytest

from tests.support import ROOT, python

PROBE = """
from bitboard2048 import jit
print(jit.game_seed(1, 2), jit.move(0x110, 0), len(jit.move.stats.cache_hits))"""


@pytest.fixture
def install(tmp_path):
    """A private copy of the package, and a way to run it."""
    package = tmp_path / "bitboard2048"
    shutil.copytree(ROOT / "bitboard2048", package, ignore=shutil.ignore_patterns("__pycache__"))
    clean = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return package, lambda **extra: python(PROBE, cwd=tmp_path, env=clean | extra).split()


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
"""


def test_kernels_of_one_name_keep_their_own_code(tmp_path):
    (tmp_path / "factory.py").write_text(FACTORY)
    code = "from factory import *; print(squaring(3)(), squaring(5)(), three(), five())"
    assert [python(code, cwd=tmp_path) for _ in range(2)] == ["9 25 3 5"] * 2
    assert len(list(tmp_path.rglob("*square*.nbc"))) == 2


FOREIGN = """
from bitboard2048.jit.compiler import kernel, method
@method
def answer(form): ...
@kernel
def ask(forms):
    return answer(forms[0])
"""


def test_code_with_a_method_from_outside_the_package_is_not_kept(tmp_path):
    (tmp_path / "asking.py").write_text(FOREIGN)
    code = "from asking import ask; from form import Form; print(ask((Form(0),)))"
    for number in ("1", "22"):
        form = f"class Form(NamedTuple):\n unused: int\n def answer(self): return {number}"
        (tmp_path / "form.py").write_text(f"from typing import NamedTuple\n{form}")
        assert python(code, cwd=tmp_path) == number


def test_code_compiled_with_other_settings_is_kept_apart(install):
    _, probe = install
    hits = [probe(**settings)[2] for settings in ({"NUMBA_BOUNDSCHECK": "1"}, {}) * 2]
    assert hits == ["0", "0", "1", "1"]


@pytest.mark.parametrize(
    "change",
    ["del caching.FunctionCache", "caching.FunctionCache.__init__ = lambda self, new, name: None"],
)
def test_it_runs_uncached_if_the_private_classes_of_numba_change(change):
    code = f"import numba; numba.njit(lambda: 0)(); from numba.core import caching; {change}{PROBE}"
    assert python(code).split()[1:] == ["2", "0"]


TOGETHER = """
import numpy as np
from bitboard2048._util import waiting
from bitboard2048.batch.kernels import gains, transpose
from bitboard2048.jit import ahead
ahead.usable_cores, waiting.may_start_compilers, told = lambda: 2, True, []
boards, out = np.array([0x110], np.uint64), np.zeros((1, 4), np.int64)
with waiting.told_of_compiling(lambda: told.append(1)):
    ahead.compile_together((transpose, boards, boards), (gains, out, boards))
    before = len(told)
    gains(out, boards)
print(out.sum(), before > 0, len(told) - before)
"""


def test_another_process_compiles_into_the_cache(tmp_path):
    runs = [python(TOGETHER, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) for _ in range(2)]
    assert runs == ["8 True 0", "8 False 0"]


def test_the_public_functions_are_first_class():
    code = """
import numba, numpy as np
from bitboard2048 import jit
kind = numba.types.FunctionType(numba.int64(numba.uint64))
ask = numba.njit(numba.int64(kind, numba.uint64))(lambda function, bits: function(bits))
print(ask(jit.count_empty, np.uint64(0x31)), ask(jit.max_exponent, np.uint64(0x31)))"""
    assert python(code) == "14 3"
