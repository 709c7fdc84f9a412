"""A synthetic cohort with the variables and class shares of the Chicago study, in a town that does not exist."""

import numpy as np
import polars as pl

from caregauge.kinds.contract import Demo

_ROWS = 4_000
_SHARES = {
    "child abuse": 0.533,
    "aggravated sexual abuse by family member": 0.149,
    "aggravated sexual assault by family member": 0.127,
    "sexual abuse by family member": 0.084,
    "sexual assault by family member": 0.060,
    "child pornography": 0.047,
}
_PLACES = ("residence", "apartment", "school", "street", "day care", "other")
# Made up, a row for each class, to give about as much signal as the real records hold.
_PLACE_WEIGHTS = np.array(
    [
        [50, 28, 8, 7, 3, 4],
        [58, 36, 1, 1, 1, 3],
        [55, 41, 1, 1, 0, 2],
        [68, 25, 1, 2, 1, 3],
        [70, 25, 0, 1, 0, 4],
        [55, 14, 9, 3, 0, 19],
    ]
)
_MEAN_YEARS = np.array([2011, 2013, 2012, 2007, 2007, 2015])
_DATED_TO_FIRST_OF_MONTH = np.array([0.04, 0.28, 0.34, 0.22, 0.32, 0.12])
_NORTHWARD = np.array([1.0, 1.5, 1.2, 1.3, 1.0, 2.0])


def _cohort() -> pl.DataFrame:
    random = np.random.default_rng(2022)
    subtype = random.permutation(np.repeat(np.arange(len(_SHARES)), [round(s * _ROWS) for s in _SHARES.values()]))
    place = random.multinomial(1, _PLACE_WEIGHTS[subtype] / 100).argmax(axis=1)

    # An incident that is reported long afterwards tends to be dated to midnight on the first of a month.
    vague = random.random(_ROWS) < _DATED_TO_FIRST_OF_MONTH[subtype]
    year = 2001 + random.binomial(4, (_MEAN_YEARS[subtype] - 2001) / 20) * 4 + random.integers(5, size=_ROWS)
    month = ((year - 1970) * 12 + random.integers(12, size=_ROWS)).astype("datetime64[M]")
    hours = np.where(vague, 0, random.integers(28, size=_ROWS) * 24 + random.normal(15, 5, _ROWS).astype(int) % 24)

    north, east = random.beta(2 * _NORTHWARD[subtype], 2.5), random.random(_ROWS)
    district = (north * 4).astype(int) * 2 + (east * 2).astype(int) + 1
    beat = district * 100 + (north * 12).astype(int) % 3 * 10 + (east * 4).astype(int) % 2 + 11
    unlocated = random.random(_ROWS) < 0.08
    return pl.DataFrame(
        {
            "subtype": np.array(list(_SHARES))[subtype],
            "date": np.datetime_as_string(month + hours.astype("timedelta64[h]"), unit="s"),
            "place_type": np.array(_PLACES)[place],
            "block": [f"{int(y * 90):03}XX EXAMPLE {int(x * 60) + 1} ST" for y, x in zip(north, east, strict=True)],
            "beat": beat.astype(str),
            "district": district.astype(str),
            "latitude": np.where(unlocated, np.nan, (41.65 + 0.37 * north).round(5)),
            "longitude": np.where(unlocated, np.nan, (-87.85 + 0.3 * east).round(5)),
        },
        nan_to_null=True,
    )


_PLACE = {"type": "category", "open": True, "theme": "place"}
_COORDINATE = {"type": "number", "optional": True, "fill_by": ["beat", "district"], "theme": "place"}
_RECIPE = {
    "name": "bssc-demo",
    "kind": "stacking",
    "synthetic": True,
    "purpose": "Demonstrates Borderline-SMOTE with stacking: the subtype of an incident, from its place and time",
    "population": "Synthetic incidents in a made-up town, with the variables and class shares of a study of Chicago",
    "limitations": [
        "Trained on synthetic data. This is not the published model, and it says nothing about real people or places.",
        "On Chicago's real records the method names the right subtype for about 62% of incidents, not 93%.",
    ],
    "outcome": {"column": "subtype"},
    "subgroups": ["district"],
    "features": {
        "date": {"type": "datetime", "parts": ["year", "month", "day", "hour"], "label": "Date", "theme": "time"},
        "place_type": {**_PLACE, "optional": True, "label": "Type of place"},
        "block": {**_PLACE, "extract": r"^(?:\d[\dXx]*\s+)?(.+)$", "label": "Street"},
        "beat": {**_PLACE, "label": "Police beat"},
        "district": {**_PLACE, "label": "Police district"},
        "latitude": {**_COORDINATE, "label": "Latitude"},
        "longitude": {**_COORDINATE, "label": "Longitude"},
    },
    "settings": {"folds": 3, "adaboost_rounds": 10, "extra_trees": 16, "xgboost_rounds": 24, "combiner_trees": 32},
}

DEMOS = [Demo(_RECIPE, _cohort)]
