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
autodoc_preserve_defaults = True
# Quotation marks and the two hyphens of an option must stay as they are typed.
smartquotes = False

html_theme = "furo"
html_title = f"mien {release}"
html_favicon = "pictures/icon.png"
html_show_copyright = False
html_copy_source = False


def _attach_recipes(app, name, source):
    """Make each link into recipes/ a download, since Sphinx would take a Markdown file there for a missing page."""
    source[0] = source[0].replace("](../recipes/", "](path:../recipes/")


def setup(app):
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", _attach_recipes)
