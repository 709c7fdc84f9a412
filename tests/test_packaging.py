"""What a user installs is whole: it runs `caregauge demo` away from the checkout."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest

from tests.installation import eventually

ROOT = Path(__file__).parents[1]
UV = str(Path(sys.executable).with_name("uv"))


def install(requirement, folder):
    """Into a new environment, which borrows this one's dependencies but not its link to the checkout."""
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run([UV, "pip", "install", "--quiet", "--no-deps", "--python", folder, requirement], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages / "caregauge"


def contents(package):
    files = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    return install(next(folder.glob("*.whl")), folder / "venv")


def test_the_wheel_runs_the_demonstration_and_its_curl_command_works_as_pasted(from_wheel, installation):
    command = [from_wheel.parents[3] / "bin" / "caregauge", "demo", "--bind", "127.0.0.1:0", "--workers", "1"]
    printed, log = installation.folder / "printed", installation.folder / "log"
    with printed.open("w") as out, log.open("w") as err:
        options = {"env": installation.environment, "cwd": installation.folder, "start_new_session": True}
        process = subprocess.Popen(command, stdout=out, stderr=err, **options)
    try:
        eventually(lambda: "-d '" in printed.read_text() or process.poll() is not None, 600)
        assert process.poll() is None, log.read_text()
        heading, curl = printed.read_text().split("\n\n", 1)
        reply = json.loads(subprocess.run(["sh", "-c", curl], capture_output=True, check=True, timeout=300).stdout)
        assert (reply["model"]["status"], 0 < reply["results"][0]["probability"] < 1) == ("demonstration", True)

        key, page, reference = (line.split()[-1] for line in heading.splitlines())
        with httpx.Client(headers={"Authorization": f"Bearer {key}"}, trust_env=False) as client:
            assert [client.get(url).status_code for url in (page, reference)] == [200, 200]
            models = client.get(reference.replace("/docs", "/models")).json()["models"]
            assert {model["name"] for model in models if model["promoted"] and model["available"]} == {
                *("ficsa-demo", "yacnat-no-demo", "yocnat-demo", "dti-demo", "bssc-demo")
            }
            assert client.get(reference.replace("/docs", "/models/ficsa-demo/card")).status_code == 200
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_an_install_from_git_has_the_same_files_as_the_wheel(from_wheel, tmp_path):
    """Git is given the working tree, so that the test also holds before a commit."""
    git = [
        "git",
        "--git-dir",
        tmp_path / "source" / ".git",
        "--work-tree",
        ROOT,
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@t",
    ]
    subprocess.run(["git", "init", "--quiet", tmp_path / "source"], check=True)
    subprocess.run([*git, "add", "--all"], check=True, cwd=ROOT)
    subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "--message", "Test"], check=True, cwd=ROOT)
    from_git = install(f"git+{(tmp_path / 'source').as_uri()}", tmp_path / "venv")
    assert contents(from_git) == contents(from_wheel) == contents(ROOT / "service" / "caregauge")
