"""A small synthetic table with every type of feature, and a recipe for it."""

from pathlib import Path

import numpy as np
import polars as pl
import yaml

GIRL = {"sex": "girl", "conflict": "yes", "absence": "often", "incidents": 3, "strain": 0.8, "sleep": 7.5}


def cohort(rows=900, seed=0, strength=1.0):
    random = np.random.default_rng(seed)
    sex, conflict, absence = random.integers(2, size=rows), random.integers(2, size=rows), random.integers(3, size=rows)
    incidents, strain = random.poisson(1.5, rows), random.normal(size=rows).round(3)
    log_odds = strength * (1.3 * conflict + 0.6 * absence + 0.5 * incidents + 0.8 * strain - 2) - 0.6 - 0.5 * sex
    sleep = np.where(random.random(rows) < 0.2, np.nan, random.normal(8, 1, rows).round(1))
    return pl.DataFrame(
        {
            "sex": np.array(["girl", "boy"])[sex],
            "conflict": np.array(["no", "yes"])[conflict],
            "absence": np.array(["never", "sometimes", "often"])[absence],
            "incidents": incidents,
            "strain": strain,
            "sleep": pl.Series(sleep, nan_to_null=True),
            "region": random.choice(["north", "south"], rows),
            "needs_care": (random.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int),
        }
    )


def recipe(kind="naive_bayes", **changes):
    light = yaml.safe_load((Path(__file__).parent / "kinds" / kind / "light.yaml").read_text()) or {}
    return {
        "name": "care",
        "kind": kind,
        "purpose": "A test, on synthetic rows",
        "population": "Nobody",
        "outcome": {"column": "needs_care", "positive": "1"},
        "profile": "sex",
        "subgroups": ["region"],
        "features": {
            "absence": {"type": "ordinal", "levels": ["never", "sometimes", "often", "always"]},
            "sleep": {"optional": True},
        },
        "settings": light.get("settings", light),
    } | changes
