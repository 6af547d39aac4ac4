import gc

import pytest
from hypothesis import settings

gc.set_threshold(50_000)  # as the command does: compiling makes very many objects
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=80)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def solutions(tmp_path_factory):
    """No test sees the real cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BITBOARD2048_CACHE", str(tmp_path_factory.mktemp("solutions")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees a real player's state, or the colour settings of whoever runs it."""
    folder = tmp_path / "home"
    monkeypatch.setenv("BITBOARD2048_HOME", str(folder))
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """A briefly trained network's file."""
    from bitboard2048.training import train

    path = tmp_path_factory.mktemp("weights") / "small.safetensors"
    train("small", 3000, path, seed=1)
    return path
