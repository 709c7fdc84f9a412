import shutil
from dataclasses import replace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caregauge.errors import CareGaugeError
from caregauge.scoring.recipe import Recipe
from caregauge.scoring.yaml_documents import convert
from caregauge.store.signing import Untrusted
from caregauge.training.dataset import load_dataset
from caregauge.training.train import train
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation, eventually


def draft(name="care"):
    its_recipe = convert(recipe(name=name), Recipe, "recipe")
    return train(its_recipe, load_dataset(its_recipe, cohort()))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("versions"))
    site.train(recipe(), cohort())
    return site


def overwrite(path, content):
    path.chmod(0o644)
    path.write_bytes(content)


@given(data=st.data())
def test_any_changed_byte_stops_a_version_from_loading(site, data):
    folder = site.store.root / "care" / "1"
    path = data.draw(st.just(folder / "manifest.json") | st.sampled_from(sorted(folder.iterdir())))
    original = path.read_bytes()
    changed = bytearray(original)
    place = data.draw(st.integers(0, len(original) - 1) | st.integers(0, min(200, len(original) - 1)) | st.just(-1))
    changed[place] ^= data.draw(st.sampled_from([0x01, 0x20, 0x2A, 0x80]))
    overwrite(path, changed)
    try:
        with pytest.raises(Untrusted):
            site.store.open("care", 1).load()
    finally:
        overwrite(path, original)


def test_a_damaged_version_stops_serving_and_the_others_go_on(installation):
    for name in ("care", "other"):
        installation.store.add(draft(name))
        installation.releases.promote(name, 1)
    path = installation.store.root / "care" / "1" / "parameters.json"
    original = path.read_bytes()
    overwrite(path, original.replace(b"1", b"2", 1))
    with installation.serve() as server:
        assert server.score("care", GIRL).json()["code"] == "model_unavailable"
        assert server.score("other", GIRL).status_code == server.client.get("/health/ready").status_code == 200
        overwrite(path, original)
        eventually(lambda: server.score("care", GIRL).status_code == 200)
        overwrite(path, original[:-9])
        eventually(lambda: server.score("care", GIRL).status_code == 503)


def test_a_version_cannot_pass_under_another_name_or_number(site, installation):
    shutil.copytree(site.home.trusted, installation.home.trusted)
    for name, number in [("care", 2), ("other", 1)]:
        shutil.copytree(site.store.root / "care" / "1", installation.store.root / name / str(number))
        with pytest.raises(Untrusted, match="holds version 1 of care"):
            installation.store.open(name, number)


def test_a_strangers_signature_is_refused(site, installation):
    installation.store.signer.private_key()
    shutil.copytree(site.store.root, installation.store.root)
    with pytest.raises(Untrusted, match="signed by a key that is not in"):
        installation.store.open("care", 1)


def test_a_serving_host_reads_without_a_private_key_and_makes_none(site, installation):
    shutil.copytree(site.home.trusted, installation.home.trusted)
    shutil.copytree(site.store.root, installation.store.root)
    assert installation.store.open("care", 1).load().classes == ("0", "1")
    with pytest.raises(CareGaugeError, match="no signing key"):
        installation.releases.approve("care", 1)


def test_a_version_that_fails_its_self_test_is_never_stored(installation):
    good = draft()
    test = msgspec.json.decode(good.files()["self_test.json"])
    test["probabilities"][3][0] += 1e-6
    with pytest.raises(Untrusted, match="fails its self-test"):
        installation.store.add(replace(good, extra_files={"self_test.json": msgspec.json.encode(test)}))
    assert [path.name for path in installation.store.root.iterdir()] == [".lock"]


def test_versions_count_as_numbers(installation):
    one = draft()
    assert [installation.store.add(one).number for _ in range(11)] == list(range(1, 12))
    assert installation.store.numbers("care")[-3:] == [9, 10, 11]


def test_the_home_is_private(site):
    assert site.home.root.stat().st_mode & 0o077 == 0
    assert (site.home.signing / "private.pem").stat().st_mode & 0o077 == 0
