"""Made-up cases whose scores a version must reproduce before it serves."""

import msgspec
import numpy as np

from caregauge.cases.batch import Cases
from caregauge.cases.features import Feature
from caregauge.scoring.model import Model, profile_codes

TOLERANCE = 1e-9
_CASES_PER_PROFILE = 16
_YEARS_2005_TO_2025 = (1.1e9, 1.75e9)


class SelfTest(msgspec.Struct):
    values: list[list[float | None]]
    probabilities: list[list[float]]


def made_up_values(model: Model, count_per_profile: int, seed: int = 0) -> np.ndarray:
    """Valid cases that describe nobody. Every other one leaves out half of the answers that it may."""
    random = np.random.default_rng(seed)
    blocks = []
    for profile_model in model.profiles:
        values = np.column_stack([_made_up(feature, count_per_profile, random) for feature in model.features])
        hidden = random.random(values.shape) < 0.5
        hidden[::2] = hidden[:, profile_model.required] = False
        values[hidden] = np.nan
        values[:, model.profile_features] = profile_codes(model.definition, profile_model.profile)
        blocks.append(values)
    return np.vstack(blocks)


def record(model: Model) -> SelfTest:
    values = made_up_values(model, _CASES_PER_PROFILE)
    return SelfTest(values.tolist(), _probabilities(model, values).tolist())


def passes(model: Model, test: SelfTest) -> bool:
    probabilities = _probabilities(model, np.array(test.values, dtype=float))
    return bool(np.allclose(probabilities, test.probabilities, rtol=0, atol=TOLERANCE))


def _probabilities(model: Model, values: np.ndarray) -> np.ndarray:
    return model.score(model.screen(Cases.without_ids(values))).probabilities.reshape(len(values), -1)


def _made_up(feature: Feature, count: int, random: np.random.Generator) -> np.ndarray:
    if feature.has_levels:
        return (
            random.integers(len(feature.levels), size=count).astype(float) if feature.levels else np.full(count, np.nan)
        )
    low, high = feature.min, feature.max
    if feature.type == "count":
        return np.minimum(np.ceil(low or 0) + random.geometric(0.35, count) - 1, np.inf if high is None else high // 1)
    if feature.type == "datetime":
        return np.clip(random.uniform(*_YEARS_2005_TO_2025, count).round(), low, high)
    if low is None or high is None:
        return np.clip(random.normal(high if high is not None else low or 0, 1, count), low, high)
    # The default range is seven training spans wide, so its middle seventh is where real values lie.
    return random.uniform(low + (high - low) * 3 / 7, high - (high - low) * 3 / 7, count)
