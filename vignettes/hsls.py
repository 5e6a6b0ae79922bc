# %% [markdown]
# # Part-time work and growth in mathematics
#
# This is the analysis in section 5 of the longitudinal BCF paper. It asks how much students'
# achievement grows between grades 9 and 11, and what working over 20 hours a week does to that
# growth. The paper uses the High School Longitudinal Study of 2009 (HSLS). This page uses invented
# students, made to show the paper's findings, so it tests the method and not those findings. The
# [last section](#the-public-file) reads the real file.

# %%
import pandas as pd
from matplotlib import pyplot as plt

import pybartcausal as pbc
from pybartcausal import plots

study = pbc.datasets.hsls_like(21_000, seed=1, covariates=8)
study.data.head(4).round(2).T

# %% [markdown]
# The data have what makes the real study awkward, and none of it needs preparing:
#
# | In the data | In the model |
# |---|---|
# | Achievement is five plausible values | `plausible_values` runs a chain on each, and pools |
# | Students have sampling weights | `survey_weights` weights the averages |
# | Covariates have gaps | Trees send missing values down a branch |
# | `work` is missing for 3% | It is drawn along with the model |
# | One student in nine drops out | Those students inform the baseline only |
#
# ## Fit
#
# The paper ran 3,000 sweeps of burn-in and 2,000 more. This run is shorter, to keep the page quick.

# %%
model = {
    "id": "id",
    "time": "wave",
    "plausible_values": ["math1", "math2", "math3", "math4", "math5"],
    "survey_weights": "weight",
}
fit = pbc.lbcf("math1 ~ . | work", study.data, **model, burn=500, draws=150, thin=4, seed=1)
print(fit.summary())

# %% [markdown]
# ## Growth (the paper's figures 3 and 4)
#
# Without work, achievement grows by about 0.6 on average, and by far more for some than for others.

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
plots.growth_posterior(fit, ax=left)
ax = plots.growth_histogram(fit, ax=right)

# %% [markdown]
# Students who start ahead grow more, so the gap widens.

# %%
ax = plots.growth_against(fit)

# %% [markdown]
# Each forest's splits show what it leans on. In the paper, growth splits mostly on the first score.
# The default model puts a student's lasting, unexplained level in the noise, where it appears as
# the correlation between waves, so it explains growth by covariates. `preset="paper"` fits the
# published model; [the model's page](../longitudinal.md) compares the two.

# %%
ax = plots.importance(fit)

# %% [markdown]
# ## The effect of work (figures 5 and 6)
#
# Work costs about 0.07 on average. The students' own effects have a tail to the right.

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
plots.effect_posterior(fit, ax=left)
ax = plots.effect_histogram(fit, ax=right)

# %% [markdown]
# That tail is the students who did not feel, in grade 9, that they belonged at school.

# %%
ax = plots.effect_against(fit, "belonging", at=1)

# %% [markdown]
# A scatter of estimates hides their uncertainty, which is large: few of these students work. A
# small group's average also needs longer chains than the overall one, so check its R-hat.
# The last row is the students who did not say whether they belonged.

# %%
belonging = study.data.groupby("id")["belonging"].transform("first")
group = pd.cut(belonging, [-9, -1.3, 9], labels=["low", "other"])
fit.ate(by=group).table().round(3)

# %% [markdown]
# ## As a difference in differences (figure 7)
#
# The dashed line is where the working students would have ended without work.

# %%
ax = plots.trajectories(fit)

# %% [markdown]
# ## Against the truth

# %%
truth, weight = study.truth.dropna(), study.data["weight"]
estimates = {"growth": fit.growth().mean(), "effect": fit.effects().mean()}
scores = pd.DataFrame(
    {
        name: {
            "true average": truth[name].dot(weight[truth.index]) / weight[truth.index].sum(),
            "estimated average": estimate.dot(weight[truth.index]) / weight[truth.index].sum(),
            "correlation over students": estimate.corr(truth[name]),
        }
        for name, estimate in estimates.items()
    }
)
scores.round(3)

# %% [markdown]
# ## The public file
#
# The US National Center for Education Statistics publishes the HSLS:09 public-use student file. It
# has a row per student, the wave's number in each column's name, and negative codes for missing
# values. This function turns its CSV form into a panel like the one above. It is tested on a mock
# file with these columns, not on the real one, so check the names and codes against the codebook.


# %%
def read_hsls(path):
    steady = {
        "X1SEX": "sex",
        "X1DUALLANG": "language",
        "X1CONTROL": "school",
        "X1PAREDU": "parent_education",
        "X1SCHOOLBEL": "belonging",
    }
    varying = {f"math{k}": f"X{{}}TXMTH{k}" for k in range(1, 6)}
    varying |= {"ses": "X{}SES", "efficacy": "X{}MTHEFF", "weight": "W{}STUDENT"}
    by_wave = [pattern.format(wave) for pattern in varying.values() for wave in (1, 2)]
    wide = pd.read_csv(path, usecols=["STU_ID", "S2HSJOBHR", *steady, *by_wave])

    hours = wide.pop("S2HSJOBHR").replace(-7, 0)  # -7: not asked, as the student had no job
    wide["work_2"] = (hours > 20).astype(float).mask(hours < 0)
    wide = wide.mask(wide.isin([-5, -6, -7, -8, -9])).rename(columns=steady | {"STU_ID": "id"})
    panel = pbc.wide_to_long(wide, varying | {"work": "work"})
    return panel.dropna(subset="math1").astype({"language": "category"})


# %% [markdown]
# The paper adjusts for many more covariates; add them to `steady` and `varying`. Write `lag(x)` for
# any that working could have changed by grade 11. Then, at the paper's length:
#
# ```python
# fit = pbc.lbcf("math1 ~ . | work", read_hsls("students.csv"), **model, burn=3000)
# ```
