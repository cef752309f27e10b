"""Sphinx's settings for `make site`. The pages are the repository's own Markdown files."""

import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
sys.path.append(str(HERE))

project = "addams-env"
release = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]["version"]
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_click",
    "sphinx_copybutton",
    "repository",
]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "benchmarks/speed/results.md"]
exclude_patterns = [".*", "build", "runs"]
myst_heading_anchors = 3
myst_enable_extensions = ["attrs_inline"]
smartquotes = False  # they would turn --flag into a dash

default_role = "code"  # so that `name` in a docstring looks as it does in Markdown
autodoc_default_options = {"member-order": "bysource"}
autodoc_typehints = "none"
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["static"]
html_css_files = ["tables.css"]
html_copy_source = html_show_copyright = html_use_index = html_domain_indices = False
