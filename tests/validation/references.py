"""The data sets and answers that R produced, and simulated people."""

import json

import numpy as np

from tests.real_data import real_file


def reference_json(name):
    return json.loads(real_file(f"reference/statistics/{name}").read_text())


def reference_rows(name):
    return np.genfromtxt(real_file(f"reference/statistics/{name}"), delimiter=",", names=True, dtype=None)


def simulated(n, seed=0, inflation=1.0):
    """Outcomes, and risks that are `inflation` times the true ones."""
    random = np.random.default_rng(seed)
    risks = random.beta(1, 3, n)
    return (random.random(n) < risks / inflation).astype(int), risks


def simulated_classes(n, seed=0):
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet([1, 2, 3], n)
    return (random.random(n)[:, None] > probabilities.cumsum(axis=1)).sum(axis=1), probabilities
