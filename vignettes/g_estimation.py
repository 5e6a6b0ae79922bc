# %% [markdown]
# # G-estimation of a course of treatment
#
# In this simulated panel, treatment `A` raises a covariate `L` at the next wave, and `L` drives
# both later treatment and the outcome `Y`. Each wave's treatment adds 1 to that wave's outcome and
# to every later one, so three waves of treatment add 3 to the last.

# %%
import statsmodels.formula.api as smf

import pybartcausal as pbc

panel = pbc.datasets.gesttools_panel(2000, seed=1)
panel.head(6).round(2)

# %% [markdown]
# ## Why one regression fails
#
# Leave `L` out, and it confounds. Put it in, and it blocks the part of the earlier treatments'
# effects that runs through it. Neither row below is the true 1, 1, 1.

# %%
wide = panel.pivot(index=["id", "U"], columns="time")
wide = wide.set_axis([f"{name}{time}" for name, time in wide], axis=1).reset_index()
regressions = {
    name: smf.ols(f"Y3 ~ A1 + A2 + A3 + U {terms}", wide).fit().params[["A1", "A2", "A3"]]
    for name, terms in {"without L": "", "with L": "+ L1 + L2 + L3"}.items()
}
for name, slopes in regressions.items():
    print(f"{name:>10}: {slopes.round(2).to_dict()}")

# %% [markdown]
# ## `gest`
#
# G-estimation works backwards. It finds the effect of the latest treatment, removes it from the
# outcome, and goes on to the treatment before, adjusting each only for what preceded it.

# %%
keys = {"id": "id", "time": "time"}
fit = pbc.gest("Y ~ U + L | A", panel, **keys)
print(fit.summary())

# %% [markdown]
# Their sum is the effect of treating throughout, against never.

# %%
fit.sustained().to_frame()

# %% [markdown]
# If the effect is thought to be the same at every lag, `pooled=True` estimates it more tightly.
# `bootstrap=` resamples units in place of the analytic interval.

# %%
pooled = pbc.gest("Y ~ U + L | A", panel, **keys, pooled=True, bootstrap=500, seed=1)
pooled.confint()

# %% [markdown]
# ## Drop-out
#
# Units that leave are made up for by weighting those like them who stay. Here a quarter leave at
# each wave, and `C` marks when.

# %%
thinned = pbc.datasets.gesttools_panel(2000, seed=1, censoring=True)
pbc.gest("Y ~ U + L | A", thinned, **keys, censored="C").confint()

# %% [markdown]
# ## `ltmle`
#
# LTMLE compares two whole regimes, and assumes no form for the effect. It pays for that by needing
# units that followed each. Few were never treated, so its interval is wider, and it warns when they
# are very few.

# %%
regimes = pbc.ltmle("Y ~ U + L | A", panel, **keys)
print(regimes.summary())

# %% [markdown]
# A regime may also be a rule. This one treats only when `L` is high.

# %%
pbc.ltmle("Y ~ U + L | A", panel, **keys, regime="L > 2", reference=1).ate()

# %% [markdown]
# [G-estimation and LTMLE](../g-methods.md) has the other options, among them effects that vary
# with a covariate, doses, survival, and units in schools or clinics.
