"""Made-up answers in the form that callers send."""

from datetime import UTC, datetime
from typing import Any

import numpy as np

from caregauge.cases.answers import extract_level
from caregauge.cases.features import Feature
from caregauge.scoring.model import Model
from caregauge.scoring.self_test import made_up_values

_FEW = 3


def example_answers(model: Model) -> dict[str, Any]:
    """A short valid case: the first profile, what it requires, and else a few of the features that it uses."""
    profile = model.profiles[0]
    shown = [*model.profile_features, *(profile.required if len(profile.required) else profile.used[:_FEW])]
    answers = as_answers(model, made_up_values(model, 1)[0])
    return {name: answers[name] for index in shown if (name := model.features[index].name) in answers}


def as_answers(model: Model, values: np.ndarray) -> dict[str, Any]:
    pairs = zip(model.features, values.tolist(), strict=True)
    return {feature.name: _answer(feature, value) for feature, value in pairs if not np.isnan(value)}


def _answer(feature: Feature, value: float) -> Any:
    if feature.has_levels:
        level = feature.levels[int(value)]
        # A pattern cannot be run backwards, but most take the level alone or after a house number.
        texts = (level, f"001XX {level}", f"1 {level}")
        return next((text for text in texts if extract_level(text, feature.extract) == level), level)
    if feature.type == "datetime":
        return datetime.fromtimestamp(value, UTC).replace(tzinfo=None).isoformat()
    return int(value) if feature.type == "count" else value
