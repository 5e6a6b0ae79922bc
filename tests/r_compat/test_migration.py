"""The migration guides: their scripts run, and their tables follow the signatures."""

import inspect
import os
import re
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from r_compat.adapters.packages import interface
from r_compat.dbarts import dbartsSampler
from r_compat.spelling.arguments import undotted

GUIDES = Path(__file__).parents[2] / "docs" / "migration"
CLASSES = {
    "dbarts": "bart",
    "bcf": "bcf",
    "bartCause": "bartcFit",
    "bartMachine": "bartMachine",
    "gesttools": "Results",
}
"""For each package, the class that its generics' methods are named after."""
NUMBERS = """
for (name in ls()) {
  value <- get(name)
  shape <- if (is.null(dim(value))) length(value) else dim(value)
  if (is.numeric(value)) cat("\\n@", chartr(".", "_", name), shape, ":", head(c(value), 9))
}
"""


def functions(package):
    module = import_module(f"r_compat.{package}")
    found = {name: getattr(module, name) for name in module.__all__}
    return {name: own for name, own in found.items() if inspect.isfunction(own)}


def parameters(function):
    """By name, with R's three dots (as underscores) for any further keywords."""
    every = inspect.signature(inspect.unwrap(function)).parameters.values()
    return {"___" if own.kind is own.VAR_KEYWORD else own.name: own for own in every}


def tables(package):
    """For each function in a guide, its arguments."""
    text = (GUIDES / f"{package}.md").read_text(encoding="utf-8")
    sections = re.findall(r"^### `(\w+)`\n\n((?:\|.*\n)+)", text, re.MULTILINE)
    cells = {name: " ".join(row.split("|")[1] for row in t.splitlines()) for name, t in sections}
    return {name: re.findall(r"`([\w.]+)`", own) for name, own in cells.items()}


def run_port(package, monkeypatch):
    monkeypatch.chdir(GUIDES / "scripts")
    return runpy.run_path(f"{package}_example.py")


def run_r(script, then=""):
    """The shape and first values of each numeric variable that an R script leaves."""
    code = f'source("{script}")\n{then}\n{NUMBERS}'
    done = subprocess.run(
        ["Rscript", "-"],
        input=code,
        cwd=GUIDES / "scripts",
        env=os.environ | {"RETICULATE_PYTHON": sys.executable},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    lines = re.findall(r"^@ (\w+) (.*) : (.*)$", done.stdout, re.MULTILINE)
    return {n: (tuple(map(int, s.split())), np.array(v.split(), float)) for n, s, v in lines}


@pytest.mark.parametrize("package", CLASSES)
def test_the_tables_have_every_argument_once(package):
    documented = {
        name: sorted(key for one in own for key in undotted({one: None}))
        for name, own in tables(package).items()
    }
    assert documented == {name: sorted(parameters(f)) for name, f in functions(package).items()}


def test_the_table_of_the_samplers_methods_is_complete():
    text = (GUIDES / "dbarts.md").read_text(encoding="utf-8")
    for name, method in vars(dbartsSampler).items():
        if not name.startswith("_"):
            named = [own for own in parameters(method) if own != "self" and own.strip("_")]
            assert f"`{name}({', '.join(named)})`" in text


@pytest.mark.r
@pytest.mark.parametrize("package", CLASSES)
def test_rs_arguments_are_ours_in_order_and_with_their_plain_defaults(package, needs):
    needs(package)
    formals = interface().evalr("""function(package, names) {
      options(java.parameters = "--add-modules=jdk.incubator.vector")
      found <- mget(names, asNamespace(package), ifnotfound = list(NULL))
      own <- formals(Find(is.function, found, nomatch = function() NULL))
      own <- own[names(own) != "..."]
      plain <- function(x) (is.numeric(x) || is.logical(x)) && !is.na(x)
      lapply(own, function(x) if (!missing(x) && plain(x)) as.double(x) else NaN)
    }""")
    for name, function in functions(package).items():
        in_r = formals(package, interface().StrSexpVector([f"{name}.{CLASSES[package]}", name]))
        if not len(in_r):  # chi is no function of dbarts' own, only a spelling that it reads
            assert name == "chi"
            continue
        defaults = undotted({key: value[0] for key, value in zip(in_r.names, in_r, strict=True)})
        ours = parameters(function)
        assert list(ours)[: len(defaults)] == list(defaults)
        for key, value in defaults.items():
            # None stands for a default that depends on the response, or on the control.
            assert np.isnan(value) or ours[key].default in (value, None), (name, key)


@pytest.mark.parametrize("package", CLASSES)
def test_a_port_runs_and_fills_each_line_of_the_guides_table(package, monkeypatch):
    result = pd.Series(run_port(package, monkeypatch)["result"])
    text = (GUIDES / f"{package}.md").read_text(encoding="utf-8")
    labels = re.findall(r"^\| ([^|]+) \| −?[\d.]+ \| −?[\d.]+ \|$", text, re.MULTILINE)
    assert list(result.index) == labels
    assert np.isfinite(result).all()


@pytest.mark.r
@pytest.mark.parametrize("package", CLASSES)
def test_a_port_has_the_shapes_of_its_r_script(package, needs, monkeypatch):
    needs(package)
    theirs, ours = run_r(f"{package}_example.R"), run_port(package, monkeypatch)
    ours["result"] = list(ours["result"].values())
    assert len(theirs) > 3
    for name, (shape, values) in theirs.items():
        assert (np.shape(ours[name]) or (1,)) == shape, name
        if name in ("pooled", "two_lags", "pihat"):  # these draw no random numbers
            np.testing.assert_allclose(np.ravel(ours[name])[:9], values, rtol=1e-6)


@pytest.mark.r
def test_r_calls_us_through_reticulate():
    checks = """
    stopifnot(identical(by.region$region, levels(study$region)))
    gaps <- sum(py_to_r(r_to_py(fit)$data["urban"]$isna()$to_numpy()))
    effect <- c(ate$estimate, ate$sd, mean(0.5 + study$x1))
    trees <- fit2$control$n_trees
    """
    found = run_r("from_r.R", checks)
    assert (found["draws"][0][::2], found["fitted"][0]) == ((4, 5), (300,))
    assert (found["gaps"][1], found["trees"][1]) == (10, 50)
    estimate, sd, truth = found["effect"][1]
    assert abs(estimate - truth) < 4 * sd < 1
