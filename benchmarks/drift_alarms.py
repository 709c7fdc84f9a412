"""How near unshifted real cases come to the drift alert, and whether shifted ones raise it.

    python -m benchmarks.drift_alarms RECIPE DATA

Trains on a random half of the rows and sends the other half to a server with two workers, 25 cases at a time,
scraping after each request. Each scenario has a new server, so it begins with the smallest samples.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import yaml

from caregauge.cases.batch import Cases
from caregauge.scoring.examples import as_answers
from caregauge.training.dataset import load_labelled
from tests.installation import Installation
from tests.metrics import scrape

CASES, CASES_A_REQUEST = 1_500, 25


def highest_drift(site, name, cases, **query):
    highest = {"feature_drift": np.nan, "score_drift": np.nan}
    with site.serve(workers=2) as server:
        for start in range(0, len(cases), CASES_A_REQUEST):
            body = [{"id": str(start + row), "answers": one} for row, one in enumerate(cases[start:][:CASES_A_REQUEST])]
            reply = server.client.post("/score", params={"model": name, **query}, json={"cases": body})
            reply.raise_for_status()
            time.sleep(0.1)
            metrics = scrape(server)
            highest = {key: np.fmax.reduce([value, *metrics.values(key)]) for key, value in highest.items()}
    return highest


def main(recipe_path, data_path):
    random = np.random.default_rng(0)
    rows = pl.read_csv(data_path, infer_schema=False).sample(fraction=1, shuffle=True, seed=0)
    with tempfile.TemporaryDirectory() as folder:
        site, halves = Installation(folder), [Path(folder) / "first.csv", Path(folder) / "second.csv"]
        rows[: len(rows) // 2].write_csv(halves[0])
        rows[len(rows) // 2 :].write_csv(halves[1])
        version = site.train(yaml.safe_load(Path(recipe_path).read_text()), halves[0])
        site.releases.promote(version.name, version.number)
        model = version.load()
        values = load_labelled(model.recipe, model.features, model.classes, halves[1]).values
        risks = model.score(model.screen(Cases([None] * len(values), values))).probabilities
        values, risks = values[~np.isnan(risks)], risks[~np.isnan(risks)]
        optional = np.array([feature.name not in model.required for feature in model.features])
        scenarios = {
            "as they are": (values, {}),
            "an assumed base rate of 0.02": (values, {"base_rate": 0.02}),
            "30% of optional answers left out": (_thinned(values, optional, 0.3, random), {}),
            "80% of optional answers left out": (_thinned(values, optional, 0.8, random), {}),
            "shifted: the riskiest quarter": (values[risks >= np.quantile(risks, 0.75)], {}),
        }
        for title, (sent, query) in scenarios.items():
            cases = [as_answers(model, row) for row in sent[:CASES]]
            found = highest_drift(site, version.name, cases, **query)
            print(f"{title:34} highest feature drift {found['feature_drift']:.2f}, score {found['score_drift']:.2f}")


def _thinned(values, optional, share, random):
    return np.where(optional & (random.random(values.shape) < share), np.nan, values)


if __name__ == "__main__":
    main(*sys.argv[1:])
