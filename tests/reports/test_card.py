"""`caregauge card`, and the same over HTTP."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caregauge.reports.card import screening
from caregauge.reports.wording import percent
from tests.cohort import cohort, recipe
from tests.installation import Installation
from tests.reports.reading import Report, count


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Version 1 is approved and promoted. Version 2 has another cutoff, and is suspended."""
    site = Installation(tmp_path_factory.mktemp("cards"))
    for cutoff in (0.3, 0.5):
        site.train(recipe(profile=[], cutoff=cutoff, limitations="Made up"), cohort())
    site.run("approve", "care", 1, "--by", "A <b>tester</b>", "--reason", "A test")
    site.releases.promote("care", 1)
    site.releases.suspend("care", 2)
    site.run("card", "care", 1, "--out", "card.html")
    site.html = (site.folder / "card.html").read_text()
    return site


def test_a_card_opens_with_standing_and_shows_the_stored_figures(site):
    card, report = Report(site.html), site.store.open("care", 1).report()
    parts = ["Nobody", "Validated", "Approved by A <b>tester</b>", "Made up", *report["findings"], "ROC curve"]
    parts += ["Of 1,000 children screened", "By region", "Evidence in each answer", site.store.open("care", 1).digest]
    places = [card.text.index(part) for part in parts]
    assert places == sorted(places)
    assert "RESEARCH ONLY" not in card.text
    assert {"Ranking (ROC curve)", "Calibration", "Usefulness (decision curve)", "Each subgroup"} < set(card.pictures)
    assert all(address.startswith("data:") for address in card.addresses)
    assert "script" not in card.tags

    (cutoff,) = [one for one in report["cutoffs"] if one["cutoff"] == 0.3]
    shown = card.rows("Of 1,000 children screened")["30.0% the model's cutoff"]
    expected = [1000 * cutoff[name] / report["n"] for name in ("tp", "fp", "fn", "tn")]
    assert list(map(count, shown[1:5])) == pytest.approx(expected, abs=1.01)


def test_two_versions_stand_side_by_side(site):
    card = Report(site.run("card", "care", 1, "--beside", 2).stdout)
    assert card.rows("Recipes and data") == {"cutoff": ["0.3", "0.5"]}
    assert "Version 2. SUSPENDED" in card.text
    assert "Version 2. RESEARCH ONLY" in card.text
    assert card.text.count("Ranking (ROC curve)") == 2
    assert "two different versions" in site.run("card", "care", 1, "--beside", 1, succeeds=False).stderr


def test_the_api_serves_the_same_card_to_keys_that_may_see_it(site):
    with site.serve() as server:
        assert server.client.get("/models/care/card").text == site.html
        for scopes, query, status in (
            (["score"], "", 403),
            (["calibration"], "", 200),
            (["calibration"], "?beside=2", 403),
        ):
            headers = {"Authorization": f"Bearer {site.key(*scopes)}"}
            assert server.client.get(f"/models/care/card{query}", headers=headers).status_code == status


@given(st.lists(st.integers(0, 5000), min_size=4, max_size=4).filter(any))
def test_the_thousand_screened_add_up(counts):
    people = screening(dict(zip(("tp", "fp", "fn", "tn"), counts, strict=True)))
    assert sum(people) == 1000
    assert min(people) >= 0
    assert people == pytest.approx([1000 * one / sum(counts) for one in counts], abs=1.01)


def test_a_possibility_is_never_rounded_to_none_or_all():
    assert [percent(share) for share in (0, 1e-4, 0.1234, 0.9999, 1)] == ["0.0%", "<0.1%", "12.3%", ">99.9%", "100.0%"]
