"""Break the sampler on a scratch copy, one ratio at a time, and count the tests that notice.

Run from the repository's root: `python -m validation.mutations [NAME ...]`. Each mutation compiles
the sampler afresh. The exit status is 1 if any goes unnoticed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
TREES = "sampling/test_tree_posterior.py"
CALIBRATION = "sampling/test_calibration.py"


class Mutation(NamedTuple):
    file: str
    right: str
    wrong: str
    tests: str


MUTATIONS = {
    "growth-odds": Mutation("engine/moves.py", "offered * twigs /", "offered /", TREES),
    "change-ratio": Mutation("engine/moves.py", "before / after if", "1.0 if", TREES),
    "rule-chance": Mutation(
        "engine/rules.py", "(high - low) * sides", "(high - low)", "engine/test_rules.py"
    ),
    "open-cuts": Mutation(
        "engine/rules.py", "(high - low) * sides", 'column["top"] * sides', TREES
    ),
    "evidence": Mutation("engine/sweep.py", " * math.sqrt(old_spread / new_spread)", "", TREES),
    "wishart-df": Mutation(
        "sampling/updates/noise.py", "waves - 1 + units", "waves + units", "sampling/test_prior.py"
    ),
    "treatment-gain": Mutation(
        "sampling/updates/missing_treatments.py",
        "data.weights[0, unit] * (gain",
        "(gain",
        "sampling/test_hidden.py",
    ),
    "link-precision": Mutation(
        "sampling/updates/loadings.py",
        "score + precision * before",
        "score",
        CALIBRATION,
    ),
    "log-square-shift": Mutation(
        "sampling/updates/log_variance.py", "(error - MEANS[component])", "error", CALIBRATION
    ),
    "count-response": Mutation("families/count.py", "(y - size) / (2.0", "y / (2.0", CALIBRATION),
    "tail-odds": Mutation("families/positive.py", " / math.sqrt(own[RATIO])\n", "\n", CALIBRATION),
}


def count_outcomes(mutation: Mutation) -> tuple[int, int]:
    """How many of the mutation's tests fail on an assertion, and how many pass."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("pybartcausal", "tests"):
            shutil.copytree(ROOT / name, Path(folder, name))
        shutil.copy(ROOT / "pyproject.toml", folder)
        target = Path(folder, "pybartcausal", mutation.file)
        source = target.read_text(encoding="utf-8")
        if source.count(mutation.right) != 1:
            raise SystemExit(f"{mutation.right!r} is not in {mutation.file} exactly once.")
        target.write_text(source.replace(mutation.right, mutation.wrong), encoding="utf-8")
        command = [sys.executable, "-m", "pytest", "-rfp", f"tests/{mutation.tests}"]
        scratch = {"PYTHONPATH": folder, "NUMBA_CACHE_DIR": folder, "COLUMNS": "300"}
        report = subprocess.run(
            command, cwd=folder, env=os.environ | scratch, capture_output=True, text=True
        ).stdout
    failed, passed = (
        re.findall(f"^{kind}", report, re.M) for kind in ("FAILED.* - [Aa]ssert", "PASSED")
    )
    return len(failed), len(passed)


def main(names: list[str]) -> int:
    unnoticed = False
    for name in names or MUTATIONS:
        failed, passed = count_outcomes(MUTATIONS[name])
        print(f"{name}: {failed} fail and {passed} pass in {MUTATIONS[name].tests}", flush=True)
        unnoticed |= not failed
    return int(unnoticed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
