"""The model file: a zip of NumPy arrays, with a JSON description of the stages that hold them. Never a pickle."""

import dataclasses
import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mien.arrays import Array
from mien.errors import ModelError
from mien.models.model import Model

FORMAT = 3
MAX_UNPACKED_BYTES = 2 * 1024**3
DEFAULT = "default"
# Every file in this folder is a bundled model, which users choose by its name.
BUNDLED = {path.stem: path for path in sorted(Path(__file__).with_name("bundled").glob("*.mien"))}

# The only classes that a file may name, and their modules, which are imported when a file needs them.
# Class and field names are part of the format.
STAGES = {
    "Model": "mien.models.model",
    "ExpressionHead": "mien.models.model",
    "Calibration": "mien.models.calibration",
    "RegionHead": "mien.papers.models.region_net",
    "RegionLayers": "mien.papers.models.region_net",
    "FeaturePool": "mien.papers.features.templates",
    "Forest": "mien.papers.forest.predictor",
    "Bags": "mien.papers.forest.sampling",
    "ForestExpert": "mien.papers.models.forest_expert",
    "TiedLayer": "mien.papers.models.autoencoder",
    "Autoencoder": "mien.papers.models.autoencoder",
    "LepUnits": "mien.papers.models.lep_units",
    "GridExpert": "mien.models.face_mesh.grid_expert",
    "HalfFaceUnits": "mien.models.half_faces",
    "Locator": "mien.models.locating",
    **dict.fromkeys(("Graph", "Dense", "Embedder", "PartLayers"), "mien.models.embedding"),
    **dict.fromkeys(("PatchVisibility", "PatchExpert", "PatchUnits"), "mien.models.patch_experts"),
    **dict.fromkeys(("PatchFusion", "Affect", "EyeMeasures"), "mien.models.patch_fusion"),
}
# What makes today's stage from the fields of one that only format 1 has.
_MIGRATIONS = {
    "ConvLayer": "mien.models.face_mesh.format_1:ConvLayer",
    "ConvExpert": "mien.models.face_mesh.format_1:grid_expert",
}


def model_path(model: str | os.PathLike[str]) -> Path:
    """Return the file of a bundled model's name, or of a path."""
    return BUNDLED.get(model, Path(model)) if isinstance(model, str) else Path(model)


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model's file. Its stages must be listed in `STAGES`, or it cannot be opened again."""
    with Path(path).open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **_as_arrays(model))


def model_digest(model: Model) -> str:
    """Return the SHA-256 of all that a model in memory holds. It is not the digest of its file."""
    return hashlib.sha256(b"".join(array.tobytes() for array in _as_arrays(model).values())).hexdigest()


def load_model(model: str | os.PathLike[str] = DEFAULT) -> Model:
    """Open a bundled model by its name, such as "default" or "forest", or a model file by its path."""
    return _bundled(model) if isinstance(model, str) and model in BUNDLED else _open(Path(model))


@cache
def _bundled(name: str) -> Model:
    """Open a bundled model only once: a model never changes, and every analyzer needs `default`."""
    return _open(BUNDLED[name])


def _open(path: Path) -> Model:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return _read(path, archive)
    except OSError as error:
        names = ", ".join(map(repr, BUNDLED))
        raise ModelError(f"{path}: {error.strerror or error}; give {names} or a model file") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, MemoryError) as error:
        raise ModelError(f"{path}: damaged, or not a mien model ({error}); copy or train it again") from error


def _read(path: Path, archive: Any) -> Model:
    if (size := sum(member.file_size for member in archive.zip.infolist())) > MAX_UNPACKED_BYTES:
        raise ModelError(f"{path}: unpacks to {size / 1024**3:.1f} GiB, over the limit of 2 GiB; train a smaller model")
    description = json.loads(bytes(archive["description"]))
    if description["format"] > FORMAT:
        raise ModelError(f"{path}: is format {description['format']}, and this release reads {FORMAT}; upgrade mien")
    stages: list[Any] = []
    for stage in description["stages"]:
        if (kind := stage["kind"]) not in STAGES | _MIGRATIONS:
            raise ModelError(f"{path}: holds a {kind!r}, which this release does not know; upgrade mien")
        make = resolve_name(_MIGRATIONS.get(kind) or f"{STAGES[kind]}:{kind}")
        stages.append(make(**{name: _restore(value, stages, archive) for name, value in stage["fields"].items()}))
    if not isinstance(stages[-1], Model):
        raise ValueError("its last stage is not a model")
    return stages[-1]


def _as_arrays(model: Model) -> dict[str, Any]:
    """Return the arrays of a model's file by name. The first is the description, as the bytes of its JSON."""
    arrays: dict[str, Any] = {}
    stages: list[dict[str, Any]] = []
    _describe(model, stages, arrays, {})
    description = json.dumps({"format": FORMAT, "stages": stages}).encode()
    return {"description": np.frombuffer(description, np.uint8), **arrays}


def _describe(value: Any, stages: list[dict[str, Any]], arrays: dict[str, Any], seen: dict[int, int]) -> Any:
    """Return `value` as JSON, and add its stages and arrays. A stage that two others share is stored once."""
    if isinstance(value, np.ndarray):
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, tuple):
        return [_describe(item, stages, arrays, seen) for item in value]
    if not dataclasses.is_dataclass(value):
        return {"value": value}
    if id(value) not in seen:
        names = [field.name for field in dataclasses.fields(value) if field.init]
        fields = {name: _describe(getattr(value, name), stages, arrays, seen) for name in names}
        seen[id(value)] = len(stages)
        stages.append({"kind": type(value).__name__, "fields": fields})
    return {"stage": seen[id(value)]}


def _restore(value: Any, stages: list[Any], arrays: Mapping[str, Array]) -> Any:
    """Undo `_describe`, given the stages that have been restored so far."""
    if isinstance(value, list):
        return tuple(_restore(item, stages, arrays) for item in value)
    if "array" in value:
        return arrays[value["array"]]
    return stages[value["stage"]] if "stage" in value else value["value"]
