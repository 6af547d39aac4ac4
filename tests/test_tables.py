import subprocess
import sys

import numpy as np

from bitboard2048 import tables
from tests.support import ROOT, every_line, pack


def test_every_entry_follows_the_plain_rule():
    for row, (tiles, slid, gain) in enumerate(every_line()):
        mirrored = pack(tiles[::-1])
        assert tables.LEFT[row] == pack(slid)
        assert tables.RIGHT[mirrored] == pack(slid[::-1])
        assert tables.UP[row] == sum(tile << 16 * place for place, tile in enumerate(slid))
        assert tables.DOWN[mirrored] == sum(
            tile << 48 - 16 * place for place, tile in enumerate(slid)
        )
        assert tables.GAIN[row] == tables.GAIN[mirrored] == gain
        assert tables.LEGAL[row] & 1 == tables.LEGAL[mirrored] >> 1 == (slid != tiles)


def test_the_export_matches_the_pinned_checksums(tmp_path):
    command = [sys.executable, ROOT / "tables" / "export.py", tmp_path]
    subprocess.run(command, check=True)
    assert (tmp_path / "SHA256SUMS").read_text() == (ROOT / "tables" / "SHA256SUMS").read_text()
    assert np.load(tmp_path / "up.npy").tolist() == list(tables.UP)
    assert np.fromfile(tmp_path / "gain.bin", "<u4").tolist() == list(tables.GAIN)
    body = (
        (tmp_path / "bitboard2048_tables.h").read_text().split("_RIGHT[65536] = {")[1].split("}")[0]
    )
    assert [int(entry, 16) for entry in body.split(",")] == list(tables.RIGHT)
