import pandas as pd

from r_compat.gesttools import FormatData, gestboot, gestMultiple

panel = pd.read_csv("panel.csv")
panel = FormatData(panel, "id", "time", "A", ["Y", "A", "L"], GenerateHistory=True)

models = {"data": panel, "idvar": "id", "timevar": "time", "Yn": "Y", "An": "A", "Cn": None}
models["outcomemodels"] = ["Y ~ A + L + U + Lag1A"] * 3
models["propensitymodel"] = "A ~ L + U + as.factor(time) + Lag1A"
pooled = gestMultiple(**models, type=1).psi
two_lags = gestMultiple(**models, type=3, cutoff=2).psi

boot = gestboot(gestMultiple, **models, type=3, cutoff=2, bn=200, seed=1)
intervals = boot.conf

result = {
    "pooled effect": pooled["A"],
    "effect at once": two_lags["c=1.A"],
    "effect a wave later": two_lags["c=2.A"],
    "lower bound at once": intervals.loc["c=1.A", "2.5%"],
}
print(pd.Series(result).round(2))
