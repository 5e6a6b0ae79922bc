"""Record R's answers: `python -m validation.gmethods.record`.

Needs R with gesttools, ltmle and jsonlite.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from validation.gmethods import cases


def run_r(package: str, calls: list[tuple[str, dict[str, Any]]]) -> dict[str, Any]:
    """Run (function, arguments) calls in one R process; gives its `versions` and `answers`."""
    with tempfile.TemporaryDirectory() as name:
        folder, requests = Path(name), []
        for number, (function, arguments) in enumerate(calls):
            path = folder / f"{number}.csv"
            arguments["data"].to_csv(path, index=False)
            requests.append({"name": function, "arguments": arguments | {"data": str(path)}})
        question, answer = folder / "calls.json", folder / "answers.json"
        question.write_text(json.dumps({"package": package, "calls": requests}))
        script = Path(__file__).with_name("reference.R")
        subprocess.run(["Rscript", script, question, answer], check=True)
        return json.loads(answer.read_text())


def _record(package: str, grid: list[cases.Case], calls: list[tuple[str, dict[str, Any]]]) -> None:
    result = run_r(package, calls)
    lines = (
        json.dumps(case | answer) for case, answer in zip(grid, result["answers"], strict=True)
    )
    body = ",\n".join(lines)
    text = f'{{"versions": {json.dumps(result["versions"])}, "cases": [\n{body}\n]}}\n'
    (cases.RECORDED / f"{package}.json").write_text(text)


def main() -> None:
    """Write the panel and both packages' answers under validation/recorded/gmethods."""
    cases.simulate().to_csv(cases.RECORDED / "panel.csv", index=False)
    panel = cases.recorded_panel()
    grid = cases.ltmle_cases()
    wide = [{"data": cases.ltmle_wide(case, panel), "regimes": case["regimes"]} for case in grid]
    _record("ltmle", grid, [("ltmle", arguments) for arguments in wide])
    grid = cases.gest_cases()
    _record("gesttools", grid, [(c["function"], cases.gest_arguments(c, panel)) for c in grid])


if __name__ == "__main__":
    main()
