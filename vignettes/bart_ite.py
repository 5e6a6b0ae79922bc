# %% [markdown]
# # Employment stress among graduate students
#
# This is the analysis in section 4 of the BART-ITE paper, step by step. The paper's 383 students
# rated eleven sources of stress from 1 to 10. This page uses invented students of the same shape,
# whose true effects are known. Refits get one short chain, to keep the page quick.

# %%
from matplotlib import pyplot as plt

import pybartcausal as pbc
from pybartcausal import analysis, plots

study = pbc.datasets.questionnaire(seed=1)
data = study.data
scales = list(data.loc[:, "employment":"self_denial"])
quick = {"chains": 1, "burn": 200, "draws": 100, "thin": 2}
data.head(3).round(1).T

# %% [markdown]
# ## Do the scales belong together? (section 4.1)
#
# A KMO measure over 0.8 and a small p-value say that they share a common factor.

# %%
print(analysis.factorability(data, scales))

# %% [markdown]
# ## What predicts total stress? (section 4.2)
#
# First a plain regression, with an interval for each student's expected total.

# %%
total = pbc.bart("stress ~ " + " + ".join(scales), data, seed=1)
ax = plots.ranked(total)

# %% [markdown]
# It is scored on students that it did not see: 30% held out, and then ten folds.

# %%
print(analysis.holdout(total, 0.3, **quick))

# %%
folds = analysis.cross_validate(total, 10, **quick)
folds.scores.round(3)

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
folds.plot(ax=left)
ax = folds.plot("residuals", ax=right)

# %% [markdown]
# SHAP values split each prediction among the scales. They describe the prediction, and are no
# causal effects. In the simulator every scale counts the same per point.

# %%
shap = total.shap(data.head(100))
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
plots.shap_importance(shap, ax=left)
ax = plots.shap_row(shap, 0, ax=right)

# %% [markdown]
# ## The effect of high employment stress (section 4.3)
#
# The treatment is a score of 7 or more for employment stress. It raises the other scales too, so
# they are not adjusted for. `bart_ite` fits one BART to each arm, and `preset="paper"` is the prior
# that the paper settles on.

# %%
formula = "stress ~ gender + age + grade + school | high_employment"
fit = pbc.bart_ite(formula, data, preset="paper", seed=1)
print(fit.summary())

# %% [markdown]
# The effect by age and gender, overall and within each kind of school:

# %%
ax = analysis.effect_curve(fit, "age", by="gender").plot()

# %%
_, axes = plt.subplots(2, 2, figsize=(9, 6.5), sharex=True, sharey=True, layout="constrained")
for school, ax in zip(data["school"].cat.categories, axes.flat, strict=True):
    gender = data["gender"].where(data["school"] == school)
    analysis.effect_curve(fit, "age", by=gender).plot(ax=ax).set_title(school, loc="right")

# %% [markdown]
# The paper regresses the estimated effects on covariates, which treats estimates as data and makes
# nearly everything significant. Here the regression runs on each posterior draw, so its intervals
# carry the uncertainty of the effects.

# %%
print(analysis.effect_regression(fit, "age * gender + school + grade"))

# %% [markdown]
# ## Tuning (section 4.4.1)
#
# First the number of trees and the shrinkage `k`, then the prior on the trees' depth. Called with
# the fit alone, the search covers the paper's whole grid.

# %%
search = analysis.two_stage_search(
    fit, k=(0.5, 1, 2, 3, 5), alpha=(0.8, 0.95), beta=(1.5, 2, 3), **quick
)
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
search.plot(ax=left)
search.plot("second", ax=right)
search.best

# %% [markdown]
# `pbc.refit(fit, **search.changes)` would adopt the winner. Among the best settings the gaps are
# noise, so the rest of the page keeps the paper's prior.
#
# ## Is the fit stable? (section 4.4.2)
#
# Three checks: refits to resampled students, cross-validation, and each student against a match in
# the other arm. A matched difference holds the noise of two outcomes, so its RMSE is large for any
# model.

# %%
print(analysis.bootstrap(fit, 20, **quick))

# %%
analysis.cross_validate(fit, 5, **quick).scores.round(3)

# %%
print(analysis.matched(fit))

# %% [markdown]
# The paper's figure 9 has the uplift curve, interval widths and the spread of the effects. The
# uplift curve here is scored on held-out students.

# %%
scores = analysis.held_out_scores(fit, **quick)
_, axes = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")
analysis.uplift(scores).plot(ax=axes[0, 0])
analysis.interval_width(fit).plot(ax=axes[0, 1])
plots.effect_histogram(fit, ax=axes[1, 0])
ax = analysis.gate(scores).plot(ax=axes[1, 1])

# %% [markdown]
# The paper tests for heterogeneity by an ANOVA of the predicted effects, grouped by those same
# predictions. That is significant whatever the truth. The held-out test can fail, and with 383
# students it has little power.

# %%
analysis.effect_anova(fit).anova

# %%
print(analysis.heterogeneity_test(scores))

# %% [markdown]
# ## Other estimators (section 4.4.3)
#
# `rmse` and `bias` are against the matched differences, as in the paper. With simulated data there
# are better scores: `pehe` is the RMSE against the true effects, and `coverage` the share of them
# inside their intervals. One data set does not rank estimators; see [Accuracy](../accuracy.md).

# %%
given = {"propensity": fit.propensity, "chains": 2, "seed": 1}
fits = {
    "BART-ITE": fit,
    "S-learner": pbc.s_learner(formula, data, **given),
    "X-learner": pbc.x_learner(formula, data, **given),
    "BCF": pbc.bcf(formula, data, **given),
    "linear": pbc.linear_interaction(formula, data, **given),
}
comparison = analysis.compare(fits, truth=study.truth["effect"])
comparison.estimators[["estimate", "sd", "rmse", "bias", "width", "pehe", "coverage"]].round(2)

# %% [markdown]
# A single BART shrinks the students' effects to nearly one value. Note the two scales.

# %%
_, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for name, ax in zip(["BART-ITE", "S-learner"], axes, strict=True):
    plots.effect_histogram(fits[name], ax=ax).set_title(name, loc="right")

# %% [markdown]
# For the run times of section 4.4.4, see [Benchmarks](../benchmarks.md).
#
# ## One student, under each arm (section 4.5)
#
# The first student's expected stress, explained with and without high employment stress:

# %%
_, axes = plt.subplots(1, 2, figsize=(9, 2.8), sharex=True, layout="constrained")
for arm, ax in zip(["treated", "control"], axes, strict=True):
    plots.shap_row(fit.shap(data.head(1), of=arm), 0, ax=ax)
