"""Record R's answers: `python -m validation.gmethods.record PACKAGE`. Needs R with the package."""

import argparse
import json
import warnings
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.design import Column, Table
from r_compat.adapters.packages import require
from r_compat.adapters.session import Answer, RWarning, call, interface
from validation.gmethods import cases


def _table(frame: pd.DataFrame) -> Table:
    """Every column, text as a factor."""
    columns, values = [], []
    for name, own in frame.items():
        levels = None
        if not pd.api.types.is_numeric_dtype(own):
            codes, labels = pd.factorize(own, sort=True)
            own, levels = np.where(codes < 0, np.nan, codes), tuple(labels)
        columns.append(Column(str(name), levels))
        values.append(own)
    return Table(tuple(columns), np.array(values, float))


def run_gesttools(
    function: str, arguments: dict[str, Any], resamples: int = 0, seed: int = 0
) -> Answer:
    """Call gesttools with arguments in its own spelling, through `gestboot` for `resamples`."""
    arguments = arguments | {"data": _table(arguments["data"])}
    return call("gesttools", "fit", seed, name=function, arguments=arguments, resamples=resamples)


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.12g}") for value in values]


def _gesttools(case: cases.Case, panel: pd.DataFrame) -> dict[str, Any]:
    answer = run_gesttools(case["function"], cases.gest_arguments(case, panel))
    psi = dict(zip(answer["names"], _rounded(answer["psi"]), strict=True))
    return {"converged": answer.converged, "psi": psi}


def _rules(regimes: list[Any]) -> Any:
    """R functions of a row, each of which applies a rule in L at every wave."""
    levels = "L <- as.numeric(unlist(row[c('W1', 'L2', 'L3', 'L4')]))"
    rules = (f"function(row) {{ {levels}; rep_len(as.numeric({r}), 4) }}" for r in regimes)
    return interface().evalr(f"list({', '.join(rules)})")


def _ltmle(case: cases.Case, panel: pd.DataFrame) -> dict[str, Any]:
    wide = _table(cases.ltmle_wide(case, panel).rename(columns={"L1": "W1"}))
    settings = {"variance.method": "ic", "survivalOutcome": case["outcome"] == "death"}
    plans = None
    if isinstance(case["regimes"][0], str):
        settings["rule"] = _rules(case["regimes"])
    else:
        plans = np.tile(np.transpose(case["regimes"]), (wide.rows, 1, 1))
    answer = call("ltmle", "fit", data=wide, regimes=plans, settings=settings)
    measures = {name: answer[name] for name in ("treatment", "control", "ATE", "RR", "OR")}
    return {name: _rounded(values) for name, values in measures.items() if values is not None}


def _write(used: list[str], answered: list[cases.Case]) -> None:
    versions = {"R": require("base")} | {package: require(package) for package in used}
    body = ",\n".join(map(json.dumps, answered))
    text = f'{{"versions": {json.dumps(versions)}, "cases": [\n{body}\n]}}\n'
    (cases.RECORDED / f"{used[0]}.json").write_text(text)


def main(package: str) -> None:
    """Write a package's answers, or the panel that both are given, under validation/recorded."""
    if package == "panel":
        cases.simulate().to_csv(cases.RECORDED / "panel.csv", index=False)
        return
    panel = cases.recorded_panel()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RWarning)  # those about convergence are recorded
        if package == "ltmle":
            _write(["ltmle"], [case | _ltmle(case, panel) for case in cases.ltmle_cases()])
        else:
            answered = [case | _gesttools(case, panel) for case in cases.gest_cases()]
            _write(["gesttools", "geeM", "nnet"], answered)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", choices=["gesttools", "ltmle", "panel"])
    main(parser.parse_args().package)
