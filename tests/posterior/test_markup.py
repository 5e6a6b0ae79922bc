import re
import shutil
import subprocess
from html.parser import HTMLParser

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pybartcausal import Summary
from tests.saved.examples import fitted

AWKWARD = r"""=<script>a</script> 5% _b_ "c" 'd' $e$ & #f {g} \relax [h](i) *j* `k` |~^ --l"""
texts = st.text(st.sampled_from(sorted(set(AWKWARD) - {" "})), min_size=1, max_size=12)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts += [data] * bool(data.strip())


def everywhere(text):
    table = pd.DataFrame({text: [text], "estimate": [-1.5]}, pd.Index([text], name=text))
    return Summary(f"T {text} T", (f"L {text}",), {"t": table}, (text,), {"t": f"C {text}"})


def as_shown(summary, form):
    if form == "html":
        return Page(summary._repr_html_())
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(summary.to_markdown()))


@pytest.mark.parametrize("form", ["html", "markdown"])
@given(text=texts)
@example(text=AWKWARD)
def test_text_is_shown_as_it_is(form, text):
    page, plain = as_shown(everywhere(text), form), as_shown(everywhere("@"), form)
    assert page.tags == plain.tags
    assert page.texts == [shown.replace("@", text) for shown in plain.texts]


@given(texts)
@example(AWKWARD)
def test_latex_has_no_command_or_special_character_of_the_users(text):
    def skeleton(latex):
        spelt = r"\\text(ascii\w+|backslash|less|greater|bar|quotesingle)\{\}|\\texttt\{\\char34\}"
        bare = re.sub(rf"{spelt}|\\[#$%&_{{}}]|\{{[\[\]*]?\}}|\$-\$", "", latex.replace(r"\\", "/"))
        return re.findall(r"\\[a-z]+|[\\#$%&_{}~^<>|\"'`\[\]*]", bare)

    assert skeleton(everywhere(text).to_latex()) == skeleton(everywhere("a").to_latex())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["bart", "lbcf", "ltmle"])
def test_every_form_has_the_printed_numbers(kind):
    summary = fitted(kind).summary()
    printed = set(re.findall(r"\d+\.\d+", repr(summary)))
    for text in (summary.to_html(), summary.to_markdown(), summary.to_latex()):
        assert set(re.findall(r"\d+\.\d+", text)) == printed


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_latex_compiles(tmp_path):
    summaries = [everywhere(AWKWARD), everywhere("[é"), fitted("bart").summary()]
    body = "\n".join(summary.to_latex() for summary in summaries)
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "summary.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "summary.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert result.returncode == 0, result.stdout[-800:]


def test_dates_are_shown_without_a_time_of_day():
    table = pd.DataFrame({"estimate": [1.0, 2.0]}, pd.to_datetime(["2020-03-01", None]))
    assert {"2020-03-01", "(missing)"} <= set(Page(Summary("", (), {"t": table}).to_html()).texts)
