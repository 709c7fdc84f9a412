import pytest
from hypothesis import HealthCheck, settings

from tests.installation import Installation

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path)
