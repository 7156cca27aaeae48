"""A page as one piece of HTML, with its style, scripts and data inside."""

import json
from importlib.resources import files
from string import Template
from typing import Any


def build_page(name: str, scripts: tuple[str, ...], data: Any, **markup: str) -> str:
    """Fill `pages/<name>.html`. Users' text belongs in `data`, which the page shows as text."""
    return Template(_read(f"{name}.html")).substitute(
        style=_read("style.css"),
        script="\n".join(_read(f"{script}.js") for script in ("common", *scripts)),
        # A "<" could end the script element that holds the data.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        **markup,
    )


def _read(name: str) -> str:
    return (files("mien.views") / "pages" / name).read_text(encoding="utf-8")
