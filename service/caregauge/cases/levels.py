"""The levels in a column of cells, however each was spelt."""

import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from caregauge.cases.answers import extract_level
from caregauge.cases.cells import spellings
from caregauge.cases.features import fold
from caregauge.cases.rules import is_gap
from caregauge.cases.table import tidy


class Levels(NamedTuple):
    names: tuple[str, ...]
    codes: np.ndarray
    """Each row's index into `names`, or -1 for a gap."""


def find_levels(column: pl.Series, extract: str | None = None) -> Levels:
    """Spellings that `fold` alike are one level, named by the commonest. Numbers sort as numbers."""
    found = spellings(column)
    texts = ["" if is_gap(text) else _plain(extract_level(text, extract) or "") for text in found.texts]
    keys = [fold(text) for text in texts]
    rows: Counter[str] = Counter()
    for text, count in zip(texts, found.counts().tolist(), strict=True):
        rows[text] += count
    names: dict[str, str] = {}
    for key, text in zip(keys, texts, strict=True):
        if key:
            names[key] = min(names.get(key, text), text, key=lambda name: (-rows[name], name))
    ordered = sorted(names, key=lambda key: (as_number(key), key))
    positions = {key: position for position, key in enumerate(ordered)}
    return Levels(
        tuple(map(names.__getitem__, ordered)), np.array([positions.get(key, -1) for key in keys])[found.indices]
    )


def as_number(text: str) -> float:
    """Infinity for a word, so that words sort last."""
    return float(text.replace(",", ".")) if re.fullmatch(r"-?\d+([.,]\d+)?", text) else math.inf


def _plain(text: str) -> str:
    """Without the marks of having passed through a spreadsheet or pandas."""
    text = tidy(text)
    if text.lower() in ("true", "false"):
        return text.lower()
    return text.removesuffix(".0") if re.fullmatch(r"-?\d+\.0", text) else text
