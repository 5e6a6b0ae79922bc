import pytest

from r_compat.adapters.packages import install_command, is_installed


@pytest.fixture
def needs():
    """Skips unless a package from CRAN is there. dbarts and grf come with the test environment."""

    def needs(package):
        if package not in ("dbarts", "grf") and not is_installed(package):
            pytest.skip(f"only recordings of {package} are checked: {install_command(package)}")

    return needs


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    """A working folder in which R must leave nothing."""
    monkeypatch.chdir(tmp_path)
    yield
    assert not list(tmp_path.iterdir())
