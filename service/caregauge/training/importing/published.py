"""A version from a publication's printed parameters."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from caregauge import kinds
from caregauge.cases.cells import Notation
from caregauge.cases.features import Feature, fold
from caregauge.cases.predictors import Predictors
from caregauge.cases.table import column_key, listed
from caregauge.errors import CareGaugeError
from caregauge.scoring.classes import class_name
from caregauge.scoring.definition import Definition, Profile
from caregauge.scoring.recipe import Declaration, Recipe, Section
from caregauge.scoring.yaml_documents import convert
from caregauge.store.version import Draft, Origin
from caregauge.training.feature_definitions import implied_type, infer_feature
from caregauge.training.importing.spec import refuse_keys
from caregauge.training.train import require_keys_to_suit

_OPPOSITES = {"1": "0", "yes": "no", "true": "false"}


class Published(Section, frozen=True):
    parameters: dict[str, Any]
    """The kind's own. With a profile, one set under each of its levels."""
    classes: tuple[str, ...] = ()


def from_published(recipe: Recipe, source: Published) -> Draft:
    refuse_keys(recipe, ("include", "exclude"), "published parameters, whose `features` are all declared")
    module, classes, features = kinds.load(recipe.kind, "published"), _classes(recipe, source), _features(recipe)
    require_keys_to_suit(recipe, classes)
    predictors = Predictors(features, without=recipe.profile_columns).features
    choosers = [_profile_feature(name, features) for name in recipe.profile_columns]
    profiles, parameters = [], []
    for profile, document in _by_profile(source.parameters, choosers):
        with profile.named_in_errors():
            parameters.append(module.parameters(convert(document, module.Spec, "`parameters`"), predictors, classes))
        profiles.append(profile)
    return Draft(Definition(recipe, features, classes, tuple(profiles)), parameters, Origin("imported"), None)


def _features(recipe: Recipe) -> tuple[Feature, ...]:
    keys = [column_key(name) for name in (*recipe.features, recipe.outcome.column)]
    if twice := [name for name in recipe.features if keys.count(column_key(name)) > 1]:
        raise CareGaugeError(f"A table could not tell {listed(twice)} from another feature or from the outcome.")
    if not recipe.features:
        raise CareGaugeError("Declare every feature under `features`, since there is no data to infer them from.")
    return tuple(_feature(name, declared) for name, declared in recipe.features.items())


def _feature(name: str, declared: Declaration) -> Feature:
    kind = declared.type or implied_type(declared)
    if kind is None or (kind in ("category", "ordinal") and not declared.levels):
        raise CareGaugeError(f"The feature `{name}` needs its `levels`, or a `type` of count, number or datetime.")
    if declared.fill_by:
        raise CareGaugeError(f"`fill_by` of `{name}` needs training rows, so it does not apply to an import.")
    feature = infer_feature(name, declared, pl.Series(dtype=pl.Float64), Notation(semicolons=False), None)
    assert feature
    if feature.min is not None and feature.max is not None and feature.min > feature.max:
        raise CareGaugeError(f"`min` of `{name}` is above its `max`.")
    return feature


def _classes(recipe: Recipe, source: Published) -> tuple[str, ...]:
    outcome = recipe.outcome
    names = [class_name(outcome, value) for value in source.classes or outcome.labels]
    if outcome.positive is None:
        if len(set(map(fold, names))) < max(len(names), 3):
            raise CareGaugeError("Give the outcome's `positive` value, or list three or more different `classes`.")
        return tuple(names)
    positive, opposite = class_name(outcome, outcome.positive), _OPPOSITES.get(fold(outcome.positive))
    others = [name for name in dict.fromkeys(names) if fold(name) != fold(positive)]
    if not others and opposite:
        others = [class_name(outcome, opposite)]
    if len(others) != 1:
        raise CareGaugeError(f"List the outcome's two values, as in `classes: [OTHER, {outcome.positive}]`.")
    return others[0], positive


def _profile_feature(name: str, features: tuple[Feature, ...]) -> Feature:
    feature = next((one for one in features if one.name == name), None)
    if feature is None or not feature.levels or feature.open or feature.optional:
        raise CareGaugeError(f"`{name}` chooses the profile, so declare it as a closed, required category.")
    return feature


def _by_profile(document: Any, choosers: list[Feature], levels: tuple[str, ...] = ()) -> Iterator[tuple[Profile, Any]]:
    if not choosers:
        yield Profile(levels), document
        return
    feature = choosers[0]
    if not (isinstance(document, dict) and document and document.keys() <= set(feature.levels)):
        raise CareGaugeError(f"Put the `parameters` under the levels of `{feature.name}`: {listed(feature.levels)}.")
    for level, its_own in document.items():
        yield from _by_profile(its_own, choosers[1:], (*levels, level))
