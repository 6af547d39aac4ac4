"""Closed terminals, signals, full disks and other trouble on the machine."""

import errno
import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from contextvars import copy_context
from pathlib import Path

import pytest

from bitboard2048 import Rules
from bitboard2048._util import machine, waiting
from bitboard2048._util.commands import is_closed_pipe, split_command
from bitboard2048._util.outputs import sole_writer
from bitboard2048.evaluation import evaluate
from bitboard2048.formats import Record
from bitboard2048.session.store import Store
from bitboard2048.solver.cache import file_lock
from bitboard2048.training import Network, train
from tests.support import COMMAND, DATA, posix_only, run, start, wait_until

TRAIN = ["train", "--network", "small", "--episodes", 10**8, "--out", "w"]


def in_terminal(*arguments, cwd):
    pexpect = pytest.importorskip("pexpect")
    command = [*COMMAND, *map(str, arguments)]
    return pexpect.spawn(
        command[0],
        command[1:],
        cwd=cwd,
        timeout=120,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )


@posix_only
@pytest.mark.parametrize(
    ("arguments", "keys", "sign"),
    [
        (["--plain", "--seed", 1, "--record", "out"], "up\nright\n", r"(?s)(Score.*){3}"),
        (
            ["follow", "2 2 / - -", "--plain", "--agent", "greedy", "--record", "out"],
            "1 1 2\n",
            r"(?s)left.*(left|right|up)",
        ),
        (
            ["evaluate", "montecarlo,playouts=2", "--games", 10**6, "--record-best", "out"],
            "",
            r"[1-9]\d/1000000",
        ),
        (
            ["evaluate", "greedy", "--games", 10**7, "--workers", 2, "--record-best", "out"],
            "",
            r"[1-9]\d/10000000",
        ),
        ([*TRAIN[:-1], "out"], "", "mean"),
    ],
)
def test_closing_the_terminal_saves(arguments, keys, sign, tmp_path):
    child = in_terminal(*arguments, cwd=tmp_path)
    child.send(keys)
    child.expect(sign)
    child.ptyproc.fileobj.close()
    wait_until(lambda: not child.isalive())
    assert (Network if "train" in arguments else Record).load(tmp_path / "out")


@posix_only
def test_no_storm_of_signals_loses_a_training(tmp_path):
    with start([*COMMAND, *TRAIN[:2], "01234,45678,89abc", *TRAIN[3:]], cwd=tmp_path) as process:
        assert "mean" in process.stderr.readline()
        while not (tmp_path / "w").exists() and process.poll() is None:
            for number in (signal.SIGINT, signal.SIGTERM):
                process.send_signal(number)
            time.sleep(0.0005)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert Network.load(tmp_path / "w").weights.any()


def test_a_finished_file_is_kept_if_it_cannot_take_its_place(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "chmod", refuse)
    train("01", 5, tmp_path / "w")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="is kept as") as caught:
        patch.setattr(Path, "replace", refuse)
        train("012", 5, tmp_path / "w", overwrite=True)
    leftover = tmp_path / ".w.0123abcd.tmp"
    leftover.write_text("from a save that was killed")
    train(episodes=5, out=tmp_path / "w", resume=True)
    kept = caught.value.strerror.split("kept as ")[1]
    assert Network.load(kept).patterns == ((0, 1, 2),) and not leftover.exists()


def test_one_output_has_one_writer(tmp_path):
    with sole_writer(tmp_path / "w"):
        done = run(*TRAIN, cwd=tmp_path)
    assert done.returncode == 2 and "another run is writing it" in done.stderr


def test_one_failed_file_stops_no_other(tmp_path):
    (tmp_path / "gone").mkdir()
    (tmp_path / "a.py").write_text(
        "import shutil\nplay = lambda board: shutil.rmtree('gone', True) or board.legal_moves()[0]"
    )
    files = ["--record-best", "gone/best", "--record-worst", "worst"]
    done = run("evaluate", "a.py:play", "--games", 2, *files, "--json", cwd=tmp_path)
    assert done.returncode == 1 and "gone/best" in done.stderr
    assert Record.load(tmp_path / "worst").score == min(json.loads(done.stdout)["scores"])


@posix_only
@pytest.mark.parametrize("command", [["evaluate", "--games", 1], ["analyze", "2 2", "--agent"]])
def test_nothing_that_an_agent_prints_reaches_the_json(command, tmp_path):
    (tmp_path / "loud.py").write_text("""
import atexit, ctypes, os, sys
atexit.register(print, "goodbye")
os.system("echo from a child")
def play(board):
    ctypes.CDLL(None).puts(b"from C")
    print("directly", file=sys.__stdout__)
    return board.legal_moves()[0]
""")
    done = run(*command, "loud.py:play", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)
    assert all(words in done.stderr for words in ("goodbye", "a child", "from C", "directly"))


