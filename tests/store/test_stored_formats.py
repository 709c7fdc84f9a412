"""What each release stored opens whole today."""

import json
import shutil
from pathlib import Path

import pytest

from tests.cohort import cohort, recipe
from tests.store.stored_formats import served_state, stored_state

FOLDER = Path(__file__).parent / "formats"


@pytest.mark.parametrize("release", ["0.1.0"])
def test_an_earlier_installation_serves_the_same_and_can_be_added_to(installation, release):
    shutil.unpack_archive(FOLDER / f"{release}.tar.xz", installation.folder)
    expected = json.loads((installation.folder / "expected.json").read_text())
    assert stored_state(installation) == expected["stored"]

    with installation.serve() as server:
        served = served_state(server, expected["key"])
        assert server.score("naive_bayes", {"sex": "girl"}, version=1).json()["code"] == "model_suspended"
    assert served == {
        name: state | {"numbers": pytest.approx(state["numbers"], abs=1e-9), "card": 200}
        for name, state in expected["served"].items()
    }
    installation.run("audit", "verify")

    installation.run("signing", "rotate")
    installation.train(recipe("chaid", name="chaid"), cohort(500))
    installation.releases.promote("chaid", 2, allow_breaking=True)
    assert installation.store.history("chaid").promoted == 2
