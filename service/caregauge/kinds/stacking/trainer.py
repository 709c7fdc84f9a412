"""Training a stack, and testing it on real rows that no part of it has seen."""

import time
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from caregauge.errors import CareGaugeError
from caregauge.kinds.classes import people_by_class
from caregauge.kinds.contract import Parameters, Trained, TrainingSet
from caregauge.kinds.shapley import reference_cases
from caregauge.kinds.splits import stratified_holdout
from caregauge.kinds.stacking.comparison import compare_single_models, comparison_row, figures
from caregauge.kinds.stacking.estimator import BalancedStackingClassifier
from caregauge.kinds.stacking.members import SMOTE_NEIGHBOURS
from caregauge.kinds.stacking.stack import named_parts
from caregauge.progress import Progress

MOST_PREDICTORS = 200
MOST_CLASSES = 30
_FEWEST_TESTED = 20
"""A test on fewer would describe single people, and show nothing."""
_DEFAULT = BalancedStackingClassifier()


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    balance: bool = _DEFAULT.balance
    passthrough: bool = _DEFAULT.passthrough
    folds: Annotated[int, Meta(ge=2, le=20)] = _DEFAULT.folds
    neighbours: Annotated[int, Meta(ge=1, le=500)] = _DEFAULT.neighbours
    adaboost_rounds: Annotated[int, Meta(ge=1, le=1000)] = _DEFAULT.adaboost_rounds
    extra_trees: Annotated[int, Meta(ge=1, le=500)] = _DEFAULT.extra_trees
    xgboost_rounds: Annotated[int, Meta(ge=1, le=1000)] = _DEFAULT.xgboost_rounds
    xgboost_depth: Annotated[int, Meta(ge=1, le=10)] = _DEFAULT.xgboost_depth
    combiner_trees: Annotated[int, Meta(ge=1, le=500)] = _DEFAULT.combiner_trees
    combiner_leaf: Annotated[int, Meta(ge=1, le=10_000)] = _DEFAULT.combiner_leaf
    test_share: Annotated[float, Meta(ge=0.05, le=0.5)] = 0.2
    compare_models: bool = True
    test_latest: bool = True
    reference_cases: Annotated[int, Meta(ge=1, le=64)] = 16


def train(data: TrainingSet, settings: Settings, progress: Progress) -> Trained:
    fixed = data.validation_rows
    held = _hold_out(data, settings.test_share) if fixed is None else fixed
    if obstacle := _too_large(data) or _obstacle(data, ~held, settings):
        raise CareGaugeError(obstacle)

    started = time.perf_counter()
    tested = _fit(data, ~held, settings, progress, "Fitting the stack to test")
    seconds = time.perf_counter() - started
    held_out = np.full((len(held), len(data.classes)), np.nan)
    held_out[held] = tested.predict_proba(data.values[held])
    results = figures(data.outcomes[held], held_out[held], data.classes)
    comparison = [comparison_row("stack", bool(tested.rows_added_.any()), seconds, results)]
    if settings.compare_models:
        comparison += compare_single_models(tested, data, held, progress)
    latest = _test_latest_period(data, settings, progress) if settings.test_latest else None

    rows = np.ones(len(held), dtype=bool) if fixed is None else ~fixed
    served = _fit(data, rows, settings, progress, "Fitting the stack to serve") if fixed is None else tested
    details: dict[str, Any] = {
        "balancing": [
            {"class": name, "real_rows": int(real), "synthetic_rows": int(added)}
            for name, real, added in zip(
                data.classes, np.bincount(data.outcomes[rows]), served.rows_added_, strict=True
            )
        ],
        "comparison": comparison,
        "baseline": results["baseline"],
        "latest_period": latest,
    }
    details["findings"] = [
        *(_balancing_findings(details["balancing"]) if settings.balance else []),
        *_comparison_findings(comparison),
        *_latest_findings(latest, results),
    ]
    return Trained(
        _parameters(served, data, rows, settings),
        held_out[:, 1] if len(data.classes) == 2 else held_out,
        _method(settings, float(held.mean()), fixed is not None),
        details,
        holds_training_rows=True,
    )


def new_estimator(data: TrainingSet, settings: Settings) -> BalancedStackingClassifier:
    places = {feature.name: index for index, feature in enumerate(data.predictors)}
    shared = _DEFAULT.get_params().keys() & set(settings.__struct_fields__)
    return BalancedStackingClassifier(
        categories=[index for index, feature in enumerate(data.predictors) if feature.type == "category"],
        # A profile's column is no predictor: the mean within the profile is then the fill in any case.
        fill_by={
            index: [places[name] for name in feature.fill_by if name in places]
            for index, feature in enumerate(data.predictors)
            if feature.fill_by
        },
        random_state=data.seed,
        **{name: getattr(settings, name) for name in shared},
    )


def _hold_out(data: TrainingSet, share: float) -> np.ndarray:
    """A small table gives up a larger share, of at most half."""
    people = len(data.outcomes if data.people is None else np.unique(data.people))
    share = min(max(share, _FEWEST_TESTED / people), 0.5)
    return stratified_holdout(data.outcomes, data.people, share, np.random.default_rng(data.seed))


def _fit(
    data: TrainingSet, rows: np.ndarray, settings: Settings, progress: Progress, step: str
) -> BalancedStackingClassifier:
    return new_estimator(data, settings).fit(
        data.values[rows],
        data.outcomes[rows],
        groups=None if data.people is None else data.people[rows],
        progress=lambda _, done, total: progress(step, done, total),
    )


