"""A table's file: nothing is lost, and nothing damaged is believed."""

import json
import random
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bitboard2048.errors import NewerVersionError
from bitboard2048.solver import solve
from bitboard2048.solver.endgames import building
from bitboard2048.solver.listing import cached_files
from tests.support import COMMAND, DATA, posix_only, run, start, wait_until

TINY, TINY_BOARD = "xxxx/xxxx/xxx-/----", "x x x x / x x x x / x x x 2 / 4 2 - 2"
SMALL = "xxxx/xxxx/x---/----"
NINE_FREE = "x x x x / x x x - / - - - - / - - - -"
SOLVE = ("solve", "--formation", NINE_FREE, "--goal", 16, "--json")


def test_the_frozen_sample_is_used_as_it_is_and_is_what_any_machine_makes(folder):
    made = solve(TINY, 16).path
    assert made.read_bytes() == (DATA / "v1.endgame").read_bytes()
    assert made.name == "endgame-171e3a61657607b3.v1.safetensors"
    table = solve(TINY, 16, progress=lambda *_: pytest.fail("it was solved again"))
    assert list(table.values(TINY_BOARD).values()) == pytest.approx(
        [0.512544, 0.46405, 0.900202], abs=1e-6
    )


@pytest.mark.parametrize("share", [0.02, 0.5, 0.999])
def test_a_build_goes_on_from_its_last_whole_layer_to_the_same_bytes(folder, monkeypatch, share):
    path = solve(SMALL, 64).path
    whole, layers, value = path.read_bytes(), set(), building._Build._value
    path.unlink()
    path.with_suffix(".part").write_bytes(whole[: int(share * len(whole))] + b"torn" * 9)
    monkeypatch.setattr(building, "usable_cores", lambda: 3)
    monkeypatch.setattr(building._Build, "_value", lambda *a: layers.add(a[1]) or value(*a))
    assert solve(SMALL, 64).path.read_bytes() == whole and not path.with_suffix(".part").exists()
    assert len(layers) in {0.02: range(90, 98), 0.5: range(30, 80), 0.999: range(1, 15)}[share]


def test_damage_anywhere_is_mended_and_never_gives_a_wrong_chance(folder, renames):
    table, chance = solve(TINY, 16), random.Random(1)
    free = np.random.default_rng(1).integers(0, 8, (40_000, 5), np.uint64)
    boards = (free << np.arange(44, 64, 4, dtype=np.uint64)).sum(axis=1) | np.uint64(2**44 - 1)
    path, right, good = table.path, table.batch_values(boards), table.path.read_bytes()
    places = [chance.randrange(building.HEADER_BYTES, len(good)) for _ in range(25)]
    flipped = [good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :] for at in [*places, 4104, 60]]
    for bad in (*flipped, good[:-8], good[:4096] + bytes(len(good) - 4096), b""):
        path.unlink()
        path.write_bytes(bad)
        with pytest.warns(UserWarning, match="is damaged"):
            table = solve(TINY, 16)
            assert np.array_equal(table.batch_values(boards), right, equal_nan=True)
            table._check()
        assert path.read_bytes() == good


def damage(path):
    """Spoil the last block in place, as a failing disk would."""
    with path.open("rb+") as file:
        file.seek(-8, 2)
        file.write(b"spoiled!")


def test_a_damaged_table_is_unmapped_by_all_its_users_before_it_is_renamed(folder, renames):
    tables = [solve(TINY, 16) for _ in range(3)]
    path, right = tables[0].path, tables[0].values(TINY_BOARD)
    good = path.read_bytes()
    damage(path)
    with pytest.warns(UserWarning, match="is damaged") as warned:
        for table in tables:
            table._check()
    part = path.with_suffix(".part")
    assert [name for name in renames if "endgame-" in name] == [path.name, part.name, path.name]
    assert len(warned) == 1 and path.read_bytes() == good
    assert [table.values(TINY_BOARD) for table in tables] == [right] * 3


def test_a_repair_waits_for_a_thread_that_is_reading(folder, renames):
    table, reading = solve(TINY, 16), threading.Event()
    damage(table.path)

    def slow_reader(probe):
        reading.set()
        wait_until(lambda: table._file._probe is None)  # the repair has begun
        assert not table.path.with_suffix(".part").exists()
        return probe.blocks.words[-1:].tobytes() == b"spoiled!"  # it is still mapped

    with ThreadPoolExecutor(1) as pool, pytest.warns(UserWarning, match="is damaged"):
        reader = pool.submit(table._reading, slow_reader)
        assert reading.wait(60)
        table._check()
        reader.result()


@pytest.mark.parametrize(
    ("newer_suffix", "beside_a_damaged_one"),
    [(".safetensors", False), (".part", False), (".part", True)],
)
def test_a_table_from_a_newer_version_is_left_as_it_is(folder, newer_suffix, beside_a_damaged_one):
    path = solve(TINY, 16).path
    good = path.read_bytes()
    path.unlink()
    newer = good.replace(b'"version":"1"', b'"version":"2"')
    path.with_suffix(newer_suffix).write_bytes(newer[:5000] if newer_suffix == ".part" else newer)
    if beside_a_damaged_one:
        path.write_bytes(good[:-8] + b"spoiled!")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with pytest.raises(NewerVersionError, match="made by a newer bitboard2048"):
        solve(TINY, 16)._check()
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
    assert [file.path.suffix for file in cached_files() if file.newer] == [newer_suffix]


def test_another_table_under_its_name_is_not_believed(folder):
    table, other = solve(TINY, 16), solve(TINY, 32)
    path, right = table.path, table.values(TINY_BOARD)
    path.unlink()
    shutil.copy(other.path, path)
    with pytest.warns(UserWarning, match="is damaged"):
        assert solve(TINY, 16).values(TINY_BOARD) == right != other.values(TINY_BOARD)


def test_two_processes_build_it_once(folder):
    processes = [start([*COMMAND, *SOLVE]) for _ in range(2)]
    outs, errors = zip(*(process.communicate(timeout=200) for process in processes), strict=True)
    first, second = map(json.loads, outs)
    assert first["states"] == second["states"] and first["bytes"] == second["bytes"]
    assert sum("solving x" in text for text in errors) == 1


@posix_only
def test_a_full_disk_ctrl_c_and_a_kill_each_keep_what_is_done(folder):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_000,) * 2)

    whole = solve(NINE_FREE, 16).path
    content, part = whole.read_bytes(), whole.with_suffix(".part")
    whole.unlink()
    done = run(*SOLVE, preexec_fn=small_disk)
    assert done.returncode == 1 and "the layers so far are kept" in done.stderr
    assert f'"{NINE_FREE}" --goal 16 (unfinished)' in run("solve", "--list").stdout
    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        before = part.stat().st_size
        with start([*COMMAND, *SOLVE]) as process:
            wait_until(lambda least=before + 1e6: part.stat().st_size > least)
            process.send_signal(stop)
            _, errors = process.communicate(timeout=60)
        assert process.returncode == status and "Traceback" not in errors
    assert json.loads(run(*SOLVE).stdout)["bytes"] == len(content) and whole.read_bytes() == content
