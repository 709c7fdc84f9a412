"""What can be checked of the containers without an engine."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from caregauge.store.keys import Keys
from tests.cohort import GIRL, cohort, recipe

ROOT = Path(__file__).parents[2]
HOME = "/srv/home"


@pytest.fixture(scope="module")
def services():
    return yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def mounts(service):
    """Each one's source, target, and whether it can be written."""
    return [(*volume.split(":")[:2], not volume.endswith(":ro")) for volume in service["volumes"]]


def test_compose_publishes_on_loopback_from_read_only_containers_with_no_password_in_it(services):
    assert [port.partition(":")[0] for one in services.values() for port in one.get("ports", [])] == ["127.0.0.1"] * 3
    assert all(one["read_only"] and one["cap_drop"] == ["ALL"] and "user" not in one for one in services.values())
    assert re.findall(r"^USER (\d+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]
    secrets = [name for one in services.values() for name in one.get("environment", {}) if "PASSWORD" in name]
    assert secrets == ["GF_SECURITY_ADMIN_PASSWORD__FILE"]
    binds = [mount for one in services.values() for mount in mounts(one) if mount[0].startswith(".")]
    assert binds and all((ROOT / source).is_dir() and not writable for source, _, writable in binds)


def test_the_service_can_write_only_its_audit_log_and_has_no_signing_key(services):
    writable = {target: writable for _, target, writable in mounts(services["caregauge"])}
    parts = {f"{HOME}/{part}": part == "audit" for part in ("trusted", "keys", "audit-key", "audit")}
    assert writable == {"/srv/store": False, **parts}


def test_every_volume_of_the_image_belongs_to_its_user(services):
    made = set(re.findall(r"/srv/\S+", (ROOT / "Dockerfile").read_text().partition("useradd")[2].partition("COPY")[0]))
    assert {target for _, target, _ in mounts(services["setup"])} <= made


def test_kubernetes_runs_probed_replicas_whose_only_lasting_writes_go_to_the_audit_claim():
    folder = ROOT / "deploy" / "kubernetes"
    files = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    documents = [document for file in files for document in yaml.safe_load_all((folder / file).read_text())]
    (deployment,) = (one["spec"] for one in documents if one["kind"] == "Deployment")
    pod = deployment["template"]["spec"]
    (container,), volumes = pod["containers"], {volume["name"]: volume for volume in pod["volumes"]}
    assert deployment["replicas"] > 1
    assert pod["securityContext"]["runAsNonRoot"] and container["securityContext"]["readOnlyRootFilesystem"]
    probes = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
    assert probes == ["/health/live", "/health/live", "/health/ready"]
    assert {mount["name"] for mount in container["volumeMounts"]} == volumes.keys()
    assert {one["mountPath"] for one in container["volumeMounts"] if not one.get("readOnly")} == {
        f"{HOME}/audit",
        "/tmp",
    }
    claims = {one["metadata"]["name"] for one in documents if one["kind"] == "PersistentVolumeClaim"}
    assert {volumes[name]["persistentVolumeClaim"]["claimName"] for name in ("store", "keys", "audit")} == claims


def test_the_first_run_makes_working_secrets_once_and_prints_none(installation, tmp_path):
    def first_run():
        command = [sys.executable, ROOT / "deploy" / "first_run.py", tmp_path / "secrets"]
        done = subprocess.run(command, env=installation.environment, capture_output=True, text=True, check=True)
        made = {path.parent.name: path.read_text().strip() for path in tmp_path.glob("secrets/*/*")}
        assert not any(secret in done.stdout + done.stderr for secret in made.values())
        return made

    installation.train(recipe(), cohort())
    installation.releases.promote("care", 1)
    secrets = first_run()
    assert first_run() == secrets
    assert len(Keys(installation.home).all()) == 2
    assert len(secrets["grafana"]) >= 32
    assert installation.store.names() == ["care"]
    (installation.home.signing / "private.pem").unlink()
    with installation.serve() as server:
        for owner, scoring, scraping in (("operator", 200, 403), ("prometheus", 403, 200)):
            assert server.score("care", GIRL, key=secrets[owner]).status_code == scoring
            reply = server.client.get("/metrics", headers={"Authorization": f"Bearer {secrets[owner]}"})
            assert reply.status_code == scraping
