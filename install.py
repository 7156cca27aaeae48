# /// script
# requires-python = ">=3.11,<3.15"  # LiteRT has no wheels for newer ones yet
# dependencies = ["pillow", "pywin32; sys_platform == 'win32'"]
# ///
"""Install this copy of mien for the current user, give it an icon, and start the app: uv run install.py

uv fetches a Python if there is none, and keeps mien in an environment of its own. Run this again to upgrade.
"""

import argparse
import contextlib
import ctypes
import os
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parent
ICON = ROOT / "docs" / "pictures" / "icon.png"
DESCRIPTION = "Read facial expressions from photos and video"
# Python's arguments. With -P, a file such as random.py in the user's home folder cannot stand in for a library.
START_APP = ("-P", "-m", "mien", "app")


def install(uv: str) -> Path:
    """Install mien with uv, and return the folder of its environment."""
    # Where a library's newest release has no wheel for this system, an older wheel spares the user a compiler.
    wheels_only = ["--no-build", "--no-binary-package", "mien"]
    # Without --reinstall-package, uv would keep an earlier build of this folder.
    options = ["--python", sys.base_prefix, "--reinstall-package", "mien", *wheels_only]
    if subprocess.call([uv, "tool", "install", *options, f"mien @ {ROOT.as_uri()}"]):
        sys.exit(
            "mien was not installed; the cause is above. Close mien if it is open, check the network, and try again."
        )
    tools = subprocess.check_output([uv, "tool", "dir", "--color", "never"], encoding="utf-8")
    return Path(tools.strip(), "mien")


def add_windows_icons(environment: Path) -> list[Path]:
    """Put a shortcut on the desktop and in the Start menu, and return their paths."""
    import pythoncom
    from win32com.shell import shell, shellcon

    Image.open(ICON).save(picture := environment / "mien.ico")
    link = pythoncom.CoCreateInstance(shell.CLSID_ShellLink, None, pythoncom.CLSCTX_INPROC_SERVER, shell.IID_IShellLink)
    link.SetPath(str(environment / "Scripts" / "pythonw.exe"))  # unlike python.exe, it opens no console
    link.SetArguments(" ".join(START_APP))
    link.SetWorkingDirectory(str(Path.home()))
    link.SetDescription(DESCRIPTION)
    link.SetIconLocation(str(picture), 0)
    # Windows is asked where these folders are, because OneDrive moves the desktop.
    folders = (shellcon.CSIDL_DESKTOPDIRECTORY, shellcon.CSIDL_PROGRAMS)
    icons = [Path(shell.SHGetFolderPath(0, folder, None, 0), "mien.lnk") for folder in folders]
    for icon in icons:
        link.QueryInterface(pythoncom.IID_IPersistFile).Save(str(icon), 0)
    return icons


def add_macos_icons(environment: Path) -> list[Path]:
    """Put an application into the user's Applications folder, and return its path."""
    bundle = Path.home() / "Applications" / "mien.app"
    command = shlex.join([str(environment / "bin" / "python"), *START_APP])
    # The script ends at once, so that macOS runs it again when the icon is opened a second time.
    _write_executable(bundle / "Contents/MacOS/mien", f"#!/bin/sh\nnohup {command} >/dev/null 2>&1 &\n")
    (bundle / "Contents/Resources").mkdir(exist_ok=True)
    Image.open(ICON).save(bundle / "Contents/Resources/mien.icns")
    properties = {
        "CFBundleName": "mien",
        "CFBundleExecutable": "mien",
        "CFBundleIconFile": "mien.icns",
        "CFBundlePackageType": "APPL",
        "LSArchitecturePriority": ["arm64"],  # or macOS takes a script for an Intel program, and asks for Rosetta
    }
    (bundle / "Contents/Info.plist").write_bytes(plistlib.dumps(properties))
    return [bundle]


def add_linux_icons(environment: Path) -> list[Path]:
    """Put a desktop entry into the applications menu, and return its path."""
    Image.open(ICON).save(picture := environment / "mien.png")
    # A desktop entry escapes these characters once within the quotes, and then the backslashes of the whole line.
    quoted = re.sub(r'(["`$\\])', r"\\\1", str(environment / "bin" / "python")).replace("\\", "\\\\").replace("%", "%%")
    fields = {
        "Type": "Application",
        "Name": "mien",
        "Comment": DESCRIPTION,
        "Exec": " ".join([f'"{quoted}"', *START_APP]),
        "Icon": picture,
        "Terminal": "false",
        "Categories": "Science;",
    }
    entry = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "applications", "mien.desktop")
    _write_executable(entry, "[Desktop Entry]\n" + "".join(f"{key}={value}\n" for key, value in fields.items()))
    return [entry]


def _write_executable(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755)


def check_windows_runtime() -> None:
    """Stop with advice if Microsoft's C++ library is missing. LiteRT needs it, and a new Windows does not have it."""
    try:
        ctypes.WinDLL("msvcp140.dll")
    except OSError:
        sys.exit(
            "mien needs Microsoft's free Visual C++ Redistributable. Install it with this line, and try again:\n"
            "winget install Microsoft.VCRedist.2015+.x64"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-start", action="store_true", help="install, but do not start the app")
    arguments = parser.parse_args()
    if not (uv := os.environ.get("UV")):
        sys.exit("Run this with uv, as the README shows: uv run install.py")
    if sys.platform == "win32":
        check_windows_runtime()
    print("Installing mien. The first time, this takes a few minutes.", flush=True)
    environment = install(uv)
    add_icons = {"win32": add_windows_icons, "darwin": add_macos_icons}.get(sys.platform, add_linux_icons)
    icons = add_icons(environment)
    print("\nmien is installed. From now on, start it by its icon:", *icons, sep="\n  ", flush=True)
    if not arguments.no_start:
        python = environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        with contextlib.suppress(KeyboardInterrupt):
            sys.exit(subprocess.call([python, *START_APP], cwd=Path.home()))


if __name__ == "__main__":
    main()
