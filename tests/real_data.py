"""Public data and reference answers that belong to others, and so lie beside the checkout."""

import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("CAREGAUGE_TEST_DATA", Path(__file__).parents[2] / "shared"))


def real_file(relative_path):
    path = FOLDER / relative_path
    if not path.exists():
        skip_outside_ci(f"{relative_path} is not in {FOLDER}")
    return path


def skip_outside_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
