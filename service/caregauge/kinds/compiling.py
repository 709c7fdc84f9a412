"""How every kind's inner loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Numba renews a cached function only when its own file changes, so clear `__pycache__` after changing these.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # A read-only installation has nowhere to keep the cache, so each process compiles.
        return numba.njit(**_OPTIONS)(function)
