"""A synthetic cohort with the variables of a diffusion MRI pilot study (Popovic et al. 2023)."""

from typing import Any

import numpy as np
import polars as pl

from caregauge.kinds.contract import Demo

CASES, CONTROLS = 14, 15
SIDES = ("left", "right")
CINGULATE_PARTS = ("caudal", "dorsal", "rostral", "pregenual", "subgenual")
CALLOSUM_PARTS = ("anterior", "mid_anterior", "central", "mid_posterior", "posterior")

# Each region's theme and usual fractional anisotropy.
REGIONS = (
    {f"{side}_{part}_cingulate": ("Anterior cingulate", 0.38) for part in CINGULATE_PARTS for side in SIDES}
    | {f"{side}_amygdala": ("Amygdala", 0.2) for side in SIDES}
    | {f"{part}_corpus_callosum": ("Corpus callosum", 0.62) for part in CALLOSUM_PARTS}
)
MEASURES = {
    "fa": "Fractional anisotropy",
    "md": "Mean diffusivity (µm²/ms)",
    "rd": "Radial diffusivity (µm²/ms)",
    "ad": "Axial diffusivity (µm²/ms)",
}
TRACTS = [f"{side}_{way}" for way in ("amygdala_to_prefrontal", "prefrontal_to_amygdala") for side in SIDES]
# Arbitrary differences between the simulated groups, in standard deviations of radial diffusivity.
DIFFERENCES = {"left_dorsal_cingulate": 1.0, "right_amygdala": -1.0, "central_corpus_callosum": 1.0}


def cohort(cases: int = CASES, controls: int = CONTROLS, seed: int = 2023) -> pl.DataFrame:
    """The four measures of a region follow from its axial and radial diffusivity, as in a cylindrical tensor."""
    random, rows = np.random.default_rng(seed), cases + controls
    is_case = np.arange(rows) < cases
    whole_brain = random.normal(size=rows)
    columns: dict[str, Any] = {
        "group": np.where(is_case, "case", "control"),
        "age": random.integers(22, 62, rows),
        "years_of_education": random.integers(8, 18, rows),
        "iq": random.normal(100, 13, rows).round(),
    }
    for region, (_, usual_anisotropy) in REGIONS.items():
        stretch = usual_anisotropy / np.sqrt(3 - 2 * usual_anisotropy**2)
        deviations = 0.5 * whole_brain + 0.87 * random.normal(size=(2, rows))
        axial = 0.8 * (1 + 2 * stretch) * (1 + 0.04 * deviations[0])
        radial = 0.8 * (1 - stretch) * (1 + 0.05 * (deviations[1] + DIFFERENCES.get(region, 0) * is_case))
        anisotropy = np.abs(axial - radial) / np.sqrt(axial**2 + 2 * radial**2)
        measures = {"fa": anisotropy, "md": (axial + 2 * radial) / 3, "rd": radial, "ad": axial}
        columns |= {f"{measure}_{region}": values.round(4) for measure, values in measures.items()}
    columns |= {f"fibres_{tract}": random.lognormal(5.5, 0.4, rows).astype(int) for tract in TRACTS}
    return pl.DataFrame(columns)


_FEATURES = {
    f"{measure}_{region}": {"type": "number", "label": f"{label}, {region.replace('_', ' ')}", "theme": theme}
    | ({"min": 0, "max": 1} if measure == "fa" else {})
    for region, (theme, _) in REGIONS.items()
    for measure, label in MEASURES.items()
} | {
    f"fibres_{tract}": {"type": "count", "label": f"Fibres, {tract.replace('_', ' ')}", "theme": "Fibre counts"}
    for tract in TRACTS
}

_RECIPE = {
    "name": "dti-demo",
    "kind": "linear_svm",
    "synthetic": True,
    "research_only": True,
    "purpose": "Demonstrates telling cases from controls by many diffusion MRI measures in a small research sample",
    "population": f"A synthetic cohort of {CASES} cases and {CONTROLS} controls",
    "limitations": [
        "Trained on synthetic data. This is not the published classifier, and says nothing about real people.",
        "The study that it imitates is exploratory, and its authors say that it is not for practice.",
        "About half of the sample are cases by design. Where the outcome is rare, nearly all positives are false.",
    ],
    "outcome": {"column": "group", "positive": "case"},
    "covariates": ["age", "years_of_education", "iq"],
    "features": _FEATURES,
    "cutoff": 0.5,
    "settings": {"outer_repeats": 2, "inner_repeats": 3, "permutations": 99, "permutation_folds": 4},
}

DEMOS = [Demo(_RECIPE, cohort)]
