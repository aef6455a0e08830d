"""Sphinx's settings for `coursekit site`."""

import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

project = html_title = "Classification, logistic regression and sample size"
root_doc = "welcome"
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",
]
nb_execution_mode = "off"
nb_merge_streams = True
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseException,ValueError,tuple",
    "member-order": "bysource",
}
autodoc_typehints = "none"
add_module_names = napoleon_use_param = napoleon_use_rtype = False
default_role = "code"

html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_fullscreen_button": False,
    "navbar_persistent": [],
    "footer_content_items": [],
    "extra_footer": "Text and figures: CC BY 4.0. Code: MIT.",
}
html_static_path = ["_static"]
html_css_files = ["widgets.css", "book.css"]
html_js_files = ["widgets.js", "book.js"]
html_extra_path = ["index.html"]
html_sourcelink_suffix = ""


class IndexTerms(SphinxTransform):
    """A lecture prints a term in bold where it defines it. The index and the search lead there."""

    default_priority = 500

    def apply(self, **options: Any) -> None:
        if not re.match(r"notebooks/\d", self.env.docname):
            return
        for number, bold in enumerate(list(self.document.findall(nodes.strong))):
            term = bold.astext().replace("–", "-")  # as it is typed
            is_clause = re.search(r"(?i)^\d\. |[.:,?]$|\\|\b(you|is|are|with)\b", term)
            if len(term.split()) <= 4 and not is_clause:
                bold["ids"].append(anchor := f"term-{number}")
                bold.append(addnodes.index(entries=[("single", term, anchor, "main", None)]))


def _search_page(app: Sphinx, page: str, template: str, context: dict[str, Any], *_: Any) -> None:
    if page == "search":
        context["has_maths_elements"] = True  # in the snippets
        app.add_js_file("search.js")


def setup(app: Sphinx) -> None:
    app.add_transform(IndexTerms)
    app.connect("html-page-context", _search_page, priority=400)
