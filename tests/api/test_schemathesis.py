"""Schemathesis, with all its checks. `CAREGAUGE_FUZZ_EXAMPLES=100` makes it a long run, with every phase."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

MODELS = ("ficsa-demo", "yacnat-no-demo", "yocnat-demo", "dti-demo", "bssc-demo")
EXAMPLES = os.environ.get("CAREGAUGE_FUZZ_EXAMPLES")


@pytest.fixture(scope="module")
def server(demonstrations):
    with demonstrations.serve() as server:
        yield server


def fuzz(server, folder, path, **environment):
    command = [Path(sys.executable).with_name("schemathesis"), "run", server.url + path, "--checks", "all"]
    command += ["--header", f"Authorization: Bearer {server.key}", "--request-timeout", "120", "--no-color"]
    command += ["--suppress-health-check", "too_slow", "--no-shrink", "--generation-database", "none"]
    command += ["-n", EXAMPLES] if EXAMPLES else ["-n", "5", "--seed", "1", "--phases", "fuzzing"]
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert int(re.search(r"(\d+) generated", done.stdout)[1]) > 10
    assert "request_failed" not in server.log()


def test_the_services_document(server, tmp_path):
    hooks = str(Path(__file__).with_name("schemathesis_hooks.py"))
    fuzz(server, tmp_path, "/openapi.json", SCHEMATHESIS_HOOKS=hooks)


@pytest.mark.parametrize("model", MODELS)
def test_a_models_own_document(server, tmp_path, model):
    fuzz(server, tmp_path, f"/models/{model}/openapi.json")
