"""A recipe and a table become labelled cases."""

import hashlib
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from caregauge.cases.cells import Notation, as_text, spellings
from caregauge.cases.columns import CaseReader
from caregauge.cases.features import Feature, fold
from caregauge.cases.files import open_table
from caregauge.cases.ids import as_people, number_ids
from caregauge.cases.levels import Levels, find_levels
from caregauge.cases.table import column_key, listed
from caregauge.errors import CareGaugeError
from caregauge.scoring.recipe import Declaration, Recipe, Split
from caregauge.training.feature_definitions import infer_feature, infer_type, refuse_near_unique
from caregauge.training.outcomes import STRAY, code_outcomes, find_classes
from caregauge.training.roles import candidate_features, named_columns
from caregauge.training.sample import Sample

_DECLARE_OR_MEND = (
    "Mend these cells, leave them empty if unknown, or declare the feature's `type` or `levels` in the recipe."
)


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
    ids: np.ndarray | None = None
    """A checksum of each row's id, which is the same in any file."""
    validation_rows: np.ndarray | None = None
    subgroups: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each row's value as text, in the profile's and the subgroups' columns. A gap is the empty text."""
    existing_scores: np.ndarray | None = None
    """The `compare` column, with NaN for gaps."""
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)


def load_dataset(recipe: Recipe, source: Path | pl.DataFrame) -> Dataset:
    """Infers whatever the recipe does not declare."""
    named = named_columns(recipe)
    with open_table(source, [*named, *recipe.features]) as table:
        candidates = candidate_features(recipe, table)
        sample = Sample(table, recipe, recipe.outcome.column, [*named, *candidates])
    notation = Notation(table.semicolons)
    notation.learn(map(sample.__getitem__, candidates))
    people, ids = _people(sample, recipe.id)
    outcome_values = find_levels(sample[recipe.outcome.column])
    classes = find_classes(recipe.outcome, outcome_values)
    features = _infer_features(recipe, candidates, sample, notation, people)
    values = _values(sample, features, _DECLARE_OR_MEND)
    return Dataset(
        features=features,
        values=values,
        classes=classes,
        outcomes=_outcomes(recipe, sample, recipe.outcome.column, outcome_values, classes),
        digest=_digest(source, sample),
        left_out=sample.left_out,
        people=people,
        ids=ids,
        validation_rows=_validation_rows(sample, recipe.split, people) if recipe.split else None,
        subgroups=_subgroups(recipe, sample, features, values, people),
        existing_scores=_existing_scores(sample, recipe.compare),
        covariates={key: array for name in recipe.covariates for key, array in _covariate(sample, name, notation)},
    )


def load_labelled(
    recipe: Recipe,
    features: Sequence[Feature],
    classes: Sequence[str],
    source: Path | pl.DataFrame,
    outcome_column: str | None = None,
    needed: Collection[str] | None = None,
) -> Dataset:
    """New cases for a stored version. `needed` names the features whose columns must be there, by default all.

    The recipe's filter, id, subgroups and comparison apply where the table has their columns. Its split does not.
    """
    outcome_column = outcome_column or recipe.outcome.column
    names = [feature.name for feature in features]
    with open_table(source, [outcome_column, *names]) as table:
        table.require([*(names if needed is None else needed), *recipe.profile_columns], "the model uses")
        table.require([outcome_column], "holds the outcome")
        sample = Sample(table, recipe, outcome_column, [outcome_column, *names, *named_columns(recipe)])
    people, ids = _people(sample, recipe.id)
    values = _values(sample, features)
    return Dataset(
        features=tuple(features),
        values=values,
        classes=tuple(classes),
        outcomes=_outcomes(recipe, sample, outcome_column, find_levels(sample[outcome_column]), classes),
        digest=_digest(source, sample),
        left_out=sample.left_out,
        people=people,
        ids=ids,
        subgroups=_subgroups(recipe, sample, features, values, people),
        existing_scores=_existing_scores(sample, recipe.compare),
    )


def _infer_features(
    recipe: Recipe, candidates: Mapping[str, Declaration], sample: Sample, notation: Notation, people: np.ndarray | None
) -> tuple[Feature, ...]:
    profile = {column_key(name): name for name in recipe.profile_columns}
    features: dict[str, Feature] = {}
    for name, declared in candidates.items():
        key = column_key(name)
        if key in profile:
            if declared.type not in (None, "category", "ordinal") or declared.open or declared.optional:
                raise CareGaugeError(f"`{name}` chooses the profile, so it must be a closed, required category.")
            declared = msgspec.structs.replace(declared, type=declared.type or "category", open=False)
        if feature := infer_feature(profile.get(key, name), declared, sample[name], notation, people):
            features[key] = feature
    if features.keys() <= profile.keys():
        raise CareGaugeError("No column with values is left to be a feature.")
    return tuple(_with_fill_names(feature, features) for feature in features.values())


