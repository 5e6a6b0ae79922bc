"""Simulation from each family's prior and likelihood, written from its documentation."""

import numpy as np

from pybartcausal.families import binary, count, normal, positive, wild_values


def step_of(model):
    return model.augmentation.step if model.augmentation else None


def learnt_parameters(model):
    """The positions of those of the step's parameters that have a prior."""
    tail = [positive.SHARE, positive.SHIFT, positive.RATIO]
    return {count.draw_counts: [count.DISPERSION], positive.draw_errors: tail}.get(
        step_of(model), []
    )


def draw_family_parameters(model, rng):
    own = np.array(model.augmentation.parameters if model.augmentation else ())
    if step_of(model) is count.draw_counts:
        own[count.DISPERSION] = rng.lognormal(count.PRIOR_MEAN, count.PRIOR_SD)
    if step_of(model) is positive.draw_errors:
        own[positive.SHARE] = rng.beta(*positive.SHARE_PRIOR)
        own[positive.SHIFT] = rng.normal(0, own[positive.SHIFT_SD])
        own[positive.RATIO] = positive.RATIO_PRIOR[1] / rng.gamma(positive.RATIO_PRIOR[0])
    return own


def draw_outcome(model, total, errors, own, rng):
    """Given the `total` of the terms, and normal `errors` with the model's noise."""
    step, shape = step_of(model), total.shape
    if step is None:
        return total + errors
    if step is binary.draw_latents:
        return 1.0 * (total + model.augmentation.offset + errors > 0)
    shape = shape[1:] if step is normal.draw_wild_units else shape
    wild = rng.random(shape) < own[0] / (1 + own[0]) * (model.augmentation.doubtful is not None)
    if step is count.draw_counts:
        size, mean = own[count.DISPERSION], np.exp(total + model.augmentation.offset)
        tame = rng.poisson(mean * rng.gamma(size, 1 / size, shape))
        return np.where(wild, np.floor(1 / rng.random(shape)) - 1, tame)
    tame = errors
    if step is positive.draw_errors:
        tail = own[positive.SHIFT] + errors * own[positive.RATIO] ** 0.5
        tame = np.where(rng.random(shape) < own[positive.SHARE], tail, errors)
    return total + np.where(wild, errors * wild_values.WIDTH / np.abs(rng.normal(size=shape)), tame)
