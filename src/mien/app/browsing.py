"""Choosing a folder on the page, since a browser never tells a page where a folder is. Only folders are named."""

import os
import sys
from pathlib import Path
from typing import Any

import psutil

from mien.app.folder import OUTPUTS, RESULTS
from mien.errors import UsageError
from mien.media.kinds import is_media
from mien.wording import as_text

_USUAL_FOLDERS = ("Desktop", "Documents", "Downloads", "Videos", "Movies", "OneDrive")


def typed_folder(text: str) -> Path:
    """Return the folder that a user typed or pasted. Windows' "Copy as path" puts quotes around it."""
    try:
        path = Path.home() / Path(text.strip().strip('"')).expanduser()
        if path.is_dir():
            return Path(os.path.normpath(path))
        raise UsageError(
            f"{text}: {'is a file; choose the folder that it is in' if path.exists() else 'no such folder'}"
        )
    except (OSError, RuntimeError) as error:
        raise UsageError(f"{text}: cannot be opened") from error


def listing(folder: Path) -> dict[str, Any]:
    """Return a folder's subfolders, how many recordings lie directly in it, and the usual places to start from."""
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith((".", "$"))]
    except OSError as error:
        raise UsageError(f"{folder}: cannot be opened: {error.strerror}") from error
    names = [entry.name for entry in entries if os.path.isdir(entry) and not _is_hidden(entry)]  # noqa: PTH112
    return {
        "path": as_text(str(folder)),
        "parent": as_text(str(folder.parent)) if folder.parent != folder else None,
        "folders": [
            _described(folder / name) for name in sorted(names, key=str.casefold) if name not in (RESULTS, OUTPUTS)
        ],
        "is_home": folder == Path.home(),
        "recordings": sum(is_media(Path(entry.name)) for entry in entries),
        "places": [{**_described(Path.home()), "name": "Home"}, *map(_described, _places())],
    }


def _described(folder: Path) -> dict[str, Any]:
    return {"name": as_text(folder.name or str(folder)), "path": as_text(str(folder))}


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    # 2 is Windows' attribute for a hidden file.
    return sys.platform == "win32" and bool(entry.stat(follow_symlinks=False).st_file_attributes & 2)


def _places() -> list[Path]:
    """Return the usual folders that this user has, and the drives."""
    drives = [Path(part.mountpoint) for part in psutil.disk_partitions(all=sys.platform == "win32") if part.fstype]
    if sys.platform != "win32":
        drives = [drive for drive in drives if drive.parts[1:2] in (("Volumes",), ("media",), ("mnt",), ("run",))]
    return [path for path in (*(Path.home() / name for name in _USUAL_FOLDERS), *drives) if os.path.isdir(path)]  # noqa: PTH112
