"""Stored trees as dbarts' data frame."""

import numpy as np
import pandas as pd

from pybartcausal.engine.trees import LEAF
from pybartcausal.predictors.forest import TreePart
from r_compat.dbarts.data import Rows
from r_compat.spelling.arguments import positions
from r_compat.spelling.results import tree_numbers


def tree_frame(part: TreePart, train: Rows, chains: int, trees: int) -> pd.DataFrame:
    """A row per node, depth first: `var` is −1 at a leaf, whose `value` is on the model's scale."""
    forest, grid = part.forest, part.coder.grid
    splits = np.flatnonzero(forest.column != LEAF)
    columns, cuts = forest.column[splits], forest.payload[splits] & 255
    var, value = np.full(len(forest.column), -1), np.zeros(len(forest.column))
    value[var == forest.column] = forest.value[var == forest.column]
    var[splits], value[splits] = grid.source[columns] + 1, grid.cuts[grid.starts[columns] + cuts]
    draw, tree = np.divmod(tree_numbers(part), trees)
    chain, sample = np.divmod(draw, (len(forest.starts) - 1) // chains)
    numbers = {"chain": chain + 1, "sample": sample + 1, "tree": tree + 1}
    return pd.DataFrame({**numbers, "n": _sizes(var, value, train), "var": var, "value": value})


def _sizes(var: np.ndarray, value: np.ndarray, train: Rows) -> list[int]:
    """The rows in each node. A set of rows is one big integer, which is quick to count."""
    everyone, below = (1 << train.x.rows) - 1, dict[tuple[int, float], int]()
    waiting, sizes = list[int](), []
    for rule in zip(var.tolist(), value.tolist(), strict=True):
        rows = waiting.pop() if waiting else everyone
        sizes.append(rows.bit_count())
        if rule[0] > 0:
            if rule not in below:
                bits = np.packbits(train.x.values[rule[0] - 1] <= rule[1], bitorder="little")
                below[rule] = int.from_bytes(bits.tobytes(), "little")
            left = rows & below[rule]
            waiting += [rows ^ left, left]
    return sizes


def chosen_nodes(frame: pd.DataFrame, **numbers: object) -> pd.DataFrame:
    """The nodes of some chains, samples or trees. As in R, a lone chain has no column."""
    keep = np.ones(len(frame), bool)
    for name, wanted in numbers.items():
        if wanted is not None:
            chosen = positions(f"{name}Nums", wanted, range(frame[name].max()))
            keep &= np.isin(frame[name] - 1, chosen)
    lone = ["chain"] if frame["chain"].max() == 1 else []
    return frame[keep].drop(columns=lone).reset_index(drop=True)
