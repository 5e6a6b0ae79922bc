"""Two real analyses. The data come from linearmodels and causaldata: the `examples` extra."""

from causaldata import nhefs
from linearmodels.datasets import wage_panel

import pybartcausal as pbc

# Vella and Verbeek's 545 young men, 1980 to 1987. Hours and occupation may respond to joining a
# union, so they enter with last year's values.
wages = pbc.lbcf(
    "lwage ~ black + hisp + educ + exper + married + lag(hours) + factor(lag(occupation)) | union",
    wage_panel.load(),
    id="nr",
    time="year",
    seed=1,
)
print(wages.summary(), end="\n\n\n")

# The NHANES I Epidemiologic Follow-up Study, as in Hernán and Robins' "Causal Inference: What If".
weight = pbc.bcf(
    "wt82_71 ~ sex + race + age + factor(education) + smokeintensity + smokeyrs"
    " + factor(exercise) + factor(active) + wt71 | qsmk",
    nhefs.load_pandas().data,
    seed=1,
)
print(weight.summary())
