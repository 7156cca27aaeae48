"""The decorator of every Numba kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_SETTINGS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and keep the machine code on disk where a folder can be written."""
    try:
        return cast(F, numba.njit(cache=True, **_SETTINGS)(function))
    except RuntimeError:  # Numba's answer when neither the package nor the user's cache folder is writable.
        return cast(F, numba.njit(**_SETTINGS)(function))
