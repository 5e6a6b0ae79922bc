"""`k_fold_cv` and `bartMachineCV`, over `pybartcausal.analysis.cross_validate`."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from r_compat.bartMachine.fitting import arguments, build, sampling
from r_compat.bartMachine.machine import BartMachine
from r_compat.spelling.arguments import count, several
from r_compat.spelling.results import Fields

NU_Q = ((3.0, 0.9), (3.0, 0.99), (10.0, 0.75))


def k_fold_cv(
    X: Any,
    y: Any,
    k_folds: float = 5,
    folds_vec: Any = None,
    verbose: bool = False,
    **bart_arguments: Any,
) -> Fields:
    """Held-out predictions and their errors. `k_folds=math.inf` leaves out one row at a time."""
    given = arguments(X=X, y=y, verbose=verbose, **bart_arguments)
    return _held_out(build(given, sample=False), given, k_folds, folds_vec)


def _held_out(pattern: BartMachine, given: dict[str, Any], k_folds: Any, folds_vec: Any) -> Fields:
    from pybartcausal.analysis import cross_validate

    if folds_vec is not None:
        folds = folds_vec
    else:
        folds = "loo" if k_folds == np.inf else count("k_folds", k_folds, 2)
    options = sampling(given, pattern.data)
    options["progress"] = None if given["verbose"] else False
    table = cross_validate(pattern.native, folds, **options).predictions
    errors = pattern.errors(pattern.data.y, table["predicted"].to_numpy(copy=True))
    errors.pop("e", None)
    fields = {"phat" if name == "p_hat" else name: value for name, value in errors.items()}
    return Fields(**fields, folds=table["fold"].to_numpy(copy=True))


def bartMachineCV(
    X: Any = None,
    y: Any = None,
    Xy: Any = None,
    num_tree_cvs: Any = (50, 200),
    k_cvs: Any = (2, 3, 5),
    nu_q_cvs: Any = None,
    k_folds: float = 5,
    folds_vec: Any = None,
    use_xoshiro: bool = False,
    verbose: bool = False,
    **bart_arguments: Any,
) -> BartMachine:
    """The fit with the least held-out error, with `cv_stats` and the `folds` that all shared."""
    for name in bart_arguments.keys() & {"num_trees", "k", "nu", "q"}:
        raise TypeError(f"bartMachineCV chooses {name}. Give num_tree_cvs, k_cvs or nu_q_cvs.")
    given = arguments(X=X, y=y, Xy=Xy, verbose=verbose, **bart_arguments)
    pattern = build(given, sample=False)
    classes = pattern.y_levels is not None
    if classes and nu_q_cvs is not None:
        raise ValueError("A classification has no noise prior, so it takes no nu_q_cvs.")
    pairs = np.reshape((NU_Q[:1] if classes else NU_Q) if nu_q_cvs is None else nu_q_cvs, (-1, 2))
    grid = product(several(k_cvs), pairs.tolist(), several(num_tree_cvs))
    settings = [{"k": k, "nu": nu, "q": q, "num_trees": trees} for k, (nu, q), trees in grid]
    results = [_held_out(pattern, given | own, k_folds, folds_vec) for own in settings]
    errors = np.array([own["misclassification_error" if classes else "rmse"] for own in results])
    table = pd.DataFrame(settings).assign(oos_error=errors)
    table["% diff with lowest"] = 100 * (table["oos_error"] / errors.min() - 1).fillna(0.0)
    table = table.sort_values("oos_error", kind="stable", ignore_index=True)
    best = build(given | settings[errors.argmin()])
    return replace(best, settings=best.settings | {"cv_stats": table, "folds": results[0].folds})
