"""An analyst's own pipeline, saved with its rows and a spec as the manual describes."""

import joblib
import numpy as np
import polars as pl
import yaml
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from caregauge.scoring.yaml_documents import convert
from caregauge.training.importing.saved import Files, from_saved
from caregauge.training.importing.spec import read_spec

CATEGORIES, QUANTITIES = ["sex", "conflict", "absence"], ["sleep", "strain", "incidents"]


def pipeline(classifier=None, categories=CATEGORIES, encoder=None):
    columns = make_column_transformer(
        (encoder or OneHotEncoder(handle_unknown="ignore"), categories),
        (make_pipeline(SimpleImputer(), StandardScaler()), QUANTITIES),
    )
    return make_pipeline(columns, LogisticRegression() if classifier is None else classifier)


def save(folder, rows, estimator=None, inputs=None, **changes):
    """Fits the estimator on `inputs`, and returns it with the spec's path."""
    inputs = rows.select(*QUANTITIES, *CATEGORIES) if inputs is None else inputs
    estimator = (pipeline() if estimator is None else estimator).fit(inputs, rows["needs_care"].to_numpy())
    own = estimator.predict_proba(inputs).astype(np.float64)
    names = [f"probability_{value}" for value in estimator.classes_] if own.shape[1] > 2 else ["other", "probability"]
    rows.hstack(pl.DataFrame(own, names, orient="row")).drop("other", strict=False).write_csv(folder / "fitted.csv")
    joblib.dump(estimator, folder / "model.joblib")
    spec = {
        "name": "own",
        "kind": "estimator",
        "purpose": "A test, on synthetic rows",
        "population": "Nobody",
        "outcome": {"column": "needs_care", "positive": "1"},
        "features": {"sleep": {"optional": True}},
        "file": "model.joblib",
        "data": "fitted.csv",
    }
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec | changes, sort_keys=False))
    return estimator, folder / "spec.yaml"


def drafted(spec):
    recipe, rest = read_spec(spec)
    return from_saved(recipe, convert(rest, Files, "spec"), spec.parent)[0]
