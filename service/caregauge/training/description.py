"""A recipe and a table become what the data report shows, through the loader that training uses."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from caregauge.cases.cells import Notation
from caregauge.cases.features import Feature
from caregauge.cases.files import open_table
from caregauge.cases.levels import find_levels
from caregauge.cases.table import column_key
from caregauge.reports.data_report import Description
from caregauge.reports.tabulation import Column
from caregauge.scoring.recipe import Declaration, Recipe
from caregauge.training.dataset import Dataset, load_dataset, load_labelled
from caregauge.training.evaluation import evaluated_rows
from caregauge.training.feature_definitions import infer_feature, infer_type, refuse_near_unique
from caregauge.training.sample import Sample

_PLACE = re.compile(r"\b(street|block|beat|district|ward|neighbou?rhood|city|town|municipality|county|postcode)$")
_LATITUDE = re.compile(r"\b(lat|latitude)$")
_LONGITUDE = re.compile(r"\b(lon|lng|longitude)$|^long$")


def load_description(recipe: Recipe, source: Path, tabulate: Sequence[str], places: Sequence[str]) -> Description:
    dataset = load_dataset(recipe, source)
    rows = evaluated_rows(dataset, np.zeros(len(dataset.outcomes)), recipe.seed)
    columns = _columns(dataset, rows)
    asked_places = [column_key(name) for name in places]
    wanted = [name for name in (*tabulate, *places) if column_key(name) not in columns]
    wanted += [name for name in places if name not in wanted and not columns[column_key(name)].feature.has_levels]
    if wanted:
        columns |= _columns(_further_columns(recipe, dataset, source, wanted, asked_places), rows)

    groups = {column_key(name): _group(name, labels[rows]) for name, labels in dataset.subgroups.items()}
    tabulated = {key: columns[key] for key in map(column_key, tabulate) if columns[key].feature.type != "datetime"}
    latitude, longitude = (_coordinate(columns, pattern) for pattern in (_LATITUDE, _LONGITUDE))
    return Description(
        recipe=recipe,
        digest=dataset.digest,
        rows=len(dataset.outcomes),
        left_out=dataset.left_out,
        classes=dataset.classes,
        outcomes=dataset.outcomes[rows],
        features=dataset.features,
        values=dataset.values[rows],
        held_out=np.zeros(len(rows), bool) if dataset.validation_rows is None else dataset.validation_rows[rows],
        tabulated=[*tabulated.values(), *(group for key, group in groups.items() if key not in tabulated)],
        dates=[one for one in columns.values() if one.feature.type == "datetime"],
        places=[one for key, one in columns.items() if key in asked_places or _is_place(key, one.feature)],
        coordinates=(latitude.values, longitude.values) if latitude and longitude else None,
    )


def _columns(dataset: Dataset, rows: np.ndarray) -> dict[str, Column]:
    return {
        column_key(one.name): Column(one, dataset.values[rows, place]) for place, one in enumerate(dataset.features)
    }


def _further_columns(
    recipe: Recipe, dataset: Dataset, source: Path, names: Sequence[str], places: Sequence[str]
) -> Dataset:
    """Columns that are no features, for the same rows."""
    with open_table(source, [recipe.outcome.column, *names]) as table:
        table.require(names, "you asked to see")
        sample = Sample(table, recipe, recipe.outcome.column, names)
    notation = Notation(table.semicolons)
    notation.learn(map(sample.__getitem__, names))
    declared = {column_key(name): one for name, one in recipe.features.items()}
    features = {}
    for name in names:
        key = column_key(name)
        declaration = Declaration(type="category") if key in places else declared.get(key, Declaration())
        if (declaration.type or infer_type(sample[name], notation)) == "category":
            refuse_near_unique(name, find_levels(sample[name]), dataset.people, "It cannot be tabulated.")
        feature = infer_feature(table.find(name) or name, declaration, sample[name], notation, dataset.people)
        features[key] = feature or Feature(name, "number")
    return load_labelled(recipe, list(features.values()), dataset.classes, source)


def _group(name: str, labels: np.ndarray) -> Column:
    levels, codes = np.unique(labels, return_inverse=True)
    return Column(Feature(name, "category", tuple(levels.tolist())), np.where(labels == "", np.nan, codes))


def _is_place(key: str, feature: Feature) -> bool:
    return feature.has_levels and ((feature.theme or "").casefold() == "place" or bool(_PLACE.search(key)))


def _coordinate(columns: dict[str, Column], pattern: re.Pattern[str]) -> Column | None:
    return next((one for key, one in columns.items() if one.feature.type == "number" and pattern.search(key)), None)
