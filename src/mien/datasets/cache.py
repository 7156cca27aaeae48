"""Aligned faces on disk. A shard is never changed once written, so any number of processes can share the folder."""

import atexit
import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import platformdirs

from mien.arrays import Array
from mien.errors import OutputError
from mien.faces.aligned import AlignedFaces
from mien.files import digest_of, written_atomically
from mien.media.picture import ArrayPicture
from mien.models.storage import BUNDLED
from mien.pipeline.finding import FaceFinder, Sighting

_NO_FACES = AlignedFaces.concatenate([])
_ARRAYS = {field.name: getattr(_NO_FACES, field.name) for field in fields(AlignedFaces) if field.init}
RECORD = np.dtype(
    [*((name, one.dtype, one.shape[1:]) for name, one in _ARRAYS.items()), ("picture_landmarks", np.float32, (68, 2))],
    align=True,
)
_INDEX = np.dtype([("key", "S32"), ("row", np.int32)])
_NO_FACE = -1
_PICTURES_PER_SHARD = 1024
_MAX_BYTES_IN_MEMORY = 64 * 1024**2


def cache_folder() -> Path:
    """MIEN_CACHE, else the user's cache folder, else a temporary one that lasts as long as the process."""
    folder = Path(os.environ.get("MIEN_CACHE") or platformdirs.user_cache_dir("mien")).expanduser() / "faces"
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return _temporary_folder()


@cache
def _temporary_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="mien-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@cache
def _alignment_id() -> str:
    """Changes with the release, the model that judges faces, and anything that moves a test pattern's fit."""
    y, x = np.mgrid[:96, :96]
    pattern = ArrayPicture((128 + 100 * np.sin(x / 7) * np.cos(y / 11)).astype(np.uint8))
    record = as_record(FaceFinder().fit_crop(pattern))
    made = (version("mien"), RECORD.descr, np.rint(record["landmarks"]).tolist(), record["images"].mean().round())
    return digest(repr(made) + digest_of(BUNDLED["default"])).decode()[:16]


def digest(text: str) -> bytes:
    return hashlib.blake2b(os.fsencode(text), digest_size=16).hexdigest().encode()


def file_stamp(path: str) -> str | None:
    """Changes whenever the file does. None if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def cached_array(identity: str, compute: Callable[[], Array]) -> Array:
    """`compute()`, memory-mapped. `identity` must hold all that it depends on."""
    file = cache_folder() / f"array-{digest(identity).decode()}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(file, mmap_mode="r"))
    values = compute()
    _write(file, values)
    return values


def _write(file: Path, values: Array) -> None:
    try:
        with written_atomically(file) as partial:
            np.save(partial, values)
    except OSError as error:
        raise OutputError(f"{file.parent}: {error.strerror or error}; set MIEN_CACHE to a folder with room") from error


def as_record(face: Sighting) -> Array:
    return np.array((*(getattr(face.faces, name)[0] for name in _ARRAYS), face.landmarks[:, :2]), RECORD)


@dataclass(frozen=True, eq=False)
class StoredFaces:
    """Where some faces are in the cache. Choosing rows reads nothing."""

    shards: Array  # (n,) paths
    rows: Array  # (n,)

    def __getitem__(self, rows: Array) -> "StoredFaces":
        return StoredFaces(self.shards[rows], self.rows[rows])

    def field(self, name: str) -> Array:
        """One field of `RECORD` for every face, memory-mapped if it is large."""
        kind = RECORD[name]
        shape = (len(self.rows), *kind.shape)
        if len(self.rows) * kind.itemsize <= _MAX_BYTES_IN_MEMORY:
            values: Array = np.empty(shape, kind.base)
        else:
            with tempfile.TemporaryFile(dir=cache_folder()) as file:
                values = np.memmap(file, kind.base, "w+", shape=shape)
        positions: dict[str, list[int]] = {}
        for position, shard in enumerate(self.shards):
            positions.setdefault(shard, []).append(position)
        for shard, here in positions.items():
            values[here] = np.load(shard, mmap_mode="r")[name][self.rows[here]]
        return values

    def aligned(self) -> AlignedFaces:
        return AlignedFaces(**{name: self.field(name) for name in _ARRAYS})


class FaceCache:
    """A picture's key to its face, or to the finding that it has none. `close` saves the last additions."""

    def __init__(self) -> None:
        self._folder = cache_folder() / _alignment_id()
        self._known: dict[bytes, tuple[str, int]] = {}
        self._added: dict[bytes, Array | None] = {}
        for file in sorted(self._folder.glob("keys-*.npy")):
            shard = file.with_name(file.name.replace("keys-", "faces-"))
            with suppress(OSError, ValueError, EOFError):  # the faces of a damaged shard are aligned again
                np.load(shard, mmap_mode="r")
                self._learn(shard, np.load(file))

    def __contains__(self, key: bytes) -> bool:
        return key in self._known

    def has_face(self, key: bytes) -> bool:
        return key in self._known and self._known[key][1] != _NO_FACE

    def add(self, key: bytes, record: Array | None) -> None:
        self._added[key] = record
        if len(self._added) == _PICTURES_PER_SHARD:
            self.close()

    def stored(self, keys: Sequence[bytes]) -> StoredFaces:
        places = [self._known[key] for key in keys]
        return StoredFaces(np.array([shard for shard, _ in places], object), np.array([row for _, row in places], int))

    def _learn(self, shard: Path, index: Array) -> None:
        name = str(shard)
        self._known.update((key, (name, row)) for key, row in index.tolist())

    def close(self) -> None:
        added, self._added = self._added, {}
        if not added:
            return
        found = {key: record for key, record in added.items() if record is not None}
        rows = {key: row for row, key in enumerate(found)}
        index = np.array([(key, rows.get(key, _NO_FACE)) for key in added], _INDEX)
        name = secrets.token_hex(8)
        shard = self._folder / f"faces-{name}.npy"
        _write(shard, np.array(list(found.values()), RECORD))
        _write(self._folder / f"keys-{name}.npy", index)
        self._learn(shard, index)
