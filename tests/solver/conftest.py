import sys
from pathlib import Path

import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("BITBOARD2048_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def renames(monkeypatch):
    """The names that files are renamed to. As on Windows, neither file may be mapped by then."""
    names, replace = [], Path.replace

    def checked_replace(source, target):
        if sys.platform == "linux":
            lines = Path("/proc/self/maps").read_text().splitlines()
            assert not [line for line in lines if line.endswith((str(source), str(target)))]
        names.append(Path(target).name)
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", checked_replace)
    return names
