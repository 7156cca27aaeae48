"""Arrays on disk, so that labelled faces are found and cut only once, and need not fit in memory.

The files show faces, so they outlive the process only in a folder that the user names in MIEN_CACHE. A shard is never
changed once it is written, so any number of processes can share that folder.
"""

import atexit
import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from mien.arrays import Array
from mien.errors import OutputError
from mien.files import written_atomically

_INDEX = np.dtype([("key", "S32"), ("row", np.int32)])
_NO_ROW = -1
_ROWS_PER_SHARD = 1024
_MAX_BYTES_IN_MEMORY = 64 * 1024**2


def cache_folder() -> Path:
    """Return the folder in MIEN_CACHE, or else a temporary one that is removed when the process ends."""
    if not (named := os.environ.get("MIEN_CACHE")):
        return _temporary_folder()
    folder = Path(named).expanduser().absolute() / "faces"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _cannot_write(folder, error) from error
    return folder


@cache
def _temporary_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="mien-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def digest(text: str) -> bytes:
    """Return a key for the cache: 32 hexadecimal digits."""
    return hashlib.blake2b(os.fsencode(text), digest_size=16).hexdigest().encode()


def file_stamp(path: str) -> str | None:
    """Return text that changes whenever the file does, or None if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def cached_array(identity: str, compute: Callable[[], Array]) -> Array:
    """Return `compute()`, from the cache if it is there. `identity` must name all that the result depends on."""
    file = cache_folder() / f"array-{digest(identity).decode()}.npy"
    with suppress(OSError, ValueError, EOFError):
        # Not memory-mapped, because Windows cannot remove the temporary folder while a file in it is mapped.
        return np.asarray(np.load(file))
    values = compute()
    _write(file, values)
    return values


class RowCache:
    """A folder of rows of one shape and type, each under a key from `digest`.

    A key may also be stored with no row, which records that a picture has no face. `save` writes the latest additions,
    and only then can they be read.
    """

    def __init__(self, folder: Path, example: Array) -> None:
        """`example` is an array of any number of such rows."""
        self._folder, self._no_rows = folder, example[:0]
        self._known: dict[bytes, tuple[Path, int]] = {}
        self._added: dict[bytes, Array | None] = {}
        for file in sorted(folder.glob("keys-*.npy")):
            shard = file.with_name(file.name.replace("keys-", "faces-"))
            with suppress(OSError, ValueError, EOFError):  # the rows of a damaged shard are made again
                np.load(shard, mmap_mode="r")
                self._index(shard, np.load(file))

    def __contains__(self, key: bytes) -> bool:
        return key in self._known

    def has_row(self, key: bytes) -> bool:
        return key in self._known and self._known[key][1] != _NO_ROW

    def add(self, key: bytes, row: Array | None) -> None:
        """Add an array of one row, or None."""
        self._added[key] = row
        if len(self._added) == _ROWS_PER_SHARD:
            self.save()

    def save(self) -> None:
        added, self._added = self._added, {}
        if not added:
            return
        rows = {key: row for key, row in added.items() if row is not None}
        numbers = {key: number for number, key in enumerate(rows)}
        index = np.array([(key, numbers.get(key, _NO_ROW)) for key in added], _INDEX)
        name = secrets.token_hex(8)
        shard = self._folder / f"faces-{name}.npy"
        _write(shard, np.concatenate([self._no_rows, *rows.values()]))
        _write(self._folder / f"keys-{name}.npy", index)
        self._index(shard, index)

    def read(self, keys: Sequence[bytes]) -> Array:
        """Return the rows of these keys in one array, which is memory-mapped if it is large."""
        shape, dtype = (len(keys), *self._no_rows.shape[1:]), self._no_rows.dtype
        if np.prod(shape, dtype=np.int64) * dtype.itemsize <= _MAX_BYTES_IN_MEMORY:
            values: Array = np.empty(shape, dtype)
        else:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                values = np.memmap(file, dtype, "w+", shape=shape)
        by_shard: dict[Path, list[tuple[int, int]]] = {}
        for position, key in enumerate(keys):
            shard, row = self._known[key]
            by_shard.setdefault(shard, []).append((position, row))
        for shard, pairs in by_shard.items():
            positions, rows = np.array(pairs).T
            values[positions] = np.load(shard, mmap_mode="r")[rows]
        return values

    def _index(self, shard: Path, index: Array) -> None:
        self._known.update((key, (shard, row)) for key, row in index.tolist())


def _write(file: Path, values: Array) -> None:
    try:
        with written_atomically(file) as partial:
            np.save(partial, values)
    except OSError as error:
        raise _cannot_write(file.parent, error) from error


def _cannot_write(folder: Path, error: OSError) -> OutputError:
    return OutputError(f"{folder}: {error.strerror or error}; set MIEN_CACHE to a folder with room")
