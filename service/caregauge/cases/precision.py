"""Numbers that arrive in single or half precision."""

import numpy as np


def as_written(numbers: np.ndarray) -> np.ndarray:
    """As float64. A short decimal is restored, or 0.3 would become 0.30000001 and pass a cut or a bound at 0.3."""
    with np.errstate(all="ignore"):  # Zero, infinity and NaN, signalling or not, have no digits to restore.
        wide = numbers.astype(float)
        if numbers.dtype.kind != "f" or numbers.itemsize >= wide.itemsize:
            return wide
        decimals = np.finfo(numbers.dtype).precision - 1 - np.floor(np.log10(np.abs(wide)))
        scale = 10 ** np.maximum(decimals, 0)
        short = np.rint(wide * scale) / scale
        return np.where(short.astype(numbers.dtype) == numbers, short, wide)
