"""Keeps a small installation as a release leaves it, for every later release to open.

    python -m tests.store.stored_formats tests/store/formats/RELEASE.tar.xz

Add an archive whenever a format changes, and never replace one. Its rows are synthetic, and its keys guard nothing.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from caregauge import kinds
from caregauge.store.keys import Keys
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation

CASES = [GIRL, GIRL | {"conflict": "no", "absence": "never", "incidents": 0, "strain": -1.0, "sleep": None}]


def stored_state(installation):
    """What users see of the store, the keys and the audit log, without changing them."""
    store = installation.store
    return {
        "history": {name: [event.action for event in store.history(name).events] for name in store.names()},
        "keys": {key.name: key.revoked is None for key in Keys(installation.home).all()},
        "audit": [json.loads(line) for line in installation.run("audit", "search").stdout.splitlines()],
    }


def served_state(server, key):
    headers, state = {"Authorization": f"Bearer {key}"}, {}
    for model in server.client.get("/models", headers=headers).json()["models"]:
        name = model["name"]
        reply = server.score(name, *CASES, path="/explain", key=key).json()
        report = server.client.get("/calibration", params={"model": name}, headers=headers).json()
        state[name] = {
            "model": reply["model"],
            "numbers": [
                *(result[field] for result in reply["results"] for field in ("probability", "baseline")),
                *(report[field]["value"] for field in ("auc", "brier")),
            ],
            "card": server.client.get(f"/models/{name}/card", headers=headers).status_code,
        }
    return state


def fill(installation):
    for kind in kinds.kinds_with("trainer"):
        its_recipe = recipe(kind, name=kind, profile="sex" if kind == "naive_bayes" else [])
        installation.train(its_recipe, cohort(500))
        installation.releases.promote(kind, 1)
    cohort(seed=1).write_csv(local := installation.folder / "local.csv")
    installation.run("recalibrate", "naive_bayes", 1, local)
    installation.run("validate", "naive_bayes", 1, local, "--by", "tester")
    releases = installation.releases
    releases.approve("naive_bayes", 2)
    releases.promote("naive_bayes", 2)
    installation.run("suspend", "naive_bayes", 1, "--by", "tester")
    installation.key(name="former")
    installation.run("keys", "revoke", "former", "--by", "tester")
    with installation.serve() as server:
        expected = {"key": server.key, "served": served_state(server, server.key)}
        server.score("chaid", {"conflict": "perhaps"})
    return expected | {"stored": stored_state(installation)}


def main(archive):
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(folder)
        Path(folder, "expected.json").write_text(json.dumps(fill(installation)))
        shutil.rmtree(installation.home.signing)
        with tarfile.open(archive, "x:xz") as tar:
            for name in ("store", "home", "expected.json"):
                tar.add(Path(folder, name), name)


if __name__ == "__main__":
    main(sys.argv[1])
