"""Building a page as one HTML file, with its style, its JavaScript modules and its data inside."""

import base64
import json
from importlib.resources import files
from string import Template
from typing import Any

PAGE_SUFFIXES = (".html", ".htm")
_PAGES = files("mien.pages") / "web"
_HEAD = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="mien">
<link rel="icon" href="data:,">
<style>{style}</style>"""
_DATA = '<script type="application/json" id="data">'
_SCRIPTS = (
    _DATA
    + """{data}</script>
<script type="importmap">{modules}</script>
<script type="module">import "{name}/main.js";</script>"""
)


def build_page(name: str, data: Any, **markup: str) -> str:
    """Return the HTML of the template `pages/<name>.html`, whose code starts at `pages/<name>/main.js`.

    `data` reaches that code as JSON. `markup` fills further placeholders and is not escaped, so users' text belongs in
    `data`. One module imports another by its path below `pages`, such as "common/dom.js".
    """
    folders = ("common", name)
    paths = [f"{folder}/{name}" for folder in folders for name in sorted(f.name for f in (_PAGES / folder).iterdir())]
    style = "\n".join(_read(path) for path in paths if path.endswith(".css"))
    modules = {path: _module_url(path) for path in paths if path.endswith(".js")}
    scripts = _SCRIPTS.format(data=_as_json(data), modules=_as_json({"imports": modules}), name=name)
    return Template(_read(f"{name}.html")).substitute(head=_HEAD.format(style=style), scripts=scripts, **markup)


def data_in(page: str) -> Any:
    """Return the data that `build_page` put in a page. Any other text raises a `ValueError`."""
    return json.loads(page.partition(_DATA)[2].partition("</script>")[0])


def _module_url(path: str) -> str:
    # The last line gives the module its name in the browser's error messages.
    code = f"{_read(path)}\n//# sourceURL={path}"
    return f"data:text/javascript;base64,{base64.b64encode(code.encode()).decode()}"


def _as_json(data: Any) -> str:
    # A "<" could end the script element that holds the data.
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _read(path: str) -> str:
    return _PAGES.joinpath(*path.split("/")).read_text(encoding="utf-8")
