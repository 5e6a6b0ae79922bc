# %% [markdown]
# # Porting an R script
#
# `r_compat` has the functions of dbarts, bcf, bartCause, bartMachine and gesttools under their R
# names, with R's arguments, defaults and fields. They run on this package's sampler, and need no R.
# Port a script line by line first, and move to formulas afterwards.
#
# | In R | In Python |
# |---|---|
# | `x.test`, `fit$yhat.test.mean` | `x_test`, `fit.yhat_test_mean` |
# | `TRUE`, `NULL` | `True`, `None` |
# | `set.seed(1)` | `seed=1` in the call; the draws are not R's |
# | A bare formula or column name | The same in quotes |
#
# ## The script
#
# It estimates the propensity with dbarts, fits bcf, and checks the answer with bartCause.
#
# ```r
# x <- model.matrix(~ gender + age + grade + school, students)[, -1]
# y <- students$stress
# z <- students$high_employment
#
# treatment <- dbarts::bart(x, z, verbose = FALSE)
# pihat <- colMeans(pnorm(treatment$yhat.train))
#
# forest <- bcf::bcf(y, z, x, x, pihat, nburn = 1000, nsim = 500)
# ate <- rowMeans(forest$tau)
# quantile(ate, c(0.025, 0.5, 0.975))
#
# check <- bartCause::bartc(stress, high_employment, gender + age + grade + school,
#                           data = students, n.chains = 4)
# summary(check, target = "cate")
# ```
#
# ## Line by line

# %%
import numpy as np
import pandas as pd
from scipy.stats import norm

import pybartcausal as pbc
from r_compat import bartCause, bcf, dbarts

students = pbc.datasets.questionnaire(seed=1).data

x = pd.get_dummies(students[["gender", "age", "grade", "school"]], drop_first=True, dtype=float)
y = students["stress"]
z = students["high_employment"]

treatment = dbarts.bart(x, z, verbose=False, seed=1)
pihat = norm.cdf(treatment.yhat_train).mean(axis=0)

forest = bcf.bcf(y, z, x, x, pihat, nburn=1000, nsim=500, random_seed=1, verbose=False)
ate = forest.tau.mean(axis=1)
np.quantile(ate, [0.025, 0.5, 0.975]).round(2)

# %%
check = bartCause.bartc(
    "stress",
    "high_employment",
    "gender + age + grade + school",
    data=students,
    n_chains=4,
    seed=1,
    verbose=False,
)
print(bartCause.summary(check, target="cate"))

# %% [markdown]
# Matrices keep R's shapes: `forest.tau` is draws by rows. An argument that is not offered raises an
# error that says so. [Coming from R](../migration/index.md) goes through each package.
#
# ## With a formula
#
# One call replaces the model matrix, the propensity model and the forest. `preset="paper"` keeps
# the prior of R's bcf.

# %%
formula = "stress ~ gender + age + grade + school | high_employment"
same = pbc.bcf(formula, students, preset="paper", seed=1)
same.ate().to_frame()

# %% [markdown]
# Without the preset you get this package's [default model](../models.md). Groups, new rows, plots
# and saving then work by column name.

# %%
fit = pbc.bcf(formula, students, seed=1)
fit.ate(by="gender").to_frame()
