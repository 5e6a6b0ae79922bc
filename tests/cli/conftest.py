import shlex

import pytest
from click.testing import CliRunner

from pybartcausal.cli.commands import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command line in an empty folder. It must succeed, or fail with the words `error`."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, error=None):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert (result.exit_code == 0) == (error is None), result.stderr
        assert (error or "") in result.stderr
        return result

    return invoke
