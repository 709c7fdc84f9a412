import pytest
import yaml

from caregauge.errors import CareGaugeError
from caregauge.scoring.yaml_documents import convert
from caregauge.training.importing.published import Published, from_published
from caregauge.training.importing.spec import read_spec

TABLES = {"base_rate": 0.03, "items": {"drugs": {"yes": {"cases": 0.194, "non_cases": 0.019}}}}
FEATURES = {"drugs": {"levels": ["no", "yes"]}, "sex": {"levels": ["girl", "boy"]}}
SPEC = {
    "name": "printed",
    "kind": "naive_bayes",
    "purpose": "A test",
    "population": "Nobody",
    "outcome": {"column": "abused", "positive": "1"},
    "features": FEATURES,
    "parameters": TABLES,
}


@pytest.fixture
def drafted(tmp_path):
    def draft(**changes):
        (tmp_path / "spec.yaml").write_text(yaml.safe_dump(SPEC | changes, sort_keys=False))
        recipe, rest = read_spec(tmp_path / "spec.yaml")
        return from_published(recipe, convert(rest, Published, "spec"))

    return draft


@pytest.mark.parametrize(
    ("outcome", "listed", "classes"),
    [
        ({"positive": "Yes"}, [], ("no", "Yes")),
        ({"positive": "1", "labels": {"1": "founded", "2": "unfounded"}}, [], ("unfounded", "founded")),
        ({"positive": "1", "labels": {"1": "founded"}}, [], ("0", "founded")),
        ({"positive": "1"}, ["1", "2"], ("2", "1")),
    ],
)
def test_the_positive_class_is_second(drafted, outcome, listed, classes):
    assert drafted(outcome={"column": "abused", **outcome}, classes=listed).definition.classes == classes


def test_a_tree_may_have_several_classes(drafted):
    risks = {"a": 0.2, "b": 0.3, "c": 0.5}
    branches = [{"levels": [level], "cases": 10, "risk": risks} for level in ("no", "yes")]
    tree = {"kind": "chaid", "outcome": {"column": "type"}, "parameters": {"split": "drugs", "branches": branches}}
    assert drafted(**tree, classes=list("cab")).definition.classes == ("c", "a", "b")
    with pytest.raises(CareGaugeError, match="need an outcome of two classes"):
        drafted(**tree, classes=list("cab"), cutoff=0.5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "stacking"}, "must be one of naive_bayes, chaid, linear_svm, estimator"),
        ({"paramters": {}}, "no key `paramters`. Did you mean `parameters`"),
        ({"settings": {"seed": 1}}, "`settings` does not apply"),
        ({"features": {}}, "Declare every feature"),
        ({"features": {"drugs": {"label": "Drugs"}}}, "`drugs` needs its `levels`"),
        ({"features": {"drugs": {"type": "ordinal"}}}, "`drugs` needs its `levels`"),
        ({"features": FEATURES | {"Drugs": {"type": "count"}}}, "could not tell"),
        ({"features": FEATURES | {"abused": {"type": "count"}}}, "could not tell"),
        ({"features": FEATURES | {"age": {"type": "count", "min": 9, "max": 2}}}, "above its `max`"),
        ({"outcome": {"column": "abused", "positive": "founded"}}, r"classes: \[OTHER, founded\]"),
        ({"outcome": {"column": "abused"}}, "`positive` value"),
        ({"profile": "age"}, "`age` chooses the profile"),
        ({"profile": "sex"}, "under the levels of `sex`"),
        ({"profile": "sex", "parameters": {"girl": TABLES, "boy": {"base_rate": 0.1}}}, "Profile boy: .*`items`"),
    ],
)
def test_a_mistake_is_named(drafted, changes, message):
    with pytest.raises(CareGaugeError, match=message):
        drafted(**changes)
