"""Running the `mien` command from a test."""

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import pytest

from mien.cli import main


def mien(*arguments, terminal=False):
    """The exit status, standard output and standard error of a run in this process."""
    output, errors = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    output.isatty = lambda: terminal
    with (
        mock.patch.object(sys, "argv", ["mien", *map(str, arguments)]),
        mock.patch.dict(os.environ),
        redirect_stdout(output),
        redirect_stderr(errors),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    output.flush()
    return ended.value.code or 0, output.buffer.getvalue().decode(), errors.getvalue()
