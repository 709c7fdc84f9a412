"""A recipe and a table become labelled cases."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from caregauge.cases.features import Feature


@dataclass(frozen=True)
class Dataset:
    features: tuple[Feature, ...]
    """Every candidate feature, and the profile's columns as closed categories."""
    values: np.ndarray
    """Shape (rows, features)."""
    classes: tuple[str, ...]
    """Of two classes, the positive one is second."""
    outcomes: np.ndarray
    digest: str
    """SHA-256 of the data."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """The number of rows left out, by reason."""
    people: np.ndarray | None = None
    validation_rows: np.ndarray | None = None
    subgroups: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each row's value as text, in the profile's and the subgroups' columns."""
    existing_scores: np.ndarray | None = None
    """The `compare` column, with NaN for gaps."""
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)
