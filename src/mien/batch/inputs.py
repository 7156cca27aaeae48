"""Turning the files and folders that the user named into a list of images and videos."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from mien.errors import InputError, UsageError
from mien.files import AnyPath, files_below
from mien.identity import FileIndex
from mien.media.kinds import is_image, is_media
from mien.wording import as_text

if TYPE_CHECKING:
    from mien.pipeline.analyzer import Source


class Input(NamedTuple):
    """One image or video of a run, with its size and modification time as they were when the run began."""

    name: str  # for the `source` column
    path: str = ""  # absolute, as a worker may run in another folder; empty for pixels in memory
    place: str = ""  # the path relative to the deepest folder that holds everything named
    bytes: int = 0
    modified: int = 0  # nanoseconds
    pixels: Source | None = None

    @property
    def is_video(self) -> bool:
        return bool(self.path) and not is_image(PurePath(self.path))

    @property
    def effort(self) -> float:
        """A rough guess at the seconds that its analysis takes, for sharing out work and moving a progress bar."""
        return 0.003 + self.bytes * (2e-6 if self.is_video else 4e-8)


def find_inputs(names: Iterable[AnyPath]) -> list[Input]:
    """Return each file once, in the order given. A folder gives its images and videos at any depth, sorted by name.

    A file that is missing is still an input, to be reported as unreadable, unless nothing at all is there.
    """
    named = [os.fspath(name) for name in names]
    root, seen = _common_folder(named), FileIndex[Input]()
    inputs = [source for name in named for source in _files_of(name, root) if seen.add(source.path, source)]
    if named and not any(os.path.lexists(source.path) for source in inputs):
        cause = "holds no images or videos" if Path(named[0]).is_dir() else "no such file or folder"
        raise InputError(f"{named[0]}: {cause}")
    return inputs


def inputs_as_they_come(sources: Iterable[Source], *, numbered: bool) -> Iterator[Input]:
    """Yield an input for each image in memory and each file. `numbered` names the images "image 0" and so on.

    No source is fetched before it is needed, since a camera may fill one array again and again.
    """
    seen = FileIndex[Input]()
    for number, source in enumerate(sources):
        if isinstance(source, str | os.PathLike):
            yield from (file for file in _files_of(os.fspath(source), "") if seen.add(file.path, file))
        else:
            yield Input(f"image {number}" if numbered else "", pixels=source)


def _files_of(named: str, root: str) -> Iterator[Input]:
    if not named:
        raise UsageError("an input's name is empty")
    for name in files_below(named) if Path(named).is_dir() else [named]:
        if name == named or is_media(PurePath(name)) or os.path.isdir(name):  # noqa: PTH112
            path = _absolute(name)
            source = Input(as_text(name), path, path.removeprefix(root).replace(":", "").lstrip(os.sep))
            with suppress(OSError):
                status = Path(path).stat()
                source = source._replace(bytes=status.st_size, modified=status.st_mtime_ns)
            yield source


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
