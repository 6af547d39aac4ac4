import json
import shlex
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from bitboard2048 import Rules, rng
from bitboard2048._util.processes import kill_family
from bitboard2048.agents import ExternalAgent
from bitboard2048.errors import AgentError
from bitboard2048.evaluation import evaluate
from tests.support import COMMAND, ROOT, posix_only, run, start, wait_until

pytestmark = posix_only


def program(folder, body):
    """An agent that starts a child, notes both their ids, and runs `body` for each board."""
    (folder / "agent.py").write_text(f"""
import os, subprocess, sys, time
child = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT)
with open({str(folder / "ids")!r}, "a") as file:
    print(os.getpid(), child.pid, file=file)
for line in sys.stdin:
    if line.startswith("board"):
        {body}
""")
    return f"exec:{shlex.join([sys.executable, str(folder / 'agent.py')])}"


def survivors(folder):
    alive = []
    for number in (folder / "ids").read_text().split():
        try:
            alive += [number] * (psutil.Process(int(number)).status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            continue
    return alive


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_example_plays_as_its_python_twin(tmp_path):
    subprocess.run(["cc", "-o", tmp_path / "in c", ROOT / "examples" / "corner.c"], check=True)
    twin = f"{ROOT / 'examples' / 'corner.py'}:play"
    for rules, workers in ((Rules(), 2), (Rules(3, 5, 3), 1)):
        result = evaluate(f"exec:'{tmp_path / 'in c'}'", rules, 10, 1, workers=workers)
        assert result.scores.tolist() == evaluate(twin, rules, 10, 1).scores.tolist()


def test_the_lines_are_those_of_the_protocol(tmp_path):
    script = f"tee {tmp_path}/heard | while read word rest; do [ $word = new ] || echo ' UP'; done"
    arguments = ["--board", "- - / 3 9", "--base", 3, "--max-moves", 1, "--games", 2, "--seed", 1]
    done = run("evaluate", f"exec:sh -c {shlex.quote(script)}", *arguments, "--json")
    seeds = map(rng.agent_seed, json.loads(done.stdout)["seeds"])
    assert (tmp_path / "heard").read_text() == "".join(
        f"new 2 2 3 {s}\nboard 0 0 3 9\n" for s in seeds
    )


@pytest.mark.parametrize(
    ("body", "words", "workers"),
    [
        ("sys.exit(3)", "exited with status 3", 1),
        (
            "print('hm', end='', flush=True); time.sleep(600)",
            "timeout of 2 s, after saying 'hm'",
            1,
        ),
        ("print('north', flush=True)", "said 'north'", 2),
        ("print('x' * 10**6, flush=True)", "said 'xxx", 1),
        ("print('left', flush=True)", "left, which is blocked", 1),
    ],
)
def test_a_failing_program_ends_the_run_and_leaves_nothing(body, words, workers, tmp_path):
    with pytest.raises(AgentError, match=f"(?s){words}.*seed=.*board: "):
        evaluate(program(tmp_path, body) + ",timeout=2", seed=1, workers=workers)
    wait_until(lambda: not survivors(tmp_path), 10)


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_leaves_nothing(workers, tmp_path):
    name = program(tmp_path, "time.sleep(600)")
    with start([*COMMAND, "evaluate", name, "--workers", workers, "--timeout", 600]) as process:
        wait_until(lambda: (tmp_path / "ids").exists() and survivors(tmp_path))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 130
    wait_until(lambda: not survivors(tmp_path), 10)


def test_a_family_that_is_still_growing_is_killed_whole(tmp_path):
    script = "for _ in $(seq 200); do sleep 60 & echo $! >>ids; done; wait"
    with start(["sh", "-c", script], cwd=tmp_path) as process:
        wait_until((tmp_path / "ids").exists)
        kill_family(process.pid)
    wait_until(lambda: not survivors(tmp_path), 10)


@pytest.mark.parametrize("name", ["exec:", "exec:no-such-program", "exec:sh 'open"])
def test_a_bad_command_is_refused_before_play(name):
    with pytest.raises(ValueError, match=r"no program|cannot read the command"):
        evaluate(name)


@posix_only
def test_a_program_that_cannot_run_or_has_gone_is_called_so(tmp_path):
    (program := tmp_path / "agent").write_text("#!/bin/sh\nsleep 100 &\nexit 3\n")
    with pytest.raises(ValueError, match="is not executable"):
        ExternalAgent(str(program))
    program.chmod(0o700)
    with pytest.raises(AgentError, match="exited with status 3"):
        evaluate(ExternalAgent(str(program), timeout=90), games=1)
