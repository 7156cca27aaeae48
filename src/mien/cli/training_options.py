"""The fields of `mien.training.options` as command-line options."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from typing import Annotated, Any, TypeVar

import typer

from mien.errors import UsageError
from mien.training.options import AutoencoderOptions, ForestOptions, flag

F = TypeVar("F", bound=Callable[..., Any])
Options = TypeVar("Options", bound=AutoencoderOptions)

_PANELS = ("Method", "Forest", "Network", "Autoencoder", "Run")


def with_training_options(*kinds: type[AutoencoderOptions]) -> Callable[[F], F]:
    """Put the fields of `kinds` in place of a command's `**options`. One that was not typed arrives as None."""

    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        own = {name: p for name, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
        added: dict[str, list[Field[Any]]] = {}
        for option in sorted((f for k in kinds for f in fields(k)), key=lambda f: _PANELS.index(f.metadata["panel"])):
            if option.name not in own:
                added.setdefault(option.name, []).append(option)
        parameters = [*own.values(), *map(_parameter, added.values())]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def chosen_options(kind: type[Options], typed: Mapping[str, Any]) -> Options:
    """`kind`, from what `with_training_options` passed to a command."""
    given = {name: value for name, value in typed.items() if value is not None}
    if foreign := sorted(given.keys() - {option.name for option in fields(kind)}):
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
    option = typer.Option(
        help=" Or: ".join(dict.fromkeys(version.metadata["help"] for version in versions)),
        show_default=" or ".join(dict.fromkeys(_shown(version.default) for version in versions)),
        rich_help_panel=first.metadata["panel"],
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(first.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _shown(default: object) -> str:
    if isinstance(default, bool):
        return "on" if default else "off"
    if isinstance(default, tuple):
        return ", ".join(default)
    return f"{default:.3g}" if isinstance(default, float) else str(default)
