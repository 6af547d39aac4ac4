from pathlib import Path

import numpy as np
import pytest

from bitboard2048.errors import FormatError, NewerVersionError
from bitboard2048.tensor_file import (
    ENDGAME,
    is_from_newer_release,
    open_tensors,
    unmap,
    write_tensors,
)

WORDS = {"words": np.arange(100, dtype=np.uint64)}


@pytest.mark.parametrize("bytes_cut", [0, 100])
@pytest.mark.parametrize(
    ("file_format", "version", "is_newer"),
    [(ENDGAME, 2, True), ("bitboard2048 openings", 1, True), (ENDGAME, 0, False), ("pt", 9, False)],
)
def test_a_newer_file_is_told_from_a_damaged_one(
    tmp_path, file_format, version, is_newer, bytes_cut
):
    path = tmp_path / "table"
    write_tensors(path, file_format, WORDS, {}, version)
    path.write_bytes(path.read_bytes()[: -bytes_cut or None])
    with pytest.raises(FormatError) as raised:
        open_tensors(path, ENDGAME)
    assert raised.type is (NewerVersionError if is_newer else FormatError)
    assert is_from_newer_release(path) == is_newer


def test_a_missing_or_garbled_file_is_not_newer(tmp_path):
    path = tmp_path / "table"
    assert not is_from_newer_release(path)
    for header in (b"", b"[1]", b'{"__metadata__": 3}', b"[" * 100_000, b"\xff"):
        path.write_bytes(len(header).to_bytes(8, "little") + header)
        assert not is_from_newer_release(path)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's list of mappings")
def test_unmap_releases_the_file_while_views_remain(tmp_path):
    path, mappings = tmp_path / "table", Path("/proc/self/maps")
    write_tensors(path, ENDGAME, WORDS, {})
    words = open_tensors(path, ENDGAME).read("words", np.uint64, (100,), mapped=True)
    assert str(path) in mappings.read_text()
    unmap(words[10:].view(np.uint8))
    assert str(path) not in mappings.read_text()
