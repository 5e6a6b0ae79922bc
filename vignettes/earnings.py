# %% [markdown]
# # Earnings: a skewed outcome with zeros
#
# The National Supported Work Demonstration gave a random part of its applicants a job for about a
# year. Did they earn more afterwards? These are the 445 men of Dehejia and Wahba's extract of
# LaLonde's data, from the `causaldata` package (in the `examples` extra).

# %%
from dataclasses import replace

import pandas as pd
from causaldata import nsw_mixtape

import pybartcausal as pbc
from pybartcausal import analysis, plots

data = nsw_mixtape.load_pandas().data
data["re78"].describe(percentiles=[0.25, 0.5, 0.9, 0.99]).round()

# %% [markdown]
# Three in ten earned nothing in 1978 (`re78`, in dollars), and the best paid earned over ten times
# the mean. No normal curve has that shape.
#
# ## Fit
#
# The call is the usual one. Treatment was randomised, so its chance is given.

# %%
formula = "re78 ~ age + educ + black + hisp + marr + nodegree + re74 + re75 | treat"
fit = pbc.bcf(formula, data, propensity=data["treat"].mean(), seed=1)
print(fit.summary())

# %% [markdown]
# The summary says that the [positive family](../outcomes.md) was chosen: one forest model for
# whether a man earned anything, and one for the logarithm of how much. The effect is still a
# difference in mean earnings, in dollars. It can also be had as a ratio of means.

# %%
fit.ate(scale="ratio").to_frame()

# %% [markdown]
# ## What the family changes
#
# Here is the same forest with one normal noise per arm.

# %%
even = replace(pbc.BcfPrior.of("default"), noise=pbc.NoisePrior())
normal = pbc.refit(fit, family="normal", prior=even)


def describe(model):
    lower = analysis.prediction_intervals(model).intervals["lower"]
    return {
        "ATE": model.ate().mean().iloc[0],
        "prediction intervals below zero": (lower < 0).sum(),
        "skewness of residuals": analysis.residual_checks(model).residuals["standardised"].skew(),
    }


both = pd.DataFrame({"positive": describe(fit), "normal": describe(normal)})
both.round(2)

# %% [markdown]
# The averages agree, as they should in an experiment. But the normal model expects negative
# earnings of nearly every man, and its residuals are far from normal. Those of the positive family
# lie along the line.

# %%
ax = analysis.residual_checks(fit).plot("normal")

# %% [markdown]
# ## For whom?
#
# The men's own effects have wide intervals, and a test on held-out rows finds no sign that they
# differ. With 445 noisy outcomes, the average is what these data can tell.

# %%
ax = plots.ranked(fit)

# %%
test = analysis.heterogeneity_test(fit)
print(test)
