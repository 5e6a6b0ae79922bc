"""A simulated questionnaire, shaped like the BART-ITE paper's study of graduate students."""

import numpy as np
import pandas as pd
import scipy

from pybartcausal.datasets.longitudinal import Seed, Simulated

SCALES = (
    "employment",
    "anxiety",
    "health",
    "personality",
    "research",
    "social",
    "peer",
    "family",
    "supervisor",
    "financial",
    "self_denial",
)
_TYPICAL = np.array([5.5, 5.2, 4.0, 4.2, 5.8, 4.2, 4.0, 3.8, 4.6, 4.6, 4.6])[:, None]
_SHARED_SD, _OWN_SD, _POINTS, _NOISE_SD = 1.3, 1.6, 1.2, 8.0


def questionnaire(n: int = 383, seed: Seed = None) -> Simulated:
    """Invented students, with `gender`, `age`, `grade`, `school` and eleven scales from 1 to 10.

    The outcome `stress` is a noisy total of the scales. The treatment `high_employment` is a score
    of 7 or more for employment stress, and raises the other scales too. So the scales predict the
    outcome but are no confounders: the causal formula is
    `stress ~ gender + age + grade + school | high_employment`. The truth has each row's `effect`
    (about 23, larger for women and for older men at the top schools), `baseline` and `propensity`.
    """
    rng = np.random.default_rng(seed)
    male, school = rng.random(n) < 0.45, rng.choice(4, n, p=[0.2, 0.35, 0.28, 0.17])
    grade = rng.choice([1, 2, 3], n, p=[0.4, 0.35, 0.25])
    age = np.clip(np.round(22.3 + grade + rng.gumbel(0, 1.2, n)), 20, 30)
    chance = scipy.special.expit(
        0.6 * (grade - 2) + 0.15 * (age - 25) - 0.25 * (school - 1.5) + 0.2
    )
    treated = rng.random(n) < chance

    level = 0.3 * (grade - 2) + 0.08 * (age - 25) - 0.15 * (school - 1.5)
    rise = 1.75 - 0.6 * male + 0.1 * (age - 25) * ~male
    rise += 0.45 * np.maximum(age - 24, 0) * male * (school == 3)
    centres = _TYPICAL + level + np.arange(2)[:, None, None] * rise  # arms × scales × students
    lowest, highest = np.ones((2, len(SCALES), 1)), np.full((2, len(SCALES), 1), 10)
    highest[0, 0], lowest[1, 0] = 6, 7
    latent = centres + rng.normal(0, _SHARED_SD, n) + rng.normal(0, _OWN_SD, (len(SCALES), n))
    answers = np.clip(np.round(latent), lowest, highest)[1 * treated, :, np.arange(n)]

    means, spread = lowest + 0 * centres, np.hypot(_SHARED_SD, _OWN_SD)
    for step in range(1, 10):  # a mean is the lowest answer plus the chance of passing each step
        means += ((lowest <= step) & (step < highest)) * scipy.special.ndtr(
            (centres - step - 0.5) / spread
        )
    baseline, raised = _POINTS * means.sum(axis=1)
    data = {
        "gender": np.where(male, "male", "female"),
        "age": age.astype(int),
        "grade": grade,
        "school": pd.Categorical.from_codes(
            school, ["tier 2", "tier 1", "Project 211", "Project 985"]
        ),
        **dict(zip(SCALES, answers.T.astype(int), strict=True)),
        "high_employment": treated.astype(int),
        "stress": _POINTS * answers.sum(axis=1) + rng.normal(0, _NOISE_SD, n),
    }
    truth = {"baseline": baseline, "effect": raised - baseline, "propensity": chance}
    return Simulated(pd.DataFrame(data), pd.DataFrame(truth))
