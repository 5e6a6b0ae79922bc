import numpy as np
import pandas as pd

from r_compat.dbarts import bart, bart2, dbarts, dbartsControl, pdbart, predict, rbart_vi, xbart

study = pd.read_csv("study.csv")
train = study[:250]
test = study[250:]

# Matrices
x = train[["x1", "x2", "x3", "z"]]
fit = bart(x, train.y, test[x.columns], seed=1, verbose=False)
test_mean = fit.yhat_test_mean
curve = pdbart(x, train.y, xind=1, pl=False, seed=1, verbose=False).fd[0]

# A formula, four chains, and new rows
fit2 = bart2("y ~ . - school", train, keepTrees=True, seed=1, verbose=False)
sigma = fit2.sigma
treated = predict(fit2, test.assign(z=1))
effects = treated - predict(fit2, test.assign(z=0))

# Cross-validation, and an intercept for each school
loss = xbart(x, train.y, n_reps=3, n_trees=[20, 75], k=[2, 4], seed=1)
formula = "y ~ x1 + x2 + x3 + region + z"
mixed = rbart_vi(formula, train, group_by="school", n_chains=1, seed=1, verbose=False)
intercepts = mixed.ranef

# A Gibbs loop for y = f(x) + beta z + noise, with a flat prior on beta
rng = np.random.default_rng(1)
control = dbartsControl(n_chains=1, n_threads=1, rngSeed=1)
sampler = dbarts("y ~ x1 + x2 + x3 + region + urban", train, control=control)
y, z = train.y.to_numpy(), train.z.to_numpy()
beta = np.zeros(1000)
for i in range(1, 1000):
    sampler.setOffset(beta[i - 1] * z)
    draw = sampler.run(0, 1)
    rest = y - draw.train[:, 0] + beta[i - 1] * z
    beta[i] = rng.normal(rest[z == 1].mean(), draw.sigma[0] / np.sqrt(z.sum()))

result = {
    "test RMSE": np.sqrt(np.mean((test_mean - test.y) ** 2)),
    "sigma": sigma.mean(),
    "average effect": effects.mean(),
    "cross-validated RMSE": loss.mean(),
    "beta": beta[200:].mean(),
}
print(pd.Series(result).round(2))
