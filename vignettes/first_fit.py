# %% [markdown]
# # A first causal fit
#
# Does quitting smoking make people gain weight? The NHANES I Epidemiologic Follow-up Study weighed
# 1,629 smokers in the early 1970s and again in 1982. The extract is that of Hernán and Robins'
# *Causal Inference: What If*, from the `causaldata` package (in the `examples` extra).

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

from causaldata import nhefs

import pybartcausal as pbc
from pybartcausal import analysis, plots

data = nhefs.load_pandas().data
data.groupby("qsmk")[["wt82_71", "age", "smokeintensity"]].mean().round(1)

# %% [markdown]
# Those who quit (`qsmk` is 1) gained about 2.5 kg more (`wt82_71`). They were also older, and older
# people gain less, so the raw gap is not the effect.
#
# ## Fit
#
# The formula is `outcome ~ covariates | treatment`. The covariates should hold every common cause
# of quitting and weight gain, and nothing that quitting itself changes. They need no squares,
# interactions or dummy columns.

# %%
fit = pbc.bcf(
    "wt82_71 ~ sex + race + age + education + smokeintensity + smokeyrs"
    " + exercise + active + wt71 | qsmk",
    data,
    seed=1,
)
print(fit.summary())

# %% [markdown]
# Quitting adds 3 to 4 kg. The ATE averages over everyone, the ATT over those who quit and the
# ATC over those who did not. The 63 people with no second weight tell the model nothing about the
# outcome, but have an effect like anyone else. An R-hat near 1 says that the four chains agree, and
# the doubly robust line is the ATE of the population that these people stand for.

# %%
ax = plots.effect_posterior(fit)

# %% [markdown]
# ## Are the arms comparable?
#
# The fit estimated each person's chance of quitting. Both arms cover nearly the same range, and
# weighting by that chance evens out the covariates.

# %%
ax = plots.overlap(fit)

# %%
ax = analysis.balance(fit).plot()

# %% [markdown]
# ## For whom?
#
# `effects()` has a posterior for each row, and `ate(by=...)` averages it within groups.

# %%
fit.effects().to_frame().head()

# %%
by_sex = fit.ate(by="sex")
by_sex.to_frame()

# %%
by_sex.contrast().to_frame()

# %%
ax = plots.subgroups(fit, "wt71")

# %% [markdown]
# Estimates for single rows always differ a little. To ask whether the differences are real, refit
# without each fifth of the data, and see whether the predicted effects hold up in the part left
# out. Here they do not: these data give no evidence that the effect varies.

# %%
scores = analysis.held_out_scores(fit, chains=1, burn=500)
print(analysis.heterogeneity_test(scores))

# %% [markdown]
# ## What if a confounder is missing?
#
# No fit can show that the covariates suffice. It can say how strong an unmeasured confounder would
# have to be to undo the result.

# %%
print(analysis.sensitivity(scores))

# %% [markdown]
# ## Keep the fit
#
# One file holds the whole analysis. `pybartcausal report nhefs.pbc` would turn it into a web page.

# %%
with TemporaryDirectory() as folder:
    fit.save(Path(folder) / "nhefs.pbc")
    again = pbc.load(Path(folder) / "nhefs.pbc")

again.effects(data.head(3).assign(age=[30, 50, 70])).to_frame()
