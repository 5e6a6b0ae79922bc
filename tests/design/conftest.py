import numpy as np
import pandas as pd
import pytest

from pybartcausal.design import build


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    columns = {
        "y": rng.normal(size=12),
        "a": rng.uniform(1, 2, 12),
        "b": rng.normal(size=12),
        "g": list("uvw") * 4,
        "z": [0, 1] * 6,
    }
    return pd.DataFrame(columns, index=range(100, 112))


@pytest.fixture
def fit():
    """Build a formula's right-hand side over the given columns, with an outcome added."""

    def fit(terms, **columns):
        frame = pd.DataFrame(columns)
        return build(f"y ~ {terms}", frame.assign(y=np.sqrt(np.arange(len(frame)))), causal=False)

    return fit
