import shutil

import pytest

from caregauge.errors import CareGaugeError
from caregauge.store.signing import Untrusted
from tests.cohort import cohort, recipe


def status(installation, number=1):
    return installation.store.history("care").status(installation.store.open("care", number))


@pytest.mark.parametrize(
    ("changes", "data", "objection"),
    [
        ({"synthetic": True}, cohort(), "demonstration"),
        ({"research_only": True}, cohort(), "research_only"),
        ({"profile": []}, cohort(200), "held-out cases of the class '1', and needs 100"),
        ({"profile": [], "exclude": ["sex"]}, cohort(strength=0), "AUC interval.*Brier score"),
    ],
)
def test_approval_is_refused_without_the_evidence(installation, changes, data, objection):
    installation.train(recipe(**changes), data)
    with pytest.raises(CareGaugeError, match=objection):
        installation.releases.approve("care", 1)
    assert status(installation) != "validated"


def test_an_approval_belongs_to_the_version_and_not_to_its_number(installation, tmp_path):
    installation.train(recipe(), cohort())
    folder = installation.store.root / "care"
    folder.rename(tmp_path / "unapproved")
    installation.train(recipe(), cohort(seed=1))
    installation.releases.approve("care", 1)
    assert status(installation) == "validated"
    shutil.copy(folder / "history.json", tmp_path / "unapproved")
    shutil.rmtree(folder)
    (tmp_path / "unapproved").rename(folder)
    assert status(installation) == "research"


def test_a_file_is_not_scored_by_a_version_that_took_the_promoted_ones_number(installation, tmp_path):
    folder = installation.train(recipe(), cohort()).folder
    folder.rename(tmp_path / "never-promoted")
    installation.train(recipe(), cohort(seed=1))
    installation.releases.promote("care", 1)
    shutil.rmtree(folder)
    (tmp_path / "never-promoted").rename(folder)
    cohort(20).write_csv(tmp_path / "cases.csv")
    refused = installation.run("score", "care", tmp_path / "cases.csv", succeeds=False)
    assert "is not the one that was promoted" in refused.stderr
    assert not refused.stdout


def test_an_edited_history_is_refused(installation):
    installation.train(recipe(), cohort())
    installation.releases.promote("care", 1)
    path = installation.store.root / "care" / "history.json"
    path.write_bytes(path.read_bytes().replace(b"promote", b"approve"))
    with pytest.raises(Untrusted):
        installation.store.history("care")


def test_a_validated_version_is_replaced_only_by_another(installation):
    for _ in range(3):
        installation.train(recipe(), cohort())
    releases = installation.releases
    releases.promote("care", 1)
    releases.approve("care", 2)
    releases.promote("care", 2)
    for replace in (lambda: releases.promote("care", 3, allow_breaking=True), lambda: releases.rollback("care")):
        with pytest.raises(CareGaugeError, match="is not validated"):
            replace()
    assert installation.store.history("care").promoted == 2


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"exclude": ["conflict"]}, "`conflict` is no longer accepted"),
        ({"features": {"sleep": {"optional": True}}}, "`absence` no longer accepts 'always'"),
        ({"features": recipe()["features"] | {"incidents": {"max": 20}}}, "`incidents` must now be at most 20"),
        ({"profile": ["sex", "conflict"]}, "`conflict` is now required"),
    ],
)
def test_a_promotion_that_would_break_callers_needs_the_flag(installation, changes, reason):
    installation.train(recipe(), cohort())
    installation.train(recipe(**changes), cohort())
    installation.releases.promote("care", 1)
    with pytest.raises(CareGaugeError, match=reason):
        installation.releases.promote("care", 2)
    installation.releases.promote("care", 2, allow_breaking=True)
    assert installation.store.history("care").promoted == 2


def test_a_change_of_units_does_not_inherit_the_old_range(installation):
    installation.train(recipe(), cohort().with_columns(sleep=cohort()["sleep"] * 60))
    assert installation.train(recipe(), cohort()).manifest.definition.features[-1].max < 40


def test_retraining_on_like_data_breaks_no_caller(installation):
    for seed in range(4):
        installation.train(recipe(), cohort(seed=seed))
        installation.releases.promote("care", seed + 1)
    assert installation.store.history("care").promoted == 4


def test_a_change_always_names_somebody_and_its_reason_stays_text(installation):
    installation.train(recipe(), cohort())
    assert "named person" in installation.run("approve", "care", 1, "--by", " ", "--reason", "x", succeeds=False).stderr
    installation.run("suspend", "care", "--by", " ", "--reason", "Gone\x1b[2J")
    assert installation.store.history("care").events[0].by.strip()
    assert installation.run("history", "care").stdout.endswith("Gone\ufffd[2J\n")


def test_rollbacks_walk_back_through_the_promotions_and_each_is_recorded(installation):
    for number in (1, 2, 3):
        installation.train(recipe(), cohort())
        installation.releases.promote("care", number)
    assert installation.releases.rollback("care")[0].number == 2
    installation.run("rollback", "care", "--by", "Duty analyst", "--reason", "Scores too high")
    assert installation.store.history("care").promoted == 1
    assert "no earlier promotion" in installation.run("rollback", "care", succeeds=False).stderr
    assert installation.run("history", "care").stdout.splitlines()[-1].split(None, 1)[1].split("  ")[0] == "rollback"
    last = installation.store.history("care").events[-1]
    assert (last.by, last.reason, last.version) == ("Duty analyst", "Scores too high", 1)
