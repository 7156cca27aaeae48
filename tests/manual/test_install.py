"""The icons that install.py makes. `.ci/run install windows` runs the whole of it, on Linux and under Wine."""

import plistlib
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image
from systems import posix_only

import install


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """An environment in an awkwardly named home folder. Its Python only writes its arguments into ~/started."""
    home = tmp_path / "Zoë O'Neil $5 100%"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    python = home / "mien" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "$@" > "$HOME/starting" && mv "$HOME/starting" "$HOME/started"\n')
    python.chmod(0o755)
    return home / "mien"


@posix_only
def test_the_macos_application_starts_the_app(environment):
    install.add_macos_icons(environment)
    (bundle,) = install.add_macos_icons(environment)  # an upgrade writes over the first
    properties = plistlib.loads((bundle / "Contents/Info.plist").read_bytes())
    with Image.open(bundle / "Contents/Resources" / properties["CFBundleIconFile"]) as picture:
        assert picture.format == "ICNS"
    subprocess.run([bundle / "Contents/MacOS" / properties["CFBundleExecutable"]], check=True)
    started, deadline = Path.home() / "started", time.monotonic() + 60
    while not started.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert started.read_text() == "-P -m mien app\n"


@pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are Linux's")
def test_the_desktop_entry_quotes_its_command_as_the_standard_asks(environment, tmp_path):
    (entry,) = install.add_linux_icons(environment)
    fields = dict(line.split("=", 1) for line in entry.read_text("utf-8").splitlines()[1:])
    assert entry == Path.home() / "data/applications/mien.desktop"
    assert fields["Exec"] == rf'''"{tmp_path}/Zoë O'Neil \\$5 100%%/mien/bin/python" -P -m mien app'''
    assert Path(fields["Icon"]).is_file()


def test_without_uv_the_installer_says_how_to_run_it(monkeypatch):
    monkeypatch.delenv("UV", raising=False)
    monkeypatch.setattr(sys, "argv", ["install.py"])
    with pytest.raises(SystemExit, match=r"uv run install\.py"):
        install.main()
