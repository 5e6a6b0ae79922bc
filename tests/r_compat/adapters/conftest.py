import pytest


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    """A working folder in which R must leave nothing."""
    monkeypatch.chdir(tmp_path)
    yield
    assert not list(tmp_path.iterdir())
