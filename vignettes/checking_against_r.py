# %% [markdown]
# # Checking against R
#
# `r_compat.compare` runs a fit's model here and in R, with matched priors, and judges each gap
# against Monte Carlo error. This page needs R with dbarts and grf, and the `r` extra.
# `r_compat.doctor()` lists what is installed, with the command for each missing piece.

# %%
import numpy as np
import pandas as pd

import pybartcausal as pbc
import r_compat
from pybartcausal import plots
from r_compat import adapters

study = pbc.datasets.questionnaire(seed=1)
formula = "stress ~ gender + age + grade + school | high_employment"
fit = pbc.bart_ite(formula, study.data, preset="paper", seed=1)

# %% [markdown]
# ## The same model in both
#
# `bart_ite` is one BART for each arm, so R's side is two runs of dbarts. Two correct samplers never
# give the same numbers. The question is whether they differ by more than their own chains do.

# %%
comparison = r_compat.compare(fit, burn=500, thin=5, seed=1)
print(comparison.summary())

# %%
figure = comparison.plot()

# %% [markdown]
# ## R's estimators, with our formulas
#
# The adapters run the real R package, and return results with the methods of ours. grf's causal
# forest is a different method, so it is a second opinion, and need not agree row by row.

# %%
forest = adapters.grf(formula, study.data, seed=1)
averages = pd.concat({"bart_ite": fit.ate().to_frame(), "grf": forest.ate().to_frame()})
averages.round(2)

# %%
pd.DataFrame(
    {
        "bart_ite": fit.effects().mean(),
        "grf": forest.effects().mean(),
        "truth": study.truth["effect"],
    }
).corr().round(2)

# %% [markdown]
# ## Trees grown in R
#
# `from_dbarts` loads a dbarts fit's trees, from an adapter, an rpy2 object or an `.rds` file. The
# predictions are then R's own, up to rounding, and everything here works on them.

# %%
in_r = adapters.dbarts("stress ~ anxiety + research + family", study.data, chains=1, seed=1)
imported = r_compat.from_dbarts(in_r)
gap = np.abs(imported.predict().mean() - in_r.predict().mean()).max()
print(f"Largest difference from R's predictions: {gap:.1g}")

# %%
ax = plots.shap_summary(imported)

# %% [markdown]
# [R side by side](../r.md) says what each estimator is compared with, and the known differences.
