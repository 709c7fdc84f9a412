"""What an analyst would write instead of `caregauge score`. It needs only pandas and scikit-learn.

It is told every column's type, which is pandas at its quickest. It checks and records nothing.
"""

import json
import sys

import joblib
import pandas as pd

estimator_path, features_path, cases_path, *scores_path = sys.argv[1:]
with open(features_path) as file:  # noqa: PTH123
    levels = json.load(file)
types = {name: pd.CategoricalDtype(its_levels) if its_levels else float for name, its_levels in levels.items()}
cases = pd.read_csv(cases_path, dtype={"id": str, **types})
answers = pd.DataFrame({name: cases[name].cat.codes if levels[name] else cases[name] for name in levels})
scores = pd.DataFrame(
    {"id": cases["id"], "probability": joblib.load(estimator_path).predict_proba(answers.to_numpy())[:, 1]}
)
if scores_path:
    scores.to_csv(scores_path[0], index=False)
