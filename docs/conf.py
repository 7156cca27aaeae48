"""Sphinx's settings for the manual. `python tasks.py manual` builds it into build/manual, with no network."""

from pygments.lexers.special import TextLexer

import mien

project = "mien"
release = mien.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]

# Links to headings are written as a code host spells them, so that the Markdown files can also be read as they are.
myst_heading_anchors = 4
# Backticks in a docstring mean code, as they do in Markdown.
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
# Quotation marks and the two hyphens of an option must stay as they are typed.
smartquotes = False

html_theme = "furo"
html_title = f"mien {release}"
html_favicon = "pictures/icon.png"
html_show_copyright = False
html_copy_source = False
html_static_path = ["static"]
html_css_files = ["manual.css"]


# Links that leave docs/ are written for a reader of the Markdown files. In the site, two of their targets are pages
# that include them, and the recipes' files are downloads.
_OUTSIDE_LINKS = {
    "](../../README.md": "](../about.md",
    "](../../CHANGELOG.md": "](../changes.md",
    "](../recipes/": "](path:../recipes/",
}


def _mend_outside_links(app, name, source):
    for link, in_site in _OUTSIDE_LINKS.items():
        source[0] = source[0].replace(link, in_site)


def setup(app):
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", _mend_outside_links)
