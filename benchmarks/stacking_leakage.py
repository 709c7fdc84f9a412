"""Reproduce the published accuracy of Borderline-SMOTE with stacking, beside the honest figure.

    python -m benchmarks.stacking_leakage EXPORT

EXPORT is the City of Chicago's crime export. The leaky protocol exists in this script alone.
"""

import argparse
from pathlib import Path

import numpy as np
from imblearn.over_sampling import BorderlineSMOTE
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, RandomForestClassifier, StackingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from benchmarks.stacking_data import read_chicago
from caregauge.kinds.stacking.comparison import figures
from caregauge.kinds.stacking.trainer import Settings, new_estimator


def published_protocol(values, outcomes):
    """Categories as integers, library defaults, and balancing before the split: test rows are mostly synthetic."""
    rows = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit_transform(values)
    rows, labels = BorderlineSMOTE(random_state=0).fit_resample(rows, outcomes)
    train, test = train_test_split(np.arange(len(rows)), test_size=0.2, stratify=labels, random_state=0)
    members = [
        ("knn", KNeighborsClassifier()),
        ("tree", DecisionTreeClassifier(random_state=0)),
        ("adaboost", AdaBoostClassifier(random_state=0)),
        ("extra_trees", ExtraTreesClassifier(random_state=0)),
        ("xgboost", XGBClassifier(random_state=0)),
    ]
    stack = StackingClassifier(members, RandomForestClassifier(random_state=0)).fit(rows[train], labels[train])
    print(f"Of the published protocol's test rows, {np.mean(test >= len(outcomes)):.0%} are synthetic.\n")
    return labels[test], stack.predict_proba(rows[test])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("export", type=Path)
    data, held = read_chicago(parser.parse_args().export)

    def honest(outcomes, **settings):
        model = new_estimator(data, Settings(**settings)).fit(data.values[~held], outcomes[~held])
        return outcomes[held], model.predict_proba(data.values[held])

    shares = np.bincount(data.outcomes[~held]) / np.sum(~held)
    runs = {
        "As published: balance, then split": published_protocol(data.values, data.outcomes),
        "CareGauge": honest(data.outcomes),
        "CareGauge, `balance: false`": honest(data.outcomes, balance=False),
        "CareGauge, outcomes shuffled": honest(np.random.default_rng(0).permutation(data.outcomes)),
        "Always the class shares": (data.outcomes[held], np.tile(shares, (held.sum(), 1))),
    }
    print("| Protocol | Accuracy | Macro F1 | Macro AUC | Log loss |\n|---|---|---|---|---|")
    for name, (outcomes, probabilities) in runs.items():
        results = figures(outcomes, probabilities, data.classes)
        cells = [f"{results[figure]['value']:.3f}" for figure in ("accuracy", "macro_f1", "auc", "log_loss")]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
