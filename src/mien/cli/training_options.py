"""The fields of `mien.training.options` as command-line options."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from typing import Any, TypeVar

from mien.cli.options import F, option, with_options
from mien.errors import UsageError
from mien.training.options import ForestOptions, RunOptions, flag

Options = TypeVar("Options", bound=RunOptions)


def with_training_options(*kinds: type[RunOptions]) -> Callable[[F], F]:
    """Put the fields of `kinds` in place of a command's `**options`. One that was not typed arrives as None."""
    versions: dict[str, list[Field[Any]]] = {}
    for field in (field for kind in kinds for field in fields(kind)):
        versions.setdefault(field.name, []).append(field)
    return with_options([_parameter(same) for same in versions.values()])


def chosen_options(kind: type[Options], typed: Mapping[str, Any]) -> Options:
    """`kind`, from what `with_training_options` passed to a command."""
    given = {name: value for name, value in typed.items() if value is not None}
    if foreign := sorted(given.keys() - {field.name for field in fields(kind)}):
        raise UsageError(f"{flag(foreign[0])} does not go with --method {given.get('method')}")
    options = kind(**given)
    if given.get("method") == "heads" and isinstance(options, ForestOptions):
        for name in options.forest_options_given():
            if name != "balance":
                raise UsageError(f"{flag(name)} is a forest's option, and does not go with --method heads")
    return options


def _parameter(versions: list[Field[Any]]) -> inspect.Parameter:
    """One option, which may have another meaning or default in each kind."""
    first = versions[0]
    kind: Any = list[str] if isinstance(first.default, tuple) else first.type
    return option(
        first.name,
        kind | None,
        None,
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
