# %% [markdown]
# # Staggered adoption: castle laws and homicide
#
# In the 2000s, 21 US states widened the right to use lethal force in self-defence, in different
# years. Cheng and Hoekstra asked what that did to homicide. Their panel, of 50 states from 2000 to
# 2010, comes from the `causaldata` package (in the `examples` extra).

# %%
import statsmodels.formula.api as smf
from causaldata import castle

import pybartcausal as pbc
from pybartcausal import plots

data = castle.load_pandas().data
data[["sid", "year", "l_homicide", "post", "poverty", "l_income"]].head(4)

# %% [markdown]
# ## Fit
#
# `post` is 1 in a state's rows once it has the law. States that passed one had more homicide all
# along, which does no harm: each state's level is free. What must hold is that, without the laws,
# their log homicide rates would have moved in parallel with the other states'.

# %%
fit = pbc.did("l_homicide ~ 1 | post", data, id="sid", time="year", seed=1)
print(fit.summary())

# %% [markdown]
# The estimate is a rise of about 5%, with an interval that holds both no effect and twice that.
#
# ## The event study
#
# To the right of the dotted line are the effects, by years since the law. To its left are placebos,
# which should be near zero. The ends rest on one state each, hence their width.

# %%
plots.event_study(fit)

# %% [markdown]
# ## Trends that depend on covariates
#
# Poorer states may have had other trends. With covariates, trends need be parallel only among
# states that were alike in 2000, the year whose values count.

# %%
adjusted = pbc.did(
    "l_homicide ~ poverty + l_income + unemployrt + l_police | post",
    data,
    id="sid",
    time="year",
    seed=1,
)
adjusted.ate().to_frame()

# %%
plots.subgroups(adjusted, "cohort")

# %% [markdown]
# ## Against two-way fixed effects
#
# The usual regression compares each state with the mean of all its earlier years, and uses early
# adopters as controls for late ones. `did` does not use treated states as controls, and since these
# errors persist, it gives the last years before a law the most weight.

# %%
regression = smf.ols("l_homicide ~ post + C(sid) + C(year)", data).fit(
    cov_type="cluster", cov_kwds={"groups": data["sid"]}
)
regression.params["post"], regression.bse["post"]
