"""Rules drawn and priced by the engine against the documented prior, after any ancestors."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pybartcausal.engine.rules import (
    COLUMN,
    MISSING_BIT,
    draw_rule,
    is_spent,
    narrow,
    nearby_rule,
    rule_chance,
)
from tests.sampling.reference_trees import GAP, goes_left, open_rules

DRAWS = 4000


@numba.njit
def explore(columns, reach, rng):
    """Random rules at a node, each with its chance and what it leaves on the left and right."""
    column, out = columns[0], np.zeros((DRAWS, 8))
    if is_spent(column, reach):
        return out[:0]
    for row in out:
        rule = draw_rule(column, reach, rng)
        row[0], row[1] = rule, rule_chance(column, reach, rule)
        row[2], row[3], row[4] = narrow(column, reach, rule, True)
        row[5], row[6], row[7] = narrow(column, reach, rule, False)
    return out


@numba.njit
def neighbours(columns, rule, rng):
    out = np.zeros(10 * DRAWS, np.int64)
    for index in range(len(out)):
        out[index] = nearby_rule(columns[0], rule, rng)
    return out


def column_of(factor, count, gaps):
    columns = np.zeros(1, COLUMN)
    columns["factor"], columns["top"] = factor, count - 1
    columns["bits"] = (2**count - 1) * factor + MISSING_BIT * gaps
    return columns


@given(st.booleans(), st.integers(1, 5), st.booleans(), st.integers(0, 999))
def test_rules_follow_the_prior_down_any_path(factor, count, gaps, seed):
    columns, rng = column_of(factor, count, gaps), np.random.default_rng(seed)
    options = codes = frozenset([*range(count), *[GAP] * gaps])
    reach = 0, count - 1, int(columns["bits"][0])
    while expected := open_rules(options, factor, codes):
        rules, counts = np.unique(explore(columns, reach, rng), axis=0, return_counts=True)
        lefts = [frozenset(c for c in options if goes_left(c, int(r), factor)) for r in rules[:, 0]]
        assert sorted(map(sorted, lefts)) == sorted(map(sorted, expected))
        np.testing.assert_allclose(rules[:, 1], [expected[left] for left in lefts])
        assert len(rules) == 1 or stats.chisquare(counts, DRAWS * rules[:, 1]).pvalue > 1e-6
        at, side = rng.integers(len(rules)), rng.integers(2)
        reach = tuple(map(int, rules[at, 2 + 3 * side : 5 + 3 * side]))
        codes = codes - lefts[at] if side else codes & lefts[at]
    assert len(explore(columns, reach, rng)) == 0


@given(st.booleans(), st.integers(3, 255), st.booleans(), st.integers(0, 999))
def test_a_nudge_is_as_likely_as_its_reverse(factor, count, gaps, seed):
    count = min(count, 31) if factor else count
    columns, rng = column_of(factor, count, gaps), np.random.default_rng(seed)
    here = int(rng.integers(1, 2**count - 1) if factor else rng.integers(count - 1))
    onward = neighbours(columns, here, rng)
    there = int(rng.choice(onward[onward >= 0]))
    forth, back = (onward == there).sum(), (neighbours(columns, there, rng) == here).sum()
    assert abs(forth - back) < 5 * (forth + back) ** 0.5
