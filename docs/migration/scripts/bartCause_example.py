import pandas as pd

from r_compat.bartCause import bartc, extract, predict, summary

study = pd.read_csv("study.csv")

fit = bartc(
    "y",
    "z",
    "x1 + x2 + x3 + region + urban",
    data=study,
    estimand="att",
    commonSup_rule="sd",
    n_chains=4,
    keepTrees=True,
    seed=1,
    verbose=False,
)
print(summary(fit))
sample_effect = summary(fit, target="sate").estimates

cate = extract(fit, "cate")
icate = extract(fit, "icate")
counterfactual = fit.mu_hat_cf
new_effects = predict(fit, study[:5], type="icate")

result = {
    "effect on the treated": cate.mean(),
    "its sd": cate.std(),
    "sd in the sample": sample_effect["sd"].item(),
    "first row's effect": new_effects[:, 0].mean(),
}
print(pd.Series(result).round(2))
