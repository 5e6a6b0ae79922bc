"""Settings of the manual. `make docs` builds it, and runs the vignettes to do so."""

import pybartcausal
from r_compat.adapters.packages import is_installed

project = "pybartcausal"
release = pybartcausal.__version__

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["conf.py", "**/__pycache__"]

myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_digits = False
myst_heading_anchors = 3

nb_custom_formats = {".py": ["jupytext.reads", {"fmt": "py:percent"}]}
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_execution_excludepatterns = (
    [] if is_installed("dbarts") and is_installed("grf") else ["checking_against_r.py"]
)
nb_output_stderr = "remove"  # progress bars, and warnings that the summaries repeat
nb_merge_streams = True
suppress_warnings = ["myst-nb.lexer"]  # only a notebook that was run knows its language

default_role = "code"  # docstrings mark code as Markdown does
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
napoleon_use_ivar = True
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
