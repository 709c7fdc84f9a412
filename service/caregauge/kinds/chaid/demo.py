"""Synthetic cohorts with the variables of the two Dutch police screening instruments (Assink et al. 2015)."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from caregauge.kinds.contract import Demo

JUVENILES = 3_200
BASE_RATE = 0.139

ADDRESS, HOUSEHOLD, JUVENILE = "The address", "People at the address", "The juvenile"


class Record(NamedTuple):
    """A count of police records in five years, and its mean in each of the simulated situations."""

    label: str
    theme: str
    usual: float
    troubled_home: float = 0.0
    """Added where trouble at home is on record."""
    care_needs: float = 0.0
    """Added for a juvenile who will need care."""


RECORDS = {
    "address_domestic_violence": Record("Domestic violence incidents at the address", ADDRESS, 0.02, 1.9),
    "address_child_abuse": Record("Child abuse incidents at the address", ADDRESS, 0.005, 0.27),
    "address_sex_offences": Record("Sex offences at the address", ADDRESS, 0.005, 0.5),
    "address_weapons": Record("Weapon incidents at the address", ADDRESS, 0.02, 0.12),
    "domestic_strife": Record("Domestic strife, juvenile or co-occupant as victim", HOUSEHOLD, 0.04, 1.8, 0.03),
    "co_occupant_suspect": Record("Incidents with a co-occupant as suspect", HOUSEHOLD, 0.25, 2.4, 0.15),
    "co_occupant_conflicts": Record("Conflicts with a co-occupant as victim", HOUSEHOLD, 0.1, 0.7, 0.1),
    "co_occupant_child_abuse": Record("Child abuse involving a co-occupant", HOUSEHOLD, 0.002, 1.0),
    "own_incidents": Record("The juvenile's own incidents", JUVENILE, 0.7, 0, 0.3),
    "as_victim": Record("Incidents as victim", JUVENILE, 0.35, 0, 0.08),
    "as_witness": Record("Incidents as witness", JUVENILE, 0.25),
    "as_witness_of_violence": Record("Incidents as witness of violence", JUVENILE, 0.05, 0.06),
    "as_reporter": Record("Incidents as reporter", JUVENILE, 0.15),
    "without_role": Record("Incidents with no role recorded", JUVENILE, 0.2, 0.1),
    "in_other_role": Record("Incidents in another role", JUVENILE, 0.3, 0, 0.05),
    "violent_sex_offences": Record("Sex offences with violence", JUVENILE, 0.01, 0, 0.01),
    "other_sex_offences": Record("Sex offences without violence", JUVENILE, 0.02, 0, 0.02),
    "other_suspect_incidents": Record("Incidents with another person as suspect", JUVENILE, 0.3, 0, 0.05),
    "other_suspect_violent_incidents": Record("Violent incidents with another as suspect", JUVENILE, 0.08, 0, 0.03),
}

YOCNAT_FLAGS = {
    "any_domestic_dispute": ("domestic_strife", "Any domestic dispute at the address"),
    "any_child_abuse": ("address_child_abuse", "Any child abuse at the address"),
    "any_sex_offence": ("address_sex_offences", "Any sex offence at the address"),
    "any_domestic_violence": ("address_domestic_violence", "Any domestic violence at the address"),
}
YOCNAT_COUNTS = ("co_occupant_suspect", "own_incidents")
YOCNAT_AGES = ("up to 11", "12-13", "14-15", "16 and over")


def _cohort(seed: int) -> dict[str, np.ndarray]:
    """About half of those who will need care have trouble at home on record, which moves many counts at once."""
    random = np.random.default_rng(seed)
    needs_care = random.permutation(JUVENILES) < round(BASE_RATE * JUVENILES)
    is_troubled = random.random(JUVENILES) < np.where(needs_care, 0.5, 0.035)
    trouble = is_troubled * random.gamma(6, 1 / 6, JUVENILES) * np.where(needs_care, 1.15, 0.4)
    columns = {
        name: random.poisson(record.usual + record.troubled_home * trouble + record.care_needs * needs_care)
        for name, record in RECORDS.items()
    }
    columns["own_incidents"] += 1  # Everybody screened is on record.
    age = 12 + random.binomial(6, np.where(needs_care, 0.51, 0.55))
    return columns | {
        "age": age,
        "age_at_first_incident": age - random.binomial(5, np.where(needs_care, 0.27, 0.24)),
        "country_of_birth": np.where(random.random(JUVENILES) < 0.12, "Abroad", "Netherlands"),
        "care_needs": needs_care.astype(int),
    }


def yacnat_no_cohort() -> pl.DataFrame:
    return pl.DataFrame(_cohort(seed=2015))


def yocnat_cohort() -> pl.DataFrame:
    cohort = _cohort(seed=2016)
    return pl.DataFrame(
        {name: np.where(cohort[source] > 0, "Yes", "No") for name, (source, _) in YOCNAT_FLAGS.items()}
        | {"age_at_first_incident": np.take(YOCNAT_AGES, np.digitize(cohort["age_at_first_incident"], (12, 14, 16)))}
        | {name: cohort[name] for name in (*YOCNAT_COUNTS, "country_of_birth", "care_needs")}
    )


def _count(name: str) -> dict[str, Any]:
    return {"type": "count", "label": RECORDS[name].label, "theme": RECORDS[name].theme}


def _recipe(name: str, instrument: str, juveniles: str, features: dict[str, Any], max_depth: int) -> dict[str, Any]:
    return {
        "name": name,
        "kind": "chaid",
        "synthetic": True,
        "purpose": f"Demonstrates screening for care needs from police records, in the manner of the {instrument}",
        "population": f"A synthetic cohort of {JUVENILES:,} {juveniles}",
        "limitations": [
            f"Trained on synthetic data. This is not the published {instrument}, and says nothing about real people.",
            "A positive screen suggests referral for assessment, beside an officer's judgement. It is no decision.",
        ],
        "outcome": {"column": "care_needs", "positive": "1"},
        "subgroups": ["country_of_birth"],
        "features": features,
        "cutoff": 0.15,
        "bands": {"low": 0, "raised": 0.15, "high": 0.5},
        "settings": {"min_parent": 40, "min_child": 20, "max_depth": max_depth},
    }


_FIRST_INCIDENT = {"label": "Age at first incident", "theme": JUVENILE}
_YACNAT_NO_FEATURES = {name: _count(name) for name in RECORDS} | {
    "age": {"type": "count", "min": 12, "max": 18, "label": "Age", "theme": JUVENILE},
    "age_at_first_incident": {"type": "count", "max": 18, **_FIRST_INCIDENT},
}
_YOCNAT_FEATURES = (
    {
        name: {"type": "category", "levels": ["No", "Yes"], "label": label, "theme": ADDRESS}
        for name, (_, label) in YOCNAT_FLAGS.items()
    }
    | {"age_at_first_incident": {"type": "ordinal", "levels": list(YOCNAT_AGES), **_FIRST_INCIDENT}}
    | {name: _count(name) for name in YOCNAT_COUNTS}
)

DEMOS = [
    Demo(
        _recipe("yacnat-no-demo", "Y-ACNAT-NO", "juveniles on record, never as a suspect", _YACNAT_NO_FEATURES, 4),
        yacnat_no_cohort,
    ),
    Demo(_recipe("yocnat-demo", "YO-CNAT", "juvenile offenders", _YOCNAT_FEATURES, 2), yocnat_cohort),
]
