import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from caregauge import disk
from tests.installation import Installation

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path)


@pytest.fixture(scope="session")
def built_demonstrations(tmp_path_factory):
    """The folder in which the first test process to ask has built every demonstration model, for the whole run."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "demonstrations"
    folder.mkdir(exist_ok=True)
    with disk.locked(folder):
        Installation(folder).run("demo", "--build-only")
    return folder


@pytest.fixture(scope="module")
def demonstrations(built_demonstrations, tmp_path_factory):
    """This test file's own installation, with every demonstration model promoted."""
    return Installation(shutil.copytree(built_demonstrations, tmp_path_factory.mktemp("demo") / "copy"))
