"""`python -m tests.saved.regenerate` writes the fixtures and pinned records of the current format.

It refuses a released format, whose fixtures stand for users' files.
"""

import json
import shutil
import sys

from pybartcausal.saved.records import RECORDS
from pybartcausal.storage.archive import FORMAT
from tests.saved.examples import FIXTURES, answers, fitted

RELEASED = 1
"""The last format that a release has written. Each release sets it to `FORMAT`."""

KEPT = ("bart", "bcf-paper", "s_learner", "lbcf-gaps", "did", "gest", "ltmle")
"""Between them, these examples hold every record."""


def current_records():
    return {record.name: sorted(record.attributes) for record in RECORDS}


def regenerate(number=FORMAT, fixtures=FIXTURES):
    if number <= RELEASED:
        sys.exit(f"Format {number} is released. Raise FORMAT, and add an upgrade step.")
    lines = [f"{json.dumps(name)}: {json.dumps(own)}" for name, own in current_records().items()]
    fits = {kind: fitted(kind) for kind in KEPT}
    folder = fixtures / f"format-{number}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "records.json").write_text("{\n" + ",\n".join(sorted(lines)) + "\n}\n")
    for kind, fit in fits.items():
        fit.save(folder / f"{kind}.pbc")
        (folder / f"{kind}.json").write_text(json.dumps(answers(fit)) + "\n")


if __name__ == "__main__":
    regenerate()
