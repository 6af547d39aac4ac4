"""A real scheduler and workers, each a process of its own on the loopback address."""

import json
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest

from bitboard2048.errors import ClusterError
from bitboard2048.evaluation import evaluate, workers
from tests.support import COMMAND, ROOT, run, start, wait_until

distributed = pytest.importorskip("distributed")

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, its process, and a way to add a worker."""
    processes, file = [], tmp_path / "scheduler.json"

    def launch(*arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOCAL]
        processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path))
        return processes[-1]

    try:
        scheduler = launch("scheduler", "--port", 0, "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        yield address, scheduler, lambda: launch("worker", address, "--nthreads", 1, "--no-nanny")
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_scores_are_the_same_with_a_worker_killed_midway(cluster, tmp_path):
    address, _, add_worker = cluster
    victim, _ = add_worker(), add_worker()
    agent = tmp_path / "agent.py"
    agent.write_text(f"""
import os, pathlib, time
class Player:
    def start_game(self, rules, seed):
        pathlib.Path({str(tmp_path)!r}, str(os.getpid())).touch()
        if os.getpid() == {victim.pid}:
            time.sleep(600)  # so that it dies holding a game
    def __call__(self, board):
        return board.legal_moves()[0]
""")
    name = f"{agent}:Player"
    expected = evaluate(name, games=60, seed=1).scores

    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=120)
    watcher = threading.Thread(
        target=lambda: (wait_until((tmp_path / str(victim.pid)).exists), victim.kill())
    )
    watcher.start()
    result = evaluate(name, games=60, seed=1, scheduler=address)
    watcher.join()
    assert victim.wait(30) != 0 and np.array_equal(result.scores, expected)
    batched = f"{ROOT / 'examples' / 'batched.py'}:Roomy"
    here, there = (
        evaluate(batched, games=64, seed=1, batch_size=1, scheduler=at) for at in (None, address)
    )
    assert np.array_equal(here.scores, there.scores)
    on_cluster = evaluate("random", games=100_000, seed=1, scheduler=address)
    assert np.array_equal(on_cluster.scores, evaluate("random", games=100_000, seed=1).scores)


@pytest.mark.slow
def test_a_cluster_with_no_worker_or_a_lost_scheduler_is_an_error(cluster, monkeypatch):
    address, scheduler, add_worker = cluster
    with monkeypatch.context() as patch, pytest.raises(ClusterError, match="no worker"):
        patch.setattr(workers, "_NO_WORKER_SECONDS", 0.5)
        evaluate("greedy", scheduler=address)
    add_worker()
    command = ["evaluate", "greedy", "--games", 10**7, "--scheduler", address, "--json"]
    with start([*COMMAND, *command]) as process:
        assert "games" in process.stderr.readline()
        scheduler.kill()
        out, errors = process.communicate(timeout=120)
    assert process.returncode == 1 and "lost the Dask" in errors and "Traceback" not in errors
    assert json.loads(out)["partial"] and json.loads(out)["games"] > 0


@pytest.mark.slow
def test_an_unreachable_scheduler_is_a_clear_error():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held but not listening, so nothing else can answer there
        done = run("evaluate", "greedy", "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert done.returncode == 1 and "cannot reach a Dask scheduler" in done.stderr
