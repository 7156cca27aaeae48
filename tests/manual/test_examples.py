"""Every example of the manual names commands, options, functions and arguments that exist. None is run here."""

import ast
import inspect
import re

import pytest
import typer
from manual_pages import PAGES, blocks, commands, text_of

import mien
from mien.cli import app

MIEN = typer.main.get_command(app)
# These pages name the options of other programs: the recipes, the benchmarks and the installer.
NOT_ONLY_MIEN = {"docs/rebuilding.md", "docs/figures.md", "docs/guide/install.md"}


def parse(arguments):
    command = MIEN
    while hasattr(command, "commands") and not arguments[0].startswith("-"):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    if arguments not in (["--version"], ["--help"]):
        command.make_context("mien", arguments)


def options_of(command):
    own = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


def check_python(source):
    """Run the imports from mien, and try each call of one of its functions against that function's signature."""
    tree, names = ast.parse(source), {"mien": mien}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mien"):
            exec(ast.unparse(node), names)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = ast.unparse(call.func)
        if re.fullmatch(r"[\w.]+", name) and name.split(".")[0] in names:
            inspect.signature(eval(name, names)).bind(*call.args, **{word.arg: None for word in call.keywords})


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_a_page_are_valid(page):
    for arguments in commands(page):
        parse(arguments)
    for source in blocks(page, "python"):
        check_python(source)
    if page not in NOT_ONLY_MIEN:
        assert set(re.findall(r"`(--[a-z][a-z-]+)", text_of(page))) <= options_of(MIEN) | {"--help"}


def test_a_wrong_example_is_noticed():
    with pytest.raises(Exception, match="No such option"):
        parse(["summary", "results", "--trails", "trials.csv"])
    with pytest.raises(TypeError, match="trails"):
        check_python("mien.summarize(table, trails='trials.csv')")


def test_the_api_page_has_every_public_name():
    documented = re.findall(r"^\.\. auto\w+:: mien\.(\w+)$", text_of("docs/api.md"), re.MULTILINE)
    assert sorted(documented) == sorted(mien.__all__)


@pytest.mark.parametrize("language", ["powershell", "sh"])
def test_the_readme_and_the_guide_give_the_same_two_lines_to_install(language):
    assert blocks("README.md", language)[0] == blocks("docs/guide/install.md", language)[0]
