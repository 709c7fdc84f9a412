import joblib
import numpy as np
import polars as pl
import pytest
import sklearn
import sklearn.base
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from caregauge.cases.batch import Cases
from caregauge.errors import CareGaugeError
from caregauge.scoring.model import Model
from caregauge.store import version as version_module
from caregauge.store.signing import Untrusted
from caregauge.training.dataset import load_labelled
from tests.cohort import cohort
from tests.kinds.estimator.fitted import CATEGORIES, QUANTITIES, drafted, pipeline, save

ROWS = cohort(300)


def served(draft, rows):
    model = Model(draft.definition, draft.parameters)
    values = load_labelled(model.recipe, model.features, model.classes, rows).values
    return model.score(model.screen(Cases([None] * len(values), values))).probabilities


def assert_serves_its_own(folder, rows, estimator, inputs, **changes):
    estimator, spec = save(folder, rows, estimator, inputs, **changes)
    draft = drafted(spec)
    assert served(draft, rows) == pytest.approx(estimator.predict_proba(inputs)[:, 1], abs=1e-12)
    return draft


@pytest.mark.parametrize(
    ("classifier", "holds_rows"),
    [(RandomForestClassifier(5, n_jobs=2, random_state=0), False), (KNeighborsClassifier(), True)],
)
def test_a_pipeline_serves_its_own_probabilities_and_says_if_it_keeps_rows(tmp_path, classifier, holds_rows):
    draft = assert_serves_its_own(tmp_path, ROWS, pipeline(classifier), ROWS.select(*QUANTITIES, *CATEGORIES))
    assert draft.origin.holds_training_rows == holds_rows
    assert "region" not in [feature.name for feature in draft.definition.features]


def test_a_classifier_fitted_on_an_array_gets_the_columns_in_the_files_order(tmp_path):
    inputs, estimator = (
        ROWS.select("incidents", "strain", "sleep").to_numpy(),
        HistGradientBoostingClassifier(max_iter=5),
    )
    assert_serves_its_own(tmp_path, ROWS, estimator, inputs, include=QUANTITIES)
    _, spec = save(tmp_path, ROWS, estimator, inputs[:, ::-1], include=QUANTITIES)
    with pytest.raises(CareGaugeError, match="does not give the probability that `data` has"):
        drafted(spec)


def test_codes_and_flags_reach_the_encoder_as_the_type_that_it_was_fitted_on(tmp_path):
    place = pl.int_range(pl.len()) % 3
    rows = ROWS.with_columns(number=place + 4, text=(place + 7).cast(str).str.zfill(2), flag=pl.col("strain") > 0)
    names = ["number", "text", "flag"]
    features = {"sleep": {"optional": True}, "number": {"type": "category"}, "text": {"type": "category"}}
    estimator, inputs = pipeline(categories=[*names, "sex"]), rows.select(*names, "sex", *QUANTITIES)
    assert_serves_its_own(tmp_path, rows, estimator, inputs, features=features)

    # Read as a count, `text` is never recognised, and the encoder says nothing.
    with pytest.raises(CareGaugeError, match=r"does not give the probability|`type: category`"):
        drafted(save(tmp_path, rows, estimator, inputs)[1])


@pytest.mark.parametrize("gap", [np.nan, None], ids=["as in pandas", "as in polars"])
@pytest.mark.parametrize("imputed", [False, True])
def test_a_gap_among_text_is_what_it_was_in_fitting(tmp_path, gap, imputed):
    rows = ROWS.with_columns(absence=pl.when(pl.col("strain") < 0.7).then("absence"))
    absence = pl.Series("absence", [answer or gap for answer in rows["absence"]], pl.Object)
    encoder = OneHotEncoder(handle_unknown="ignore")
    if imputed:
        encoder = make_pipeline(SimpleImputer(missing_values=gap, strategy="constant", fill_value="gap"), encoder)
    features = {"sleep": {"optional": True}, "absence": {"optional": True}}
    inputs = rows.select(*QUANTITIES, "sex", "conflict", absence)
    assert_serves_its_own(tmp_path, rows, pipeline(encoder=encoder), inputs, features=features)


def test_a_level_reaches_the_encoder_in_its_own_spelling(tmp_path):
    rows = ROWS.with_columns(pl.col("absence").replace("often", "very  often"), pl.col("conflict") + " ")
    assert_serves_its_own(tmp_path, rows, pipeline(), rows.select(*QUANTITIES, *CATEGORIES))
    mixed = ROWS.with_columns(pl.col("absence").replace("often", "Never"))
    with pytest.raises(CareGaugeError, match="in `absence`, but they are one level"):
        drafted(save(tmp_path, mixed)[1])


@pytest.mark.parametrize("kind", [str, int])
def test_an_unseen_level_is_unseen_to_the_estimator_and_not_imputed(tmp_path, kind):
    rows = ROWS.with_columns(place=(pl.int_range(pl.len()) % 3).cast(kind))
    encoder = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    features = {"place": {"open": True, "optional": True}, "sleep": {"optional": True}}
    inputs = rows.select("place", *QUANTITIES)
    estimator, spec = save(tmp_path, rows, pipeline(categories=["place"], encoder=encoder), inputs, features=features)
    new = rows.with_columns(place=(pl.int_range(pl.len()) % 5).cast(kind))
    own = estimator.predict_proba(new.select(inputs.columns))[:, 1]
    assert served(drafted(spec), new) == pytest.approx(own, abs=1e-12)


