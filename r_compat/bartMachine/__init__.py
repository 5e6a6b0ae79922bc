"""R's bartMachine, in its own spelling and with neither R nor Java. R's `NULL` is `None`."""

from r_compat.bartMachine.fitting import bartMachine, set_bart_machine_num_cores
from r_compat.bartMachine.machine import BartMachine, summary
from r_compat.bartMachine.posterior import (
    bart_machine_get_posterior,
    bart_predict_for_test_data,
    calc_credible_intervals,
    calc_prediction_intervals,
    get_sigsqs,
    get_var_counts_over_chain,
    get_var_props_over_chain,
    predict,
)
from r_compat.bartMachine.validation import bartMachineCV, k_fold_cv
from r_compat.bartMachine.variables import (
    cov_importance_test,
    interaction_investigator,
    investigate_var_importance,
    pd_plot,
    var_selection_by_permute,
)

__all__ = [
    "BartMachine",
    "bartMachine",
    "bartMachineCV",
    "bart_machine_get_posterior",
    "bart_predict_for_test_data",
    "calc_credible_intervals",
    "calc_prediction_intervals",
    "cov_importance_test",
    "get_sigsqs",
    "get_var_counts_over_chain",
    "get_var_props_over_chain",
    "interaction_investigator",
    "investigate_var_importance",
    "k_fold_cv",
    "pd_plot",
    "predict",
    "set_bart_machine_num_cores",
    "summary",
    "var_selection_by_permute",
]
