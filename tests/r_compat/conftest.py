import numpy as np
import pandas as pd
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
def study():
    """The effect of z is 2, and the noise sd 0.5."""
    rng, n = np.random.default_rng(0), 150
    a, b = rng.uniform(size=(2, n))
    f, g = rng.choice(["u", "v", "w"], n), rng.choice(["no", "yes"], n)
    z = rng.binomial(1, 0.3 + 0.4 * a)
    y = 4 * a + (f == "v") + 2 * z + rng.normal(0, 0.5, n)
    columns = {"a": a, "f": f, "g": g, "b": b, "z": z, "y": y}
    return pd.DataFrame(columns, index=rng.permutation(n) + 1000)


@pytest.fixture
def pyplot():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")
