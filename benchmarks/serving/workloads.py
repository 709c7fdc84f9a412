"""For each kind, a trained CareGauge model and its scikit-learn equivalent, on the same rows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import msgspec
import numpy as np
import polars as pl
from sklearn.calibration import CalibratedClassifierCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.stacking_data import RECIPE as CHICAGO
from benchmarks.stacking_speed import scikit_learn_stack
from caregauge.home import Home
from caregauge.kinds.adjustment import UNADJUSTED
from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.stacking import demo as stacking_demo
from caregauge.kinds.stacking import trainer as stacking_trainer
from caregauge.scoring.model import Model
from caregauge.scoring.recipe import Recipe, read_recipe
from caregauge.scoring.yaml_documents import convert
from caregauge.store.releases import Releases
from caregauge.store.store import Store
from caregauge.training.dataset import load_dataset
from caregauge.training.publish import publish
from caregauge.training.train import train

NAME = "bench"
CASES = 4_000


class Workload(NamedTuple):
    recipe: Recipe
    data: pl.DataFrame | Path
    peer: Callable[[Model, np.ndarray, np.ndarray], tuple[Any, np.ndarray]]
    """Fits the equivalent on the predictors and outcomes, and gives the bare rows that it takes."""


def naive_bayes(export: Path | None) -> Workload:
    """28 categories."""
    tendencies, outcomes = _synthetic(10_000, 28, 0.45)
    answers = np.array(["never", "sometimes", "often"])[np.digitize(tendencies, [0.2, 1.2])]

    def peer(model, values, outcomes):
        return CategoricalNB().fit(values, outcomes), values.astype(int)

    return Workload(_recipe("naive_bayes", splits=2), _table(answers, outcomes), peer)


def chaid(export: Path | None) -> Workload:
    """22 counts."""
    tendencies, outcomes = _synthetic(20_000, 22, 0.45)

    def peer(model, values, outcomes):
        leaves = len(model.profiles[0].scorer.describe(UNADJUSTED)["risk_groups"])
        return DecisionTreeClassifier(max_leaf_nodes=leaves).fit(values, outcomes), values.astype(int)

    return Workload(_recipe("chaid"), _table(np.maximum(2 * tendencies, 0).astype(int), outcomes), peer)


def linear_svm(export: Path | None) -> Workload:
    """72 numbers."""
    measures, outcomes = _synthetic(CASES, 72, 0.3)

    def peer(model, values, outcomes):
        return CalibratedClassifierCV(LinearSVC(), ensemble=False).fit(values, outcomes), values

    settings = {"outer_repeats": 1, "inner_repeats": 1, "outer_folds": 3, "inner_folds": 3, "permutations": 0}
    settings["wrapper_steps"] = 0  # All 72 are used.
    return Workload(_recipe("linear_svm", **settings), _table(measures.round(6), outcomes), peer)


def stacking(export: Path | None) -> Workload:
    """Ten features of place and time, with the default members."""

    def peer(model, values, outcomes):
        data = TrainingSet(model.predictors.features, values, model.classes, outcomes)
        ours = stacking_trainer.new_estimator(data, stacking_trainer.Settings())
        encoding, rows = ours.encode(values, outcomes, None, seed=0)
        return scikit_learn_stack(ours, outcomes, values.shape[1]).fit(rows, outcomes), encoding.apply(values).round(6)

    demo = stacking_demo.DEMOS[0]
    recipe = read_recipe(CHICAGO) if export else convert(demo.recipe, Recipe, "recipe")
    return Workload(msgspec.structs.replace(recipe, name=NAME, settings={}), export or demo.cohort(), peer)


WORKLOADS = {workload.__name__: workload for workload in (naive_bayes, chaid, linear_svm, stacking)}


def prepare(kind: str, folder: Path, export: Path | None) -> tuple[Model, np.ndarray, np.ndarray]:
    """Trains both models into `folder` if they are absent. Returns ours, our cases, and the same as bare rows."""
    store = Store(folder / "store", Home(folder / "home"))
    if not (folder / "cases.npz").exists():
        workload = WORKLOADS[kind](export)
        dataset = load_dataset(workload.recipe, workload.data)
        version = publish(store, train(workload.recipe, dataset), dataset)
        Releases(store, "benchmark", "").promote(NAME, version.number)
        model = version.load()
        peer, bare = workload.peer(model, model.predictors.derive(dataset.values), dataset.outcomes)
        joblib.dump(peer, folder / "peer.joblib")
        complete = np.flatnonzero(~np.isnan(dataset.values).any(axis=1))
        rows = np.random.default_rng(0).choice(complete, CASES)
        np.savez(folder / "cases.npz", values=dataset.values[rows], bare=bare[rows])
    cases = np.load(folder / "cases.npz")
    return store.open_or_promoted(NAME, None).load(), cases["values"], cases["bare"]


def _synthetic(rows: int, columns: int, separation: float) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(columns)
    outcomes = (random.random(rows) < 0.3).astype(int)
    return random.standard_normal((rows, columns)) + separation * outcomes[:, None], outcomes


def _table(values: np.ndarray, outcomes: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({f"feature_{index:02}": column for index, column in enumerate(values.T)} | {"y": outcomes})


def _recipe(kind: str, **settings: Any) -> Recipe:
    about = {"purpose": "A benchmark", "population": "Nobody", "synthetic": True}
    recipe = {"name": NAME, "kind": kind, "outcome": {"column": "y", "positive": "1"}, "settings": settings, **about}
    return convert(recipe, Recipe, "recipe")
