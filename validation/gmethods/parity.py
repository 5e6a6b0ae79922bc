"""The largest gaps to R's recorded answers: `python -m validation.gmethods.parity`."""

import warnings

import numpy as np
import pandas as pd

from pybartcausal.gmethods.ltmle import ltmle
from r_compat import gesttools
from validation.gmethods import cases


def gesttools_gap(case: cases.Case, panel: pd.DataFrame) -> float:
    """The largest difference in a causal parameter; NaN if the parameters' names differ."""
    fit = getattr(gesttools, case["function"])(**cases.gest_arguments(case, panel))
    same_names = list(fit.psi.index) == list(case["psi"])
    return (
        float(np.abs(fit.psi.to_numpy() - list(case["psi"].values())).max())
        if same_names
        else np.nan
    )


def ltmle_gap(case: cases.Case, panel: pd.DataFrame) -> float:
    """The largest difference in an estimate, a standard error or an end of an interval."""
    regime, reference = case["regimes"]
    data = cases.ltmle_panel(case, panel)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The .* rests on")
        options = {"regime": regime, "reference": reference, "nuisance": "linear"}
        fit = ltmle("Y ~ U + L | A", data, id="id", time="time", **options)
    ours = dict(zip(("treatment", "control"), fit.means.to_frame().to_numpy(), strict=True))
    ours["ATE"] = fit.confint().to_numpy()[0]
    if "RR" in case:  # R gives a ratio's standard error on the log scale
        ratios = fit.risk_ratios().to_numpy()
        table = np.insert(ratios, 1, fit.log_ratios.to_frame()["sd"], axis=1)
        ours["RR"], ours["OR"] = table
    return float(np.abs([values - case[name] for name, values in ours.items()]).max())


def main() -> None:
    """Print the worst gap for each kind of exposure and outcome."""
    panel = cases.recorded_panel()
    for package, gap, keys in (
        ("gesttools", gesttools_gap, ["exposure", "outcome"]),
        ("ltmle", ltmle_gap, ["outcome"]),
    ):
        table = pd.DataFrame([case | {"gap": gap(case, panel)} for case in cases.recorded(package)])
        worst = table.groupby(keys)["gap"].agg(
            cases="size", worst=lambda gaps: gaps.max(skipna=False)
        )
        print(package, worst, sep="\n")


if __name__ == "__main__":
    main()
