"""What every kind of model receives and returns.

A kind sees one profile at a time. With two classes, class 1 is the outcome and probabilities have shape (cases,).
With more, they have shape (cases, classes).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import Adjustment

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


class Parameters(NamedTuple):
    """All that is stored of a fitted model: JSON, and arrays that load read-only and memory-mapped."""

    json: dict[str, Any]
    arrays: Mapping[str, np.ndarray]


class Scores(NamedTuple):
    probabilities: np.ndarray
    fields: Mapping[str, np.ndarray]
    """What the kind adds to each result, as one array of shape (cases,) for each name in `Scorer.score_fields`."""


class Scorer(ABC):
    """Scores one profile. `values` has shape (cases, predictors), holds NaN for unknown, and is never changed."""

    scale: ClassVar[Literal["log_odds", "probability"]]
    needs_answers: ClassVar[bool] = True
    """Whether a used feature is required, unless the recipe declares it optional."""
    takes_unseen: ClassVar[bool] = False
    """Whether an unseen level of an open feature arrives as `UNSEEN`, and not as unknown."""
    score_fields: ClassVar[tuple[str, ...]] = ()
    """Each is a number, a flag or a text, so that it fits in a table's cell."""
    slow: ClassVar[bool] = False
    """Whether explanations and large batches take long enough that they must not run beside other requests."""
    explain_limit: ClassVar[int] = 1_000

    used: Sequence[int]
    """The predictors that can change a score."""
    base_rates: Sequence[float]
    """The share of each class that the probabilities assume."""
    unseen_levels: Mapping[int, Sequence[int]] = {}
    """By predictor, the levels that are scored as unknown because no row that it was fitted on had them."""

    def __init__(self, parameters: Parameters, predictors: Sequence[Feature], classes: Sequence[str]) -> None:
        self.parameters = parameters
        self.predictors = predictors
        self.classes = classes

    @abstractmethod
    def score(self, values: np.ndarray) -> Scores:
        """A case's score depends on that case alone."""

    @abstractmethod
    def explain(self, values: np.ndarray, adjustment: Adjustment, targets: Sequence[int]) -> list[dict[str, Any]]:
        """For each case: `baseline`, `contributions` (of `feature`, `answer` and `contribution`) and the kind's own.

        On `scale`, they add up to the adjusted probability of that case's target class, which is 1 of two classes.
        Values are plain Python, ready for JSON.
        """

    def describe(self, adjustment: Adjustment) -> dict[str, Any]:
        """What `/models/NAME` adds for this profile."""
        return {}


@dataclass(frozen=True)
class TrainingSet:
    predictors: Sequence[Feature]
    values: np.ndarray
    """Shape (rows, predictors)."""
    classes: Sequence[str]
    outcomes: np.ndarray
    """Each row's index into `classes`."""
    seed: int = 0
    people: np.ndarray | None = None
    """Where ids repeat, an integer for each row. Rows that share one stay on one side of every split."""
    validation_rows: np.ndarray | None = None
    """The recipe's fixed split, if any: true where a row must be held out."""
    dates: np.ndarray | None = None
    """The first date feature, if any, in seconds."""
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Numeric columns that are not predictors, for checks of confounding. A category gives one per level but one."""


@dataclass(frozen=True)
class Trained:
    parameters: Parameters
    held_out: np.ndarray
    """Each row's probabilities from a model that was fitted without it, or NaN where it was never held out."""
    method: str
    """One or two sentences on how `held_out` was obtained."""
    details: dict[str, Any] = field(default_factory=dict)
    """The kind's own part of the report, as JSON without NaN. It must describe no single person."""
    splits: np.ndarray | None = None
    """With repeated splits of two classes, each split's held-out probabilities: shape (splits, rows), else NaN."""
    holds_training_rows: bool = False


class Saved(ABC):
    """A model that another program fitted and saved. Opening its file may run code."""

    columns: Sequence[str]
    """The columns that it was fitted on. Empty if it does not know their names."""
    classes: Sequence[str]
    """The outcome's values, in its own order."""
    holds_training_rows: bool

    @abstractmethod
    def __init__(self, path: Path) -> None: ...

    @abstractmethod
    def parameters(self, data: TrainingSet, places: Sequence[int], own: dict[int, np.ndarray]) -> Parameters:
        """`places` finds each of `data.classes` in `classes`. `own` has, by place, the probabilities to reproduce."""


class Demo(NamedTuple):
    recipe: dict[str, Any]
    cohort: Callable[[], "pl.DataFrame"]
    """Makes the seeded synthetic rows."""


class Picture(NamedTuple):
    title: str
    figure: "Figure"
    description: str
    """What the picture shows, for those who cannot see it."""