def test_a_case_that_the_estimator_cannot_score_is_refused_without_its_answers(tmp_path):
    draft = drafted(save(tmp_path, ROWS)[1])
    scorer = Model(draft.definition, draft.parameters).profiles[0].scorer
    with pytest.raises(CareGaugeError, match=r"^The imported estimator cannot score one of these cases\.$"):
        scorer.score(np.array([[0, 0, 0, 1, np.inf, 8]]))


def test_the_positive_class_may_be_the_estimators_first(tmp_path):
    rows = ROWS.with_columns(pl.col("needs_care").replace_strict({1: "care", 0: "none"}))
    estimator, spec = save(tmp_path, rows, outcome={"column": "needs_care", "positive": "care"})
    with pytest.raises(CareGaugeError, match="for the right class"):
        drafted(spec)
    own = estimator.predict_proba(rows.select(*QUANTITIES, *CATEGORIES))[:, 0]
    rows.with_columns(probability=own).write_csv(tmp_path / "fitted.csv")
    assert served(drafted(spec), rows) == pytest.approx(own, abs=1e-12)


def test_several_classes_follow_the_order_of_their_labels(tmp_path):
    rows = ROWS.with_columns(pl.col("needs_care") + (pl.col("strain") > 0))
    outcome = {"column": "needs_care", "labels": {"2": "much", "0": "none", "1": "some"}}
    estimator, spec = save(tmp_path, rows, outcome=outcome)
    draft, own = drafted(spec), estimator.predict_proba(rows.select(*QUANTITIES, *CATEGORIES))
    assert draft.definition.classes == ("much", "none", "some")
    assert served(draft, rows) == pytest.approx(own[:, [2, 0, 1]], abs=1e-12)
    assert draft.parameters[0].json["base_rates"] == pytest.approx(own.mean(axis=0)[[2, 0, 1]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": {"absence": {"levels": ["never", "sometimes", "often", "always"]}}}, "the levels of `absence`"),
        ({"features": {"conflict": {"optional": True}}}, "an unknown `conflict`"),
        ({"features": {"conflict": {"open": True}}}, "an unseen level of `conflict`"),
        ({"exclude": ["strain"]}, "fails on the rows of `data`"),
        ({"outcome": {"column": "needs_care", "positive": "yes"}}, "must be one of the estimator's"),
        ({"profile": "sex"}, "`profile` does not apply"),
        ({"file": "fitted.csv"}, "must be a joblib file"),
    ],
)
def test_what_would_fail_in_service_is_refused_at_import(tmp_path, changes, message):
    with pytest.raises(CareGaugeError, match=message):
        drafted(save(tmp_path, ROWS, pipeline(encoder=OneHotEncoder()), **changes)[1])


@pytest.mark.parametrize("content", [{"a": 1}, LogisticRegression(), LinearSVC().fit([[0], [1]], [0, 1])])
def test_only_a_fitted_classifier_with_probabilities_is_taken(tmp_path, content):
    _, spec = save(tmp_path, ROWS)
    joblib.dump(content, tmp_path / "model.joblib")
    with pytest.raises(CareGaugeError, match="not a fitted classifier"):
        drafted(spec)


def test_the_data_must_hold_the_estimators_own_probabilities(tmp_path):
    _, spec = save(tmp_path, ROWS)
    ROWS.write_csv(tmp_path / "fitted.csv")
    with pytest.raises(CareGaugeError, match=r"lacks a column that must hold .*`probability`"):
        drafted(spec)


def test_a_refusal_at_import_names_both_library_versions(tmp_path, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(sklearn.base, "__version__", "1.0.2")
        estimator, spec = save(tmp_path, ROWS)
        estimator[-1].intercept_ += 0.01
        joblib.dump(estimator, tmp_path / "model.joblib")
    with pytest.raises(CareGaugeError, match=f"saved with scikit-learn 1.0.2, and this is {sklearn.__version__}"):
        drafted(spec)


def test_a_changed_copy_is_never_opened(installation, tmp_path, monkeypatch):
    draft = drafted(save(tmp_path, ROWS)[1])
    version = installation.store.add(draft)
    stored = version.folder / "profile0.joblib.npy"
    assert np.load(stored).tobytes() == (tmp_path / "model.joblib").read_bytes()

    monkeypatch.setattr(version_module, "_MAPPED_FROM_BYTES", 1)
    monkeypatch.setattr(joblib, "load", lambda *_: pytest.fail("it was opened"))
    verified = version.parameters()
    stored.chmod(0o644)
    with stored.open("r+b") as file:
        file.seek(-1, 2)
        file.write(b"!")
    with pytest.raises(Untrusted, match="changed since it was signed"):
        version.load()
    with pytest.raises(CareGaugeError, match="changed since it was signed"):
        Model(draft.definition, verified)
