"""The recipe: what an analyst says about a model. Each version keeps its own."""

import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from caregauge.cases.features import DateOrder, DatePart, FeatureType
from caregauge.scoring.yaml_documents import convert, read_yaml

NAME_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,62}\Z"

Text = Annotated[str, Meta(min_length=1)]
Probability = Annotated[float, Meta(ge=0, le=1)]


class Section(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A misspelt key is an error, never a silent default."""


class Outcome(Section, frozen=True):
    column: str
    positive: str | None = None
    labels: dict[str, str] = {}
    """Names for the classes, by their value in the data."""


class Declaration(Section, frozen=True):
    """What the recipe says of one feature. The rest is inferred from the data."""

    type: FeatureType | None = None
    levels: tuple[str, ...] = ()
    min: float | str | None = None
    max: float | str | None = None
    optional: bool = False
    open: bool | None = None
    date_order: DateOrder | None = None
    parts: tuple[DatePart, ...] = ()
    extract: str | None = None
    fill_by: tuple[str, ...] = ()
    label: str | None = None
    theme: str | None = None


class Split(Section, frozen=True):
    column: str
    validation: str
    """The value that marks a row as held out."""


class Recipe(Section, frozen=True):
    name: str
    kind: str
    purpose: Text
    population: Text
    outcome: Outcome
    profile: str | tuple[str, ...] = ()
    id: str | None = None
    include: tuple[str, ...] = ()
    """If given, only the columns that match are candidate features."""
    exclude: tuple[str, ...] = ()
    subgroups: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    features: dict[str, Declaration] = {}
    filter: dict[str, tuple[str, ...] | str] = {}
    """Keep the rows in which each named column has one of its values."""
    split: Split | None = None
    compare: str | None = None
    """A column with an existing instrument's score."""
    cutoff: Probability | None = None
    bands: dict[str, Probability] = {}
    """Each band's name and the lowest probability in it."""
    research_only: bool = False
    synthetic: bool = False
    limitations: str | tuple[str, ...] = ()
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    settings: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if not re.match(NAME_PATTERN, self.name):
            raise ValueError(
                "`name` takes up to 63 lower-case letters, digits, `-` and `_`, and starts with neither sign"
            )
        starts = list(self.bands.values())
        if starts and (min(starts) != 0 or len(set(starts)) < len(starts)):
            raise ValueError("One of the `bands` must start at 0, and no two at the same probability")

    @property
    def id_names(self) -> tuple[str, ...]:
        """The first of these columns that a table has gives its cases' ids."""
        return (self.id, "id") if self.id else ("id",)

    @property
    def profile_columns(self) -> tuple[str, ...]:
        return as_tuple(self.profile)


def as_tuple(value: str | tuple[str, ...]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value


def read_recipe(path: Path) -> Recipe:
    return convert(read_yaml(path), Recipe, str(path))
