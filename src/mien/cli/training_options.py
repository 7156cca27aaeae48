"""The fields of `mien.training.options` as command-line options."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from typing import Any

from mien.cli.options import F, option, with_options
from mien.training.options import RunOptions

_SHORT_FLAGS = {"jobs": ("--jobs", "-j")}


def with_training_options(*kinds: type[RunOptions]) -> Callable[[F], F]:
    """Put the fields of `kinds`, but for `method`, in place of a command's `**options`.

    An option that was not typed arrives as None.
    """
    versions: dict[str, list[Field[Any]]] = {}
    for field in (field for kind in kinds for field in fields(kind) if field.name != "method"):
        versions.setdefault(field.name, []).append(field)
    return with_options([_parameter(same) for same in versions.values()])


def given_options(typed: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that the user typed, out of those that `with_training_options` passed to a command."""
    return {name: value for name, value in typed.items() if value is not None}


def _parameter(versions: list[Field[Any]]) -> inspect.Parameter:
    """Build one option, which may have another meaning or default in each kind."""
    first = versions[0]
    kind: Any = list[str] if isinstance(first.default, tuple) else first.type
    return option(
        first.name,
        kind | None,
        None,
        *_SHORT_FLAGS.get(first.name, ()),
        help=" Or: ".join(dict.fromkeys(version.metadata["help"] for version in versions)),
        show_default=" or ".join(dict.fromkeys(_shown(version.default) for version in versions)),
        rich_help_panel=first.metadata["panel"],
    )


def _shown(default: object) -> str:
    if isinstance(default, bool):
        return "on" if default else "off"
    if isinstance(default, tuple):
        return ", ".join(default)
    return f"{default:.3g}" if isinstance(default, float) else str(default)