def _too_large(data: TrainingSet) -> str | None:
    if len(data.predictors) > MOST_PREDICTORS:
        return (
            f"Stacking takes at most {MOST_PREDICTORS} features, and there are {len(data.predictors):,}. "
            "Choose among them with `include` or `exclude`."
        )
    if len(data.classes) > MOST_CLASSES:
        return (
            f"Stacking takes at most {MOST_CLASSES} classes, and the outcome has {len(data.classes):,}. "
            "Choose among them with `filter`."
        )
    return None


def _obstacle(data: TrainingSet, rows: np.ndarray, settings: Settings) -> str | None:
    """Why no stack can be fitted on these rows, if none can."""
    # Whichever fold is left out, a row must keep its neighbours, or without balancing one other of its class.
    in_a_fit = SMOTE_NEIGHBOURS + 1 if settings.balance else 2
    needed = -(-in_a_fit * settings.folds // (settings.folds - 1))
    sizes, unit = people_by_class(data, rows), "rows" if data.people is None else "people"
    if small := [f"`{name}` has {size}" for name, size in sizes.items() if size < needed]:
        return (
            f"A class is too small to {'balance' if settings.balance else 'learn'}: {', '.join(small)} of the {needed} "
            f"{unit} that each needs, besides those held out. Add rows, merge it with another class or leave it out "
            f"with `filter`{', or set `balance: false`' if settings.balance else ''}."
        )
    values = data.values[rows]
    if not (np.fmin.reduce(values) < np.fmax.reduce(values)).any():
        return "No feature varies among the training rows, so there is nothing to learn from."
    return None


def _test_latest_period(data: TrainingSet, settings: Settings, progress: Progress) -> dict[str, Any] | None:
    """Fit another stack on the earlier rows, and test it on the latest whole days, as a model in use is tested."""
    if data.dates is None or np.isnan(data.dates).all():
        return None
    days = np.floor(data.dates / 86_400)
    first_day = np.nanquantile(days, 1 - settings.test_share, method="higher")
    late, early = days >= first_day, days < first_day
    if data.people is not None:
        early &= ~np.isin(data.people, data.people[late])
    period = {"from": str(np.datetime64(int(first_day), "D")), "training_rows": int(early.sum())}
    if late.sum() < _FEWEST_TESTED:
        return {"reason": f"The latest period has fewer than {_FEWEST_TESTED} rows."}
    if obstacle := _obstacle(data, early, settings):
        return period | {"reason": f"The earlier rows cannot be fitted on their own. {obstacle}"}
    model = _fit(data, early, settings, progress, "Fitting the stack to earlier dates")
    return period | figures(data.outcomes[late], model.predict_proba(data.values[late]), data.classes)


def _parameters(
    model: BalancedStackingClassifier, data: TrainingSet, rows: np.ndarray, settings: Settings
) -> Parameters:
    parts = named_parts(model.stack_) | {
        "base_rates": (np.bincount(data.outcomes[rows]) / rows.sum()).tolist(),
        "balanced": bool(model.rows_added_.any()),
        "reference_cases": reference_cases(data.values[rows], model.categories, settings.reference_cases, data.seed),
    }
    arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
    return Parameters({name: part for name, part in parts.items() if name not in arrays}, arrays)


def _method(settings: Settings, share: float, fixed_split: bool) -> str:
    held = "The recipe's validation rows were" if fixed_split else f"{share:.0%} of the rows were"
    steps = "encoding, filling of gaps and balancing" if settings.balance else "encoding and filling of gaps"
    served = "is that stack" if fixed_split else "was then fitted in the same way on all rows"
    return (
        f"{held} held out first, and a stack was fitted on the rest, with {steps} inside each of its "
        f"{settings.folds} folds. The model that is served {served}."
    )


def _balancing_findings(classes: list[dict[str, Any]]) -> list[str]:
    largest = max(entry["real_rows"] for entry in classes)
    left = [f"`{entry['class']}`" for entry in classes if entry["real_rows"] + entry["synthetic_rows"] < largest]
    if left:
        return [
            f"Balancing added no rows to {', '.join(left)}: Borderline-SMOTE builds only on rows whose neighbours are "
            "mostly, but not all, of other classes, and there were none."
        ]
    if not any(entry["synthetic_rows"] for entry in classes):
        return ["Balancing added no rows: the classes are already of one size."]
    return []


def _comparison_findings(comparison: list[dict[str, Any]]) -> list[str]:
    best = min((row for row in comparison if row["log_loss"] is not None), key=lambda row: row["log_loss"])
    if round(best["log_loss"], 3) >= round(comparison[0]["log_loss"], 3):
        return []
    return [
        f"A single model, {best['model'].replace('_', ' ')} {'with' if best['balanced'] else 'without'} balancing, had "
        f"a lower held-out log loss than the stack: {best['log_loss']:.3f} against {comparison[0]['log_loss']:.3f}."
    ]


def _latest_findings(latest: dict[str, Any] | None, results: dict[str, Any]) -> list[str]:
    if latest is None:
        return []
    if "reason" in latest:
        return [f"There was no test on the latest period. {latest['reason']}"]

    def summary(part: dict[str, Any]) -> str:
        accuracy, baseline = part["accuracy"]["value"], part["baseline"]["accuracy"]["value"]
        return f"accuracy {accuracy:.3f} (commonest class {baseline:.3f}) and log loss {part['log_loss']['value']:.3f}"

    return [
        f"Fitted on earlier rows and tested on those from {latest['from']}, a stack had {summary(latest)}. On the "
        f"held-out rows it had {summary(results)}. The first is the better guide to future cases."
    ]
