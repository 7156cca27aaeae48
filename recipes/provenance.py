"""Keep track of what each step of a recipe was made from.

A step's inputs are reduced to a digest. Its checkpoints are named after that digest, so a run with other labels,
photos, teacher outputs, settings or code can never resume from them. A finished step leaves a JSON record, and the
records of all steps become the `made` of the model.
"""

import ast
import hashlib
import json
import platform
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import mien
from mien.files import digest_of, written_atomically

# Code in these packages counts as an input. For the rest of mien the version stands in, so that an edit to a reader or
# a message does not cost hours of training.
_TRAINING_CODE = ("recipes.", "mien.training.conv.", "mien.geometry.")
_LIBRARIES = ("numpy", "opencv-python-headless", "torch", "ai-edge-litert", "litert-torch", "ai-edge-quantizer")


def digest(*inputs: Any) -> str:
    """Return 16 hex digits that change whenever any input does.

    An input is a JSON value, a NumPy array or a `Path`, or lists and dictionaries of those. A file counts by its
    contents, not by its name or date. Anything else raises a `TypeError`.
    """

    def as_json(value: Any) -> Any:
        if isinstance(value, Path):
            return digest_of(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value)).hexdigest()]
        raise TypeError(f"a {type(value).__name__} has no digest; give JSON values, arrays of numbers or paths")

    return hashlib.sha256(json.dumps(inputs, sort_keys=True, default=as_json).encode()).hexdigest()[:16]


def checkpoint_path(work: Path, name: str, *inputs: Any) -> Path:
    """Return the checkpoint file for a training run with these inputs, which `digest` describes."""
    return work / "checkpoints" / f"{name}-{digest(*inputs)}.npz"


def steps_in(checkpoint: Path) -> int:
    """Return the number of training steps that a checkpoint holds, or 0 if there is none yet."""
    if not checkpoint.exists():
        return 0
    with np.load(checkpoint) as saved:
        return int(saved["step"])


def code_digest(module: str) -> str:
    """Return a digest of a module and of the training code that it imports, without comments and docstrings.

    Many settings, such as the strength of an augmentation, are constants beside the code that uses them.
    """
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in sources or (file := _source_file(name)) is None:
            continue
        tree = ast.parse(file.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
                del node.body[0]
            waiting += [imported for imported in _imported_names(node) if imported.startswith(_TRAINING_CODE)]
        sources[name] = ast.unparse(tree)
    return digest(sources)


def _imported_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _source_file(name: str) -> Path | None:
    """Return a module's file, or None if `name` is something inside a module."""
    with suppress(ModuleNotFoundError):
        if (spec := find_spec(name)) and spec.origin:
            return Path(spec.origin)
    return None


def versions() -> dict[str, str]:
    """Return the versions of mien, of Python, and of the installed libraries that shape a model."""
    found = {"mien": mien.__version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found


@dataclass(frozen=True)
class Step:
    """One step of a recipe."""

    # Does the work. It is given the digest of its inputs, for `checkpoint_path`, and returns facts for its record.
    run: Callable[[str], Mapping[str, Any] | None]
    # The files that it writes in the work folder. A step that names none runs every time.
    outputs: Sequence[str] = ()
    # The steps whose outputs it reads.
    needs: Sequence[str] = ()
    # Gives all else that decides its outputs, as JSON values. It is a function because digests of data take time.
    inputs: Callable[[], Mapping[str, Any]] = dict


@dataclass
class Recipe:
    """Runs named steps in a work folder, and skips those whose inputs and outputs have not changed."""

    steps: dict[str, Step]
    work: Path
    # The record of each step that this object has run or found up to date, in that order.
    records: dict[str, dict[str, Any]] = field(default_factory=dict)

    def make(self, name: str) -> dict[str, Any]:
        """Bring a step up to date, after the steps that it needs, and return its record."""
        if name in self.records:
            return self.records[name]
        step, record_file = self.steps[name], self.work / f"{name}.json"
        needs = {needed: self.make(needed)["outputs"] for needed in step.needs}
        # Through JSON, so that tuples compare equal to the lists of a stored record.
        inputs = json.loads(json.dumps({**step.inputs(), **({"steps": needs} if needs else {})}))
        record = json.loads(record_file.read_bytes()) if step.outputs and record_file.exists() else {}
        if record.get("inputs") == inputs and record["outputs"] == self._outputs_digest(step):
            print(f"{name}: up to date", flush=True)
        else:
            print(f"{name}: running", flush=True)
            self.work.mkdir(parents=True, exist_ok=True)
            facts = step.run(digest(inputs)) or {}
            record = {"inputs": inputs, **facts, "outputs": self._outputs_digest(step), "versions": versions()}
            with written_atomically(record_file) as partial:
                partial.write_text(json.dumps(record, indent=1))
        self.records[name] = record
        return record

    def _outputs_digest(self, step: Step) -> str:
        files = [self.work / output for output in step.outputs]
        return digest([file if file.exists() else None for file in files])
