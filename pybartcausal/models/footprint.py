"""The memory that a fit will need, worked out before it starts."""

from pybartcausal.memory import require_memory
from pybartcausal.sampling.run.sampler import Sampler

NODES = 5
"""In a typical tree of the default priors."""
ROW_BYTES = 120
"""A row's working arrays, for the mean and for the log variance."""


def check_footprint(
    sampler: Sampler, cells: int, rows: int, trees: int, values: int = 0, models: int = 1
) -> None:
    """Refuse a fit that is too large.

    Args:
        sampler: Its settings.
        cells: The numbers in its table of inputs.
        rows: The rows that a tree divides.
        trees: The trees of one model.
        values: Its slopes and group intercepts.
        models: How many such models it has.
    """
    chains = sampler.chains * models
    kept, at_once = chains * sampler.draws, min(chains, sampler.cores())
    require_memory(
        "This fit",
        {
            "Most is for the data: use fewer rows or columns": cells * 40 * models,
            "Most is for the kept draws: lower draws or chains, and raise thin instead": kept
            * (trees * NODES * 16 + values * 12 + 200),
            "Most is for the chains at work: lower trees or n_jobs": at_once
            * (trees * (NODES * rows / 4 + 4096) + rows * ROW_BYTES),
            "Most is for the chains' last states: lower chains": chains * (rows * 40 + 50_000),
        },
    )
