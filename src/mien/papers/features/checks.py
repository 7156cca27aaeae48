"""Kernels do not check their indices, so the arrays of a stage are checked when it is made or loaded."""

import numpy as np

from mien.arrays import Array


def check_array(
    name: str, array: Array, dtype: type, shape: tuple[int | None, ...], *, below: int | None = None
) -> None:
    """Demand finite values of this type and shape, in which None is any length, and all under `below`."""
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
    ):
        found = f"{array.dtype} {array.shape}" if isinstance(array, np.ndarray) else type(array).__name__
        raise ValueError(f"{name} must be {np.dtype(dtype)} of shape {shape}, got {found}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    if below is not None and array.size and not 0 <= array.min() <= array.max() < below:
        raise ValueError(f"{name} must be from 0 to {below - 1}")


def check_names(name: str, names: tuple[str, ...]) -> None:
    if not (isinstance(names, tuple) and all(isinstance(one, str) for one in names) and len(set(names)) == len(names)):
        raise ValueError(f"{name} must be distinct names")