@pytest.mark.parametrize("module", ["asyncio", "concurrent.futures"])
@pytest.mark.parametrize("workers", [1, 2])
def test_an_agent_that_is_cancelled_is_an_agent_that_failed(module, workers, tmp_path):
    (tmp_path / "a.py").write_text(f"import {module}\ndef play(_): raise {module}.CancelledError")
    done = run("evaluate", "a.py:play", "--workers", workers, cwd=tmp_path)
    assert done.returncode == 1 and "raised CancelledError" in done.stderr


@posix_only
@pytest.mark.parametrize("module", ["typer", "bitboard2048.tables", "numpy", "numba.core.types"])
def test_ctrl_c_during_imports_is_quiet(module):
    code = f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, about: event == "exec" and {module.replace(".", os.sep)!r}
    in about[0].co_filename and os.kill(os.getpid(), signal.SIGINT))
sys.argv[1:] = ["analyze", "2 2", "--agent", "greedy"]
from bitboard2048.cli import main
main()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


def test_without_the_compiler_there_is_a_message():
    done = run("analyze", DATA / "web-game-state.json", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert done.returncode == 1 and "NUMBA_DISABLE_JIT is set" in done.stderr


def test_a_shortage_shows_two_different_sizes():
    assert machine.shortage(1_310_900, 1_310_720, "room") == (
        "needs 1.3109 MB of room, and 1.3107 MB is free"
    )


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/box",
            "sys/fs/cgroup/pod/box/memory.max": "max",
            "sys/fs/cgroup/pod/box/cpu.max": "max 100000",
            "sys/fs/cgroup/pod/memory.max": "5000",
            "sys/fs/cgroup/pod/memory.current": "3000",
            "sys/fs/cgroup/pod/memory.stat": "anon 2000\ninactive_file 500",
            "sys/fs/cgroup/pod/cpu.max": "50000 100000",
        },
        {
            "proc/self/cgroup": "4:memory:/hidden\n3:cpu,cpuacct:/hidden",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "5000",
            "sys/fs/cgroup/memory/memory.usage_in_bytes": "2500",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "100000",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
        },
    ],
)
def test_a_containers_limits_count(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    assert (machine.free_memory(), machine.usable_cores()) == (2500, 1)


def full_disk(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_under_a_dataset_stops_no_game(tmp_path, monkeypatch):
    spool = type("Full", (io.BytesIO,), {"writelines": full_disk})
    monkeypatch.setattr("tempfile.TemporaryFile", lambda dir: spool())
    with pytest.raises(OSError, match=r"No space.*moves\.npz") as caught:
        evaluate("greedy", games=30, dataset=tmp_path / "moves.npz")
    assert caught.value.finished[0].games == 30


def test_writing_a_dataset_shows_progress_and_hears_ctrl_c(tmp_path):
    def advance(done, status):
        assert "dataset" in status
        signal.raise_signal(signal.SIGINT)

    def play():
        waiting.display.set(lambda total, things: nullcontext(advance))
        evaluate("greedy", games=3, dataset=tmp_path / "moves.npz")

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(InterruptedError) as caught:
        copy_context().run(play)
    signal.signal(signal.SIGINT, earlier)
    assert caught.value.finished[0].games == 3 and not list(tmp_path.glob("*.npz*"))


@posix_only
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
@pytest.mark.filterwarnings("ignore:flock not supported")
def test_a_file_system_without_locks_stops_nothing(number, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    with sole_writer(tmp_path / "a"), file_lock(tmp_path / "b", full_disk):
        (store := Store(tmp_path)).offer_best(Rules(), 8)
    assert not store.messages and Store(tmp_path).best(Rules()) == 8


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_save_whose_name_is_not_utf8_is_listed_and_opens(home):
    (home / "history").mkdir(parents=True)
    (home / "history" / os.fsdecode(b"caf\xe9.save")).write_bytes((DATA / "v1.save").read_bytes())
    [game] = json.loads(run("history", "--json").stdout)["games"]
    assert game["id"] in run("history").stdout
    assert run("replay", game["id"], "--verify").returncode == 0


def test_windows_paths_and_pipes():
    command = r"""C:\bin\py.exe "C:\my agents\a.py" 'D:\x' #1"""
    words = [r"C:\bin\py.exe", r"C:\my agents\a.py", r"D:\x", "#1"]
    assert split_command(command, windows=True) == words
    assert split_command(r"a\ b 'c d'", windows=False) == ["a b", "c d"]
    pipe, file = OSError(errno.EINVAL, "Invalid"), OSError(errno.EINVAL, "Invalid", "a?.txt")
    cases = (pipe, True), (pipe, False), (file, True)
    assert [is_closed_pipe(*case) for case in cases] == [True, False, False]
