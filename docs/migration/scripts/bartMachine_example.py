import numpy as np
import pandas as pd

from r_compat import bartMachine as bm

study = pd.read_csv("study.csv")
X = study[["x1", "x2", "x3", "region", "urban", "z"]]

fit = bm.bartMachine(X[:250], study.y[:250], seed=1, verbose=False)
print(fit)
test = bm.bart_predict_for_test_data(fit, X[250:], study.y[250:])
draws = bm.bart_machine_get_posterior(fit, X[250:]).y_hat_posterior_samples
intervals = bm.calc_prediction_intervals(fit, X[250:])
sigsqs = bm.get_sigsqs(fit)
shares = bm.investigate_var_importance(fit, plot=False, verbose=False).avg_var_props

# Classification: the probabilities are those of the first level, "high"
level = pd.Categorical(np.where(study.y > 0, "high", "low"))
classifier = bm.bartMachine(X, level, seed=1, verbose=False)
chances = bm.predict(classifier, X)

result = {
    "test RMSE": test.rmse,
    "interval width": np.mean(intervals[:, 1] - intervals[:, 0]),
    "sigma squared": sigsqs.mean(),
    "share of splits on x1": shares["x1"],
    "chance of high, if treated": chances[study.z == 1].mean(),
}
print(pd.Series(result).round(2))
