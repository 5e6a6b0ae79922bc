import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from pybartcausal.cli.subgroups import effect_by, most_telling
from tests.posterior.test_markup import Page
from tests.saved.examples import PANEL, SMALL, fitted, panel, people
from validation.groups.designs import survey, with_replicates

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")

NAME, LEVEL = '<script>"5%"_$', "=</td><img src=x>$^"
CHECKS = ["Convergence", "Importance"]


@pytest.mark.parametrize(
    ("kind", "headings"),
    [
        ("probit", ["Fit", *CHECKS]),
        ("lbcf", ["Effect", "Waves", "Growth", "Subgroups", "Overlap", *CHECKS]),
        ("ltmle", ["Effect"]),
    ],
)
def test_each_kind_gets_its_sections_and_its_numbers(run, kind, headings):
    fitted(kind).save("fit.pbc")
    run("report fit.pbc")
    page = Path("fit.html").read_text("utf-8")
    assert re.findall("<h2>(.*?)</h2>", page) == headings
    leading = repr(fitted(kind).summary()).split("\n\n")[1]
    assert set(re.findall(r"-?\d+\.\d+", leading)) <= set(Page(page).texts)


def test_levels_and_a_design_reach_the_report(run):
    data = with_replicates(survey(np.random.default_rng(0), 6, 8), "JK2")
    data.assign(room=data.index % 2, y2=data["y"] + 1).to_csv("survey.csv", index=False)
    design = "--survey-weights weight --replicate-weights 'rep*' --plausible-values y,y2"
    quick = "--trees 3,2 --burn 20 --draws 20 --thin 1"
    printed = run(f"fit 'y ~ x1 | z' survey.csv --group school,school:room {design} {quick}").stdout
    assert "school:room (24, within school)" in " ".join(printed.split())
    run("report survey.pbc")
    page = Path("survey.html").read_text("utf-8")
    assert "Groups" in re.findall("<h2>(.*?)</h2>", page)
    assert "Survey design: 6 replicate weights, with the scale 1" in Page(page).texts


def test_the_page_stands_alone_and_users_text_stays_text(run):
    data = people().assign(**{NAME: [LEVEL, "b"] * 30})
    formula = f"y ~ x + `{NAME}` | z"
    pbc.bcf(formula, data, trees=(5, 3), propensity=0.5, **SMALL).save("fit.pbc")
    run(f"report fit.pbc --by '{NAME}'")
    text = Path("fit.html").read_text("utf-8")
    page = Page(text)
    assert {NAME, LEVEL, formula, f"Covariates: x, {NAME}"} <= set(page.texts)
    assert not {"script", "link"} & set(page.tags)
    assert page.tags.count("img") == text.count('src="data:image/png;base64,') > 5
    assert all(target.startswith("#") for target in re.findall('href="(.*?)"', text))


def test_a_trial_without_covariates_and_advice_in_the_commands_words(run, monkeypatch):
    options = {"trees": (3, 2), "propensity": 0.5, "seed": 0}
    fit = pbc.bcf("y ~ 1 | z", people(), chains=2, burn=5, draws=10, **options)
    monkeypatch.setattr("pybartcausal.posterior.convergence.R_HAT_LIMIT", 0)
    fit.save("fit.pbc")
    run("report fit.pbc")
    assert "--burn and --thin." in " ".join(Page(Path("fit.html").read_text("utf-8")).texts)
    assert "--burn and --thin." in " ".join(run("summary fit.pbc").stdout.split())


def test_subgroups_find_the_moderator_and_recombine_to_the_average():
    data = people(300).assign(rare=np.arange(300.0).clip(270))
    data["y"] += 5 * data["gappy"].fillna(0) * (data["z"] == "yes")
    fit = pbc.linear_interaction("y ~ . - name | z", data, propensity=0.5, seed=0)
    assert most_telling(fit)[0] == "gappy"
    for name, groups in {"gappy": 6, "region": 3, "rare": 2}.items():
        table = effect_by(fit, name, 0.95)
        assert (len(table), table["Rows"].sum()) == (groups, 300)
        overall = np.average(table["estimate"], weights=table["Rows"])
        assert overall == pytest.approx(fit.ate().mean().iloc[0])
    with pytest.raises(pbc.DataError, match="300 groups"):
        effect_by(fit, "name", 0.95)


def test_in_a_panel_a_value_measured_once_is_carried_forward():
    data = panel().sample(frac=1, random_state=0)
    data["kind"] = pd.Series(np.where(data["U"] > 0, "a", "b"), data.index)
    data["once"] = data["kind"].where(data["time"] == 1)
    fit = pbc.lbcf("Y ~ U | A", data, trees=(3, 3, 2), propensity=0.5, **PANEL, **SMALL)
    np.testing.assert_array_equal(effect_by(fit, "once", 0.9), effect_by(fit, "kind", 0.9))


def test_an_effect_without_shap_values_still_gets_its_report(run):
    data = people().assign(y=lambda d: d["size"])
    options = {"family": "count", "propensity": 0.5, "trees": 3, **SMALL}
    pbc.x_learner("y ~ x | z", data, **options).save("fit.pbc")
    run("report fit.pbc")
    page = Path("fit.html").read_text("utf-8")
    assert "How often it is split on" in page
    assert "How far each input moves" not in page
