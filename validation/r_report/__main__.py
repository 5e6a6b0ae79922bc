"""Print the report of our models against the R packages, as a Markdown table.

A package that is installed is run now, and its lines say "live". The others are replayed from
validation/recorded/r_report and say "recorded". Beside each verdict is the largest gap of any
quantity, in posterior sds or standard errors. The exit status is 1 if any case fails.
"""

import argparse
import sys

from r_compat.adapters.packages import is_installed
from validation.r_report import runs
from validation.r_report.cases import CASES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"packages, or any of {', '.join(CASES)}")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--record", action="store_true", help="renew the installed ones' recordings")
    mode.add_argument("--replay", action="store_true", help="run no R")
    options = parser.parse_args()
    for name in set(options.cases) - {*CASES, *(case.package for case in CASES.values())}:
        parser.error(f"there is no case or package {name!r}")

    lines = []
    for case in CASES.values():
        if options.cases and not {case.name, case.package} & set(options.cases):
            continue
        is_live = not options.replay and is_installed(case.package)
        theirs = runs.live(case) if is_live else runs.replay(case)
        if options.record and is_live:
            runs.record(case, theirs)
        lines.append(line := runs.check(case, theirs))
        if len(lines) == 1:
            print(f"| {' | '.join(line)} |\n{'|---' * len(line)}|")
        print(f"| {' | '.join(map(str, line.values()))} |", flush=True)
    return int(not all(line["passed"] for line in lines))


if __name__ == "__main__":
    sys.exit(main())