def _with_fill_names(feature: Feature, features: Mapping[str, Feature]) -> Feature:
    for name in feature.fill_by:
        if column_key(name) not in features or not features[column_key(name)].has_levels:
            raise CareGaugeError(f"`fill_by` of `{feature.name}` names `{name}`, which is not a category feature.")
    return msgspec.structs.replace(feature, fill_by=tuple(features[column_key(name)].name for name in feature.fill_by))


def _values(sample: Sample, features: Sequence[Feature], advice: str = "") -> np.ndarray:
    reader = CaseReader(sample.table, features, needed=())
    values, faults = reader.read_answers(sample.rows)
    if faults:
        sample.refuse(faults, advice)
    return values


def _outcomes(recipe: Recipe, sample: Sample, column: str, values: Levels, classes: Sequence[str]) -> np.ndarray:
    outcomes = code_outcomes(recipe.outcome, values, classes)
    sample.refuse_rows(np.flatnonzero(outcomes == STRAY), column, f"Not one of the outcomes {listed(classes)}.")
    return outcomes


def _people(sample: Sample, id_column: str | None) -> tuple[np.ndarray | None, np.ndarray | None]:
    """`people` and `ids` of a `Dataset`."""
    if id_column is None or sample.table.find(id_column) is None:
        return None, None
    found = spellings(sample[id_column])
    by_spelling, distinct = number_ids(found.texts)
    numbers = by_spelling[found.indices]
    ids = np.array([*(zlib.crc32(text.encode()) for text in distinct), 0], dtype=np.uint64)[numbers]
    people = as_people(numbers)
    return people if people.max() + 1 < len(people) else None, ids


def _validation_rows(sample: Sample, split: Split, people: np.ndarray | None) -> np.ndarray:
    sides = find_levels(sample[split.column])
    sample.refuse_rows(np.flatnonzero(sides.codes < 0), split.column, "Each row needs a side of the split.")
    held_out = np.array([fold(name) == fold(split.validation) for name in sides.names])[sides.codes]
    if held_out.all() or not held_out.any():
        raise CareGaugeError(
            f"The split needs rows with and without `{split.validation}`. `{split.column}` has {listed(sides.names)}."
        )
    if people is not None:
        on_both_sides = np.flatnonzero(held_out & np.isin(people, people[~held_out]))
        sample.refuse_rows(on_both_sides, split.column, "This row is held out, but its id is also in a training row.")
    return held_out


def _subgroups(
    recipe: Recipe, sample: Sample, features: Sequence[Feature], values: np.ndarray, people: np.ndarray | None
) -> dict[str, np.ndarray]:
    closed = {column_key(f.name): index for index, f in enumerate(features) if f.has_levels and not f.open}
    groups = {}
    for name in filter(sample.table.find, (*recipe.profile_columns, *recipe.subgroups)):
        index = closed.get(column_key(name))
        if index is not None:  # spelt as the model spells them
            levels = Levels(features[index].levels, np.nan_to_num(values[:, index], nan=-1).astype(int))
        else:
            levels = find_levels(sample[name])
            if infer_type(sample[name], Notation(semicolons=False)) != "count":
                refuse_near_unique(name, levels, people, "It cannot be a subgroup.")
        groups[name] = np.array([*levels.names, ""])[levels.codes]
    return groups


def _existing_scores(sample: Sample, name: str | None) -> np.ndarray | None:
    if name is None or sample.table.find(name) is None:
        return None
    return _values(sample, [Feature(name, "number")])[:, 0]


def _covariate(sample: Sample, name: str, notation: Notation) -> list[tuple[str, np.ndarray]]:
    kind = infer_type(sample[name], notation)
    if kind != "category":
        return [(name, _values(sample, [Feature(name, kind or "number")])[:, 0])]
    levels = find_levels(sample[name])
    refuse_near_unique(name, levels, None, "It cannot be a covariate.")
    return [
        (f"{name}={level}", np.where(levels.codes < 0, np.nan, levels.codes == code))
        for code, level in enumerate(levels.names[1:], 1)
    ]


def _digest(source: Path | pl.DataFrame, sample: Sample) -> str:
    """Of the file's bytes or, where there is no file to read again, of the kept cells as CSV."""
    if isinstance(source, Path) and source.is_file():
        with source.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    return hashlib.sha256(pl.DataFrame(map(as_text, sample.rows.cells)).write_csv().encode()).hexdigest()
