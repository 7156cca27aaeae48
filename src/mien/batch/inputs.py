"""From what the user named to a list of images and videos."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from mien.errors import InputError, UsageError
from mien.files import files_below as files_below
from mien.files import refuse_overwriting as refuse_overwriting
from mien.media.kinds import is_image, is_media

if TYPE_CHECKING:
    from mien.pipeline.analyzer import Source


class Input(NamedTuple):
    name: str  # for the `source` column
    path: str = ""  # absolute, as a worker may run in another folder; empty for pixels in memory
    place: str = ""  # below the folder that holds everything named
    bytes: int = 0
    modified: int = 0  # nanoseconds
    pixels: Source | None = None

    @property
    def is_video(self) -> bool:
        return self.pixels is None and not is_image(PurePath(self.path))

    @property
    def effort(self) -> float:
        """Roughly the seconds that it takes: enough to share out work and to move a progress bar."""
        return 0.003 + self.bytes * (2e-6 if self.is_video else 4e-8)


def find_inputs(sources: Iterable[Source]) -> list[Input]:
    """Files in the order given, each once; a folder gives its images and videos at any depth, by name.

    A file that is missing is still an input, to be reported as unreadable, unless nothing at all is there.
    """
    sources = list(sources)
    named = [os.fspath(source) for source in sources if isinstance(source, str | os.PathLike)]
    if "" in named:
        raise UsageError("an input's name is empty")
    root = _common_folder(named)
    inputs: dict[str | int, Input] = {}
    for number, source in enumerate(sources):
        if not isinstance(source, str | os.PathLike):
            inputs[number] = Input(f"image {number}" if len(sources) > 1 else "", pixels=source)
            continue
        for name in files_below(os.fspath(source)) if Path(source).is_dir() else [os.fspath(source)]:
            if name == os.fspath(source) or is_media(PurePath(name)) or os.path.isdir(name):  # noqa: PTH112
                found = _file(name, root)
                inputs.setdefault(found.path, found)
    if named and not any(found.pixels is not None or os.path.lexists(found.path) for found in inputs.values()):
        cause = "holds no images or videos" if Path(named[0]).is_dir() else "no such file or folder"
        raise InputError(f"{named[0]}: {cause}")
    return list(inputs.values())


def _file(name: str, root: str) -> Input:
    path = _absolute(name)
    place = path.removeprefix(root).replace(":", "").lstrip(os.sep)
    try:
        status = Path(path).stat()
    except OSError:
        return Input(name, path, place)
    return Input(name, path, place, status.st_size, status.st_mtime_ns)


def _absolute(name: str) -> str:
    # Links are kept, as data sets often link well-named files to blobs; but ".." after a link must follow it.
    head, up, tail = name.rpartition(f"..{os.sep}")
    if up and (not head or head.endswith(os.sep)):
        name = f"{os.path.realpath(head + up)}{os.sep}{tail}"
    return os.path.abspath(name)  # noqa: PTH100


def _common_folder(names: list[str]) -> str:
    paths = [Path(_absolute(name)) for name in names]
    try:
        return os.path.commonpath([path if path.is_dir() else path.parent for path in paths])
    except ValueError:  # none, or on several drives
        return ""
