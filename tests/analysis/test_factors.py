import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from pybartcausal.datasets.questionnaire import SCALES

DATA = pbc.datasets.questionnaire(seed=0).data
PSYCH = """function(x) {
  k <- psych::KMO(x); b <- suppressMessages(psych::cortest.bartlett(x))
  c(k$MSA, b$chisq, b$df, b$p.value, k$MSAi)
}"""


@pytest.mark.r
@pytest.mark.parametrize(("rows", "gaps"), [(383, 0), (383, 0.1), (25, 0)])
def test_it_matches_psych(rows, gaps):
    from rpy2 import robjects
    from rpy2.robjects import numpy2ri

    scales = DATA[list(SCALES)].head(rows).astype(float)
    scales = scales.mask(np.random.default_rng(0).random(scales.shape) < gaps)
    with (robjects.default_converter + numpy2ri.converter).context():
        expected = robjects.r(PSYCH)(scales.to_numpy())
    result = pbc.analysis.factorability(scales)
    found = [*result.tests.iloc[0], *result.adequacy.loc[list(SCALES), "kmo"]]
    np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_two_columns_have_a_measure_of_a_half():
    assert pbc.analysis.factorability(DATA, ["age", "grade"]).kmo == pytest.approx(0.5)


def test_columns_that_are_left_out_or_unusable_are_named():
    assert "left out: 'gender', 'school'" in repr(pbc.analysis.factorability(DATA))
    scales = DATA[["peer", "family"]]
    for extra, message in ((scales.sum(axis=1), "'extra' follows"), (1, "'extra' has no")):
        with pytest.raises(pbc.DataError, match=message):
            pbc.analysis.factorability(pd.DataFrame(scales).assign(extra=extra))
    with pytest.raises(pbc.DataError, match="gender"):
        pbc.analysis.factorability(DATA, ["age", "gender"])
