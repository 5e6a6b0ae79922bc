"""The only classes that a file can hold: each one's name and fields in files, and its check.

A field is an attribute's name, or `name_in_files=attribute`. So renaming a class or an attribute
changes one line here, and no file. Any other change needs a new format: see docs/saving.md.
"""

from pybartcausal.design import Column, Learnt, Recipe
from pybartcausal.design.panel.history import History
from pybartcausal.design.panel.imputation import Imputation
from pybartcausal.design.panel_inputs import PanelInputs
from pybartcausal.design.row_options import RowOption
from pybartcausal.engine.binning import Cuts, Grid
from pybartcausal.engine.forest import Moves
from pybartcausal.engine.stored import StoredForest
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.fits.call import Call
from pybartcausal.fits.causal import CausalFit
from pybartcausal.fits.cross_section import BartFit
from pybartcausal.fits.did import DidFit
from pybartcausal.fits.panel import LongitudinalFit, Member
from pybartcausal.gmethods.results import GEstimate, RegimeContrast
from pybartcausal.models.bcf.terms import BcfPrior
from pybartcausal.models.did.terms import DidPrior
from pybartcausal.models.lbcf.terms import LbcfPrior
from pybartcausal.models.priors import BartPrior, ForestPrior
from pybartcausal.posterior.convergence import Chains
from pybartcausal.posterior.estimates import Estimates
from pybartcausal.predictors.forest import Coder, TreePart
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.linear import LinearColumn, LinearPart
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.predictors.surface import Addend, Surface
from pybartcausal.saved import checks
from pybartcausal.storage.registry import Record

_FIT = "title call recipe family=family_name data used chains scalars forests notes"
_CROSS_SECTION = f"{_FIT} surfaces row_options"
_G_METHOD = (
    "formula treatment binary_outcome parameters converged failures description notes call data"
)
_TREES = "base power max_depth min_leaf sparse split_weights moves"

RECORDS = (
    # Fits
    Record("BartFit", BartFit, _CROSS_SECTION, checks.cross_section),
    Record("CausalFit", CausalFit, _CROSS_SECTION, checks.cross_section),
    Record(
        "LongitudinalFit",
        LongitudinalFit,
        f"{_FIT} reader members covariance variables imputed",
        checks.longitudinal,
    ),
    Record("DidFit", DidFit, f"{_FIT} times surfaces score", checks.did),
    Record("Member", Member, "column surfaces scores forests"),
    Record(
        "GEstimate",
        GEstimate,
        f"{_G_METHOD} averages blocks levels final_outcome modifiers reach effective",
    ),
    Record("RegimeContrast", RegimeContrast, f"{_G_METHOD} means support"),
    Record(
        "Estimates",
        Estimates,
        "estimate covariance replicates df bounds grouped contrast",
        checks.estimates,
    ),
    Record("Chains", Chains, "count draws sets", checks.chains),
    Record("Call", Call, "estimator formula options from_preset"),
    # Priors
    Record(
        "BartPrior", BartPrior, f"{_TREES} k k_df k_scale linear centred group_scale noise cuts"
    ),
    Record("ForestPrior", ForestPrior, f"{_TREES} trees sd learn_scale linear"),
    Record(
        "BcfPrior",
        BcfPrior,
        "baseline effect structure propensity_in two_propensity_slopes noise noise_by_arm "
        "widen_without_overlap multilevel baseline_first propensity cuts",
    ),
    Record(
        "LbcfPrior",
        LbcfPrior,
        "baseline growth effect covariance intercepts links recency propensity noise cuts",
    ),
    Record("DidPrior", DidPrior, "trend effect propensity cuts"),
    Record("NoisePrior", NoisePrior, "df quantile guess scale fixed trees robust survey"),
    Record("Moves", Moves, "grow prune change nudge swap"),
    Record("Cuts", Cuts, "rule count"),
    # How rows are read
    Record(
        "Recipe",
        Recipe,
        "formula outcome treatment confounders moderators variables columns sources "
        "outcome_source treatment_source learnt",
    ),
    Record("Column", Column, "name levels ordered"),
    Record("Learnt", Learnt, "source numbers levels"),
    Record("RowOption", RowOption, "option name source groups"),
    Record("PanelInputs", PanelInputs, "recipe history propensity groups"),
    Record("History", History, "id time times steady late_entry"),
    Record("Imputation", Imputation, "input other intercept slope"),
    # Draws, as functions of the inputs
    Record("Surface", Surface, "addends link tangent", checks.surface),
    Record("Addend", Addend, "source weight times held averaged"),
    Record("TreePart", TreePart, "coder inputs forest", checks.tree_part),
    Record("StoredForest", StoredForest, "column payload starts", checks.forest),
    Record("Coder", Coder, "inputs grid", checks.coder),
    Record("Grid", Grid, "source first count bits starts cuts", checks.grid),
    Record("LinearPart", LinearPart, "columns intercept coefficients", checks.linear_part),
    Record("LinearColumn", LinearColumn, "input level centre spread low high unless log_shift"),
    Record("GroupPart", GroupPart, "input intercepts sd stream", checks.group_part),
    Record("PropensityModel", PropensityModel, "surface draws fills", checks.estimated),
)
