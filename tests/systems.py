"""Marks for tests that cannot run on Windows."""

import os

import pytest

IS_WINDOWS = os.name == "nt"
posix_only = pytest.mark.skipif(IS_WINDOWS, reason="needs POSIX signals, modes, devices or file names")
needs_links = pytest.mark.skipif(IS_WINDOWS, reason="an ordinary Windows user may not make symbolic links")
needs_cluster = pytest.mark.skipif(IS_WINDOWS, reason="a Dask cluster hangs under Wine, where we test Windows")
