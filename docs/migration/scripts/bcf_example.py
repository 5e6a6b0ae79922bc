import pandas as pd
import statsmodels.api as sm

from r_compat.bcf import bcf, predict, summary

study = pd.read_csv("study.csv")
x = pd.get_dummies(study[["x1", "x2", "x3", "region", "urban"]], drop_first=True).to_numpy(float)
pihat = sm.Logit(study.z, sm.add_constant(x)).fit(disp=False).predict()

fit = bcf(study.y, study.z, x, x[:, :3], pihat, nburn=500, nsim=250, n_chains=2, random_seed=1)
print(summary(fit))
tau = fit.tau
ate = tau.mean(axis=1)

new = predict(fit, x[:5], x[:5, :3], pihat[:5], study.z[:5])
new_mu = new.mu

result = {
    "average effect": ate.mean(),
    "its sd": ate.std(),
    "sigma": fit.sigma.mean(),
    "first row untreated": new_mu[:, 0].mean(),
}
print(pd.Series(result).round(2))
