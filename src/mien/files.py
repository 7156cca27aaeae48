"""Listing files, and writing one so that it is either whole or absent."""

import errno
import hashlib
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mien.errors import MienError, OutputError, UsageError

AnyPath = str | os.PathLike[str]

_SYSTEM_FOLDERS = frozenset({"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "lost+found"})
_DEEPEST_FOLDER = 100


def files_below(folder: str) -> Iterator[str]:
    """Yield the path of every file at any depth, sorted by name, but for hidden and system files.

    A folder that cannot be listed is yielded itself, so that the caller reports it.
    """

    def walk(below: str, above: frozenset[str]) -> Iterator[str]:
        real = os.path.realpath(below)
        if real in above:  # a link that leads back up
            return
        if len(above) > _DEEPEST_FOLDER:
            raise UsageError(f"{folder}: holds folders more than {_DEEPEST_FOLDER} deep; name one further down")
        try:
            entries = sorted(os.scandir(below), key=lambda entry: entry.name)
        except OSError:
            yield below
            return
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            # Unlike the entry's own method, this takes a link to itself for no folder, and does not raise.
            if os.path.isdir(entry):  # noqa: PTH112
                yield from walk(entry.path, above | {real})
            elif entry.is_symlink() or entry.is_file():
                yield entry.path.removeprefix(f".{os.sep}")

    return walk(folder, frozenset())


def refuse_overwriting(output: AnyPath, inputs: Iterable[AnyPath]) -> None:
    """Raise a `UsageError` if the output is one of the inputs, under any of its names."""
    if os.path.exists(output):  # noqa: PTH110
        for name in inputs:
            if os.path.exists(name) and Path(output).samefile(name):  # noqa: PTH110
                raise UsageError(f"{output}: is also an input; give another name for the output")


def digest_of(path: Path) -> str:
    """Return the SHA-256 of a whole file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def writing(path: AnyPath) -> Iterator[None]:
    """Turn any refusal by the system within the block, such as a full disk, into an `OutputError` about `path`."""
    try:
        yield
    except (BrokenPipeError, MienError):
        raise
    except Exception as error:
        # A library that tidies up after a failed write may fail again with an error of its own, as Matplotlib does.
        refusal = error if isinstance(error, OSError) else lack_of_space_behind(error)
        if refusal is None:
            raise
        raise OutputError(f"{path}: cannot be written: {refusal.strerror or refusal}") from error


def lack_of_space_behind(error: BaseException | None) -> OSError | None:
    """Return the error of a full disk or quota, if that is this error or one that was being handled when it arose."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return error
        error = error.__context__
    return None


@contextmanager
def partial_beside(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, with its suffix. Whatever is still there after the block is removed.

    If `path` exists, the hidden file starts with its permissions, so a private output is private while it is written.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(8)}{path.suffix}")
    try:
        if path.is_file():
            partial.touch(mode=stat.S_IRUSR | stat.S_IWUSR)
            copy_permissions(path, partial)
        yield partial
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def written_atomically(path: Path) -> Iterator[Path]:
    """Yield a hidden path that replaces `path` once the block succeeds. For what a user named, see `outputs`."""
    with partial_beside(path) as partial:
        yield partial
        flush_to_disk(partial)
        partial.replace(path)


def copy_permissions(old: Path, new: Path) -> None:
    """Give a file the mode and the group of the file that it will replace, if there is one. Its owner can write it."""
    try:
        status = old.stat()
    except FileNotFoundError:
        return
    mode = stat.S_IMODE(status.st_mode) | stat.S_IWUSR
    if new.stat().st_gid != status.st_gid:
        try:
            os.chown(new, -1, status.st_gid)
        except OSError:  # rights that were meant for one group must not go to another
            mode &= ~stat.S_IRWXG
    with suppress(OSError):  # memory cards and some network drives have no modes
        new.chmod(mode)


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
