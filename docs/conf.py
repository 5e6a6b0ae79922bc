"""Settings of the manual. `make docs` builds it, and runs the vignettes to do so."""

import os
import shutil
from importlib.util import find_spec

import pybartcausal

os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"  # or plots are not shown
has_r = shutil.which("R") and find_spec("rpy2")

project = "pybartcausal"
release = pybartcausal.__version__

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["conf.py", "**/__pycache__", "migration/scripts"]

myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_digits = False
myst_heading_anchors = 3

nb_custom_formats = {".py": ["jupytext.reads", {"fmt": "py:percent"}]}
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_execution_excludepatterns = [] if has_r else ["checking_against_r.py"]
nb_output_stderr = "remove"  # progress bars, and warnings that the summaries repeat
nb_merge_streams = True
suppress_warnings = ["myst-nb.lexer"]  # only a notebook that was run knows its language

default_role = "code"  # docstrings mark code as Markdown does
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
napoleon_numpy_docstring = False  # a second pass would undo keep_colons
napoleon_use_ivar = True
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False


def keep_colons(app, what, name, obj, options, lines):
    """napoleon takes whatever precedes an attribute's first colon for its type."""
    if what in ("attribute", "property") and lines and lines[0]:
        lines[0] = f": {lines[0]}"


def setup(app):
    app.connect("autodoc-process-docstring", keep_colons, priority=100)
