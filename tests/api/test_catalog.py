"""What a worker makes of a store and keys that are swapped, lost or unreadable for a while."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from caregauge.api.access import KeyRing
from caregauge.api.catalog import Catalog
from tests.cohort import cohort, recipe
from tests.installation import Installation


@pytest.fixture
def catalog(installation):
    installation.train(recipe(), cohort())
    installation.releases.promote("care", 1)
    catalog = Catalog(installation.store)
    catalog.start()
    return catalog


def release(catalog):
    return catalog.entries["care"].releases[1]


def fail_to_read(monkeypatch, name):
    read = Path.read_bytes

    def failing(path):
        if path.name == name:
            raise OSError(errno.EIO, "Input/output error")
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", failing)


def test_another_version_under_the_same_number_never_scores_with_the_old_parameters(installation, catalog):
    old = release(catalog).version
    shutil.rmtree(installation.store.root)
    new = installation.train(recipe(), cohort(seed=1, strength=0.2))
    installation.releases.promote("care", 1)
    catalog.refresh()
    assert release(catalog).identity.digest == new.digest
    assert catalog.load(release(catalog).version).result().definition == new.manifest.definition
    assert new.manifest.definition != old.manifest.definition


@pytest.mark.parametrize("name", ["history.json", "manifest.json"])
def test_a_suspension_arrives_after_a_read_that_failed_for_a_moment(installation, catalog, monkeypatch, caplog, name):
    installation.releases.suspend("care", None)
    fail_to_read(monkeypatch, name)
    catalog.refresh()
    catalog.refresh()
    assert (len(catalog.failed()), len(caplog.records)) == (1, 1)
    monkeypatch.undo()
    catalog.refresh()
    assert (release(catalog).suspended, catalog.failed()) == (True, [])


def test_keys_work_again_after_a_read_that_failed_for_a_moment(installation, monkeypatch):
    ring, headers = KeyRing(installation.home), {b"authorization": f"Bearer {installation.key()}".encode()}
    fail_to_read(monkeypatch, "keys.json")
    assert ring.identify(headers) is None
    monkeypatch.undo()
    assert ring.identify(headers).name == "key-1"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_keys_that_root_changes_stay_readable_by_the_services_user(installation):
    os.chown(installation.home.create(installation.home.api_keys), 10001, -1)
    installation.key()
    assert (installation.home.api_keys / "keys.json").stat().st_uid == 10001


def test_losing_the_history_ends_no_suspension(installation, catalog):
    installation.releases.suspend("care", 1)
    catalog.refresh()
    (installation.store.root / "care" / "history.json").unlink()
    catalog.refresh()
    assert (release(catalog).suspended, catalog.failed()) == (True, [("care", None)])


def test_a_model_that_cannot_be_read_holds_up_no_other(installation, catalog):
    store = installation.store
    (store.root / "broken").symlink_to("broken")
    (store.root / "unknown" / "1").mkdir(parents=True)
    (store.root / "unknown" / "1" / "manifest.json").write_bytes(store.signer.seal(b'{"format":1}'))
    installation.releases.suspend("care", None)
    catalog.refresh()
    assert (release(catalog).suspended, catalog.failed()) == (True, [("broken", None), ("unknown", 1)])


def test_a_stray_file_among_the_trusted_keys_stops_nothing(installation, catalog):
    (installation.home.trusted / "half-copied.pem").write_text("-----BEGIN PUB")
    catalog.refresh()
    assert (catalog.defaults, catalog.failed()) == ({"care": 1}, [])
    assert "half-copied.pem is not" in installation.run("signing", "list").stderr


def test_a_backup_can_be_read_after_its_key_is_retired(installation, catalog, tmp_path):
    backup = Installation(tmp_path / "backup")
    backup.folder.mkdir()
    backup.environment["CAREGAUGE_HOME"] = str(installation.home.root)
    old = installation.store.signer.own_key_id()
    installation.run("signing", "rotate")
    assert "has no models to sign again" in backup.run("signing", "retire", old, succeeds=False).stderr
    shutil.copytree(installation.store.root, backup.store.root, dirs_exist_ok=True)
    kept = installation.run("signing", "retire", old).stderr.split()[-1]
    assert "untrusted" in backup.run("models").stdout
    backup.run("signing", "trust", kept)
    assert "promoted" in backup.run("models").stdout
