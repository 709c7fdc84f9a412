"""Trees and tests against SPSS 27's own output, and against a separate implementation of the method."""

import json
import math

import numpy as np
import pytest

from caregauge.kinds.chaid.binning import make_bins
from caregauge.kinds.chaid.estimator import ChaidClassifier
from caregauge.kinds.chaid.significance import chi_square, partitions
from tests.real_data import real_file

TYPES = {
    "age": "number",
    "income": "ordinal",
    "credit_cards": "category",
    "education": "category",
    "car_loans": "category",
}
NAMES = list(TYPES)


def reference(name):
    return json.loads(real_file(f"reference/chaid/{name}.json").read_text())


@pytest.fixture(scope="module")
def credit():
    table = np.loadtxt(real_file("reference/chaid/tree_credit.csv"), delimiter=",", skiprows=1)
    return table[:, 1:], table[:, 0].astype(int)


def grow(credit, settings):
    settings = {name: value for name, value in settings.items() if value is not None}
    if "force_first" in settings:
        settings["force_first"] = NAMES.index(settings["force_first"])
    return ChaidClassifier(list(TYPES.values()), **settings).fit(*credit)


def condition_of(split, branch):
    if split.levels:
        (level,) = split.levels[branch]
        return {"variable": NAMES[split.predictor], "eq": level}
    ends = {"gt": (None, *split.cuts)[branch], "le": (*split.cuts, None)[branch]}
    return {"variable": NAMES[split.predictor]} | {name: end for name, end in ends.items() if end is not None}


def matched_nodes(nodes, index, expected_nodes, expected):
    """Compare a subtree by its conditions, and count the nodes compared."""
    node = nodes[index]
    assert list(node.counts) == expected["counts"]
    assert (node.split is None) == ("split" not in expected)
    if node.split is None:
        return 1
    test, wanted = node.split.test, expected["split"]
    assert NAMES[node.split.predictor] == wanted["variable"]
    assert test.chi_square == pytest.approx(wanted["chi2"], rel=1e-9)
    assert (test.df, test.multiplier) == (wanted["df"], wanted.get("multiplier") or wanted["implied_multiplier"])
    assert math.exp(test.log_adjusted_p) == pytest.approx(wanted["adjusted_p"], rel=1e-6, abs=0)
    matched = 1
    for branch, child in enumerate(node.split.children):
        place = (expected["id"], condition_of(node.split, branch))
        (twin,) = [other for other in expected_nodes if (other["parent"], other.get("condition")) == place]
        matched += matched_nodes(nodes, child, expected_nodes, twin)
    return matched


@pytest.mark.parametrize(
    ("name", "size"),
    [("spss27_forced_age", 34), ("tutorial_400_200", 10), ("derived_chaid", 24), ("derived_exhaustive", 22)],
)
def test_every_node_is_reproduced(credit, name, size):
    expected = reference(name)
    nodes = grow(credit, expected["settings"]).tree_.nodes
    assert matched_nodes(nodes, 0, expected["nodes"], expected["nodes"][0]) == len(expected["nodes"]) == size


def test_the_misclassification_rate_is_that_of_spss(credit):
    model = grow(credit, reference("spss27_forced_age")["settings"])
    assert 1 - model.score(*credit) == pytest.approx(0.202516233766234, rel=1e-12)


def test_age_is_cut_where_spss_cuts_it(credit):
    assert make_bins(credit[0][:, 0], "number").values[:-1].tolist() == reference("age_bins")["age_cut_points"]


def test_the_half_samples_statistics_follow_from_its_counts():
    nodes = reference("spss27_half_sample")["nodes"]
    parents = [node for node in nodes if "split" in node]
    assert len(parents) == 9
    for parent in parents:
        wanted = parent["split"]
        table = [node["counts"] for node in nodes if node["parent"] == parent["id"]]
        categories = {"age": 10, "income": 3}.get(wanted["variable"], 2)
        multiplier = partitions(categories, len(table), ordered=TYPES[wanted["variable"]] != "category", floating=False)
        test = chi_square(table)
        assert (test.df, multiplier) == (wanted["df"], wanted["implied_multiplier"])
        assert test.value == pytest.approx(wanted["chi2"], rel=1e-9)
        assert multiplier * math.exp(test.log_p) == pytest.approx(wanted["adjusted_p"], rel=1e-6, abs=0)
