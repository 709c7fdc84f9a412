import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caregauge.audit import retention, writer
from caregauge.audit.chain import AuditKey
from caregauge.audit.records import ModelIdentity, Record, Scoring
from caregauge.audit.verification import verify
from caregauge.errors import CareGaugeError
from caregauge.home import Home

NOW = datetime.now(UTC)


def record(index, time=NOW, version=1, key="caller"):
    model = ModelIdentity("care", version, "validated", "sha256:0")
    return Record("score", time, f"request-{index}", key, scoring=Scoring(model, [f"A-{index}", "B"], "0", [0.1, 0.2]))


def write(home, count, close=True, **options):
    log = writer.AuditWriter(home, **options)
    for index in range(count):
        log.write([record(index)])
    if close:
        log.close()
    return writer.log_files(home.audit)


def verdict(home, checkpoint=None):
    return verify(home.audit, AuditKey(home), checkpoint or {})


@pytest.fixture(scope="module")
def rotated(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("audit"))
    assert len(write(home, 12, rotate_at_bytes=1500)) >= 3
    assert (verdict(home).records, verdict(home).faults, verdict(home).unclosed) == (12, [], [])
    return home


@given(data=st.data())
def test_an_edited_removed_repeated_or_reordered_record_is_found(rotated, data):
    path = data.draw(st.sampled_from(writer.log_files(rotated.audit)))
    original = path.read_bytes()
    lines = original.splitlines(keepends=True)
    index, change = (
        data.draw(st.integers(0, len(lines) - 2)),
        data.draw(st.sampled_from(["edit", "drop", "repeat", "swap"])),
    )
    if change == "edit":
        line = bytearray(lines[index])
        line[data.draw(st.integers(0, len(line) - 1))] ^= data.draw(st.integers(1, 255))
        lines[index] = bytes(line)
    else:
        first, second = lines[index : index + 2]
        lines[index : index + 2] = {"drop": [second], "repeat": [first, first, second], "swap": [second, first]}[change]
    path.write_bytes(b"".join(lines))
    try:
        assert path.name in verdict(rotated).faults[0]
    finally:
        path.write_bytes(original)


@pytest.mark.parametrize("damage", ["delete", "empty", "cut", "rename"])
def test_damage_to_a_whole_rotated_file_is_found(rotated, tmp_path, damage):
    for place in range(len(writer.log_files(rotated.audit)) - (damage == "cut")):
        home = Home(shutil.copytree(rotated.root, tmp_path / str(place)))
        path = writer.log_files(home.audit)[place]
        if damage in ("empty", "cut"):
            path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[: 0 if damage == "empty" else -2]))
        else:
            path.rename(path.with_name("9" + path.name) if damage == "rename" else tmp_path / "gone")
        assert any(path.name in fault for fault in verdict(home).faults)


def test_the_loss_of_another_writers_only_file_is_found(installation):
    write(installation.home, 2)
    first, _ = write(installation.home, 2)
    first.unlink()
    assert f"{first.name} is missing" in installation.run("audit", "verify", succeeds=False).stdout


def test_a_cut_at_the_end_of_an_open_file_is_found_by_a_checkpoint_alone(installation):
    (path,) = write(installation.home, 3, close=False)
    assert "3 records" in installation.run("audit", "verify", "--checkpoint", "heads.json").stdout
    path.write_bytes(path.read_bytes()[:-20])
    assert (verdict(installation.home).faults, verdict(installation.home).unclosed) == ([], [path.name])
    assert "lost records" in installation.run("audit", "verify", "--checkpoint", "heads.json", succeeds=False).stdout


def test_a_lost_audit_key_is_not_silently_replaced(installation):
    write(installation.home, 1)
    shutil.rmtree(installation.home.audit_key)
    with pytest.raises(CareGaugeError, match="Restore it"):
        writer.AuditWriter(installation.home)


@pytest.fixture
def aged(installation, monkeypatch):
    """One writer's records from 500, 400, 300 and 0 days ago."""
    log = writer.AuditWriter(installation.home)
    for index, days in enumerate([500, 400, 300, 0]):
        moment = NOW - timedelta(days=days)
        monkeypatch.setattr(writer, "now", lambda moment=moment: moment)
        log.write([record(index, moment, version=1 + index // 2, key=f"key-{index % 2}")])
    log.close()
    monkeypatch.undo()
    return installation


def found(installation, *filters):
    return [json.loads(line) for line in installation.run("audit", "search", *filters).stdout.splitlines()]


def test_pruning_leaves_the_rest_verifiable_and_excuses_no_later_loss(aged):
    assert "Deleted 2 files" in aged.run("audit", "prune", "--reason", "Retention").stderr
    assert (verdict(aged.home).records, verdict(aged.home).faults) == (2, [])
    writer.log_files(aged.home.audit)[0].unlink()
    assert "is missing" in verdict(aged.home).faults[0]


def test_pruning_spares_other_files_and_its_own_record_troubles_no_search(aged):
    (saved := aged.home.audit / "2020-inquiry.jsonl").touch()
    aged.run("audit", "prune", "--reason", "request_id")
    assert saved.exists()
    assert len(found(aged, "--since", "0300-01-01", "--until", "9999-12-31")) == 2


def test_months_are_calendar_months():
    assert retention.months_before(datetime(2027, 3, 31), 13) == datetime(2026, 2, 28)


def test_search_finds_scores_by_case_key_version_and_time(aged):
    def requests(*filters):
        return [one["request_id"][-1] for one in found(aged, *filters)]

    day = f"{NOW - timedelta(days=300):%Y-%m-%d}"
    assert requests("--model", "care", "--version", "2") == ["2", "3"]
    assert requests("--key", "key-1", "--case", "B") == ["1", "3"]
    assert requests("--since", day, "--until", day) == ["2"]
    assert "before --until" in aged.run("audit", "search", "--since", NOW, "--until", day, succeeds=False).stderr
    (only,) = found(aged, "--case", "A-1")
    assert (only["scoring"]["case_ids"], only["scoring"]["probabilities"]) == (["A-1"], [0.1])


def test_search_never_gives_an_edited_record(installation):
    (path,) = write(installation.home, 2)
    path.write_bytes(path.read_bytes().replace(b"0.1,", b"0.9,", 1))
    done = installation.run("audit", "search", succeeds=False)
    assert ("0.9," in done.stdout, "request-1" in done.stdout, "line 2" in done.stderr) == (False, True, True)
