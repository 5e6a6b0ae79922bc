# %% [markdown]
# # A real panel: unions and wages
#
# Vella and Verbeek followed 545 young men in the US National Longitudinal Survey of Youth from 1980
# to 1987. Men join and leave unions from year to year. What does a year in one do to that year's
# log wage? The data come from the `linearmodels` package (in the `examples` extra).

# %%
import pandas as pd
import statsmodels.formula.api as smf
from linearmodels.datasets import wage_panel

import pybartcausal as pbc
from pybartcausal import plots

data = wage_panel.load()
data[["nr", "year", "lwage", "union", "hours", "occupation", "educ"]].head(4)

# %% [markdown]
# ## Fit
#
# The panel is long, with a row for each man and year. Each year's forests see his earlier wages,
# union status and covariates without being told to. A row's own covariates are adjusted for, so the
# treatment must not affect them. Hours and occupation may respond to joining a union, so they enter
# through `lag()`.

# %%
fit = pbc.lbcf(
    "lwage ~ black + hisp + educ + exper + married + lag(hours) + factor(lag(occupation)) | union",
    data,
    id="nr",
    time="year",
    seed=1,
)
print(fit.summary())

# %% [markdown]
# A union year raises that year's wage by 6 to 7%, given the history before it. The correlations in
# the last table are each man's persistent wage level, which the model keeps apart from growth.
#
# ## Beside regressions
#
# Pooled regression compares different men, and credits the union with their lasting differences.
# Adjusting for last year's wage and status asks the question that `lbcf` asks, with straight lines.
# Fixed effects rest on another assumption: that what confounds is constant in time.

# %%
earlier = data.groupby("nr")[["lwage", "union"]].shift().add_prefix("last_")
rows = data.join(earlier).dropna()
covariates = "black + hisp + educ + exper + married + C(year)"


def regression(terms):
    model = smf.ols(f"lwage ~ union + {terms}", rows)
    result = model.fit(cov_type="cluster", cov_kwds={"groups": rows["nr"]})
    return {"estimate": result.params["union"], "sd": result.bse["union"]}


estimates = pd.DataFrame(
    {
        "pooled": regression(covariates),
        "last year adjusted": regression(f"{covariates} + last_lwage + last_union"),
        "fixed effects": regression("married + C(year) + C(nr)"),
        "lbcf": fit.ate().to_frame().iloc[0][["estimate", "sd"]],
    }
).T
estimates.round(3)

# %% [markdown]
# ## By year
#
# Each year's average is corrected by that year's own residuals, so its interval is wider than the
# overall one.

# %%
ax = plots.subgroups(fit, "year")

# %% [markdown]
# ## Overlap
#
# Union status is sticky: a man who has never been a member is unlikely to join. The average hardly
# moves when rows with an extreme chance of membership are left out.

# %%
ax = plots.overlap(fit)

# %%
fit.ate(trim=0.05).to_frame()

# %% [markdown]
# ## One man's path
#
# `trajectories()` has each row's expected wage, and the wage had that year alone been spent outside
# (`control`) or inside (`treated`) a union.

# %%
paths = fit.trajectories()
paths[paths["nr"] == 45].round(2)

# %%
ax = plots.steps(fit, 45)

# %% [markdown]
# These effects are one step ahead. For the effect of staying in a union for years, see
# [G-estimation](g_estimation.py).
