"""`caregauge train` on a cluster, and interrupted."""

import os
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest
import yaml
from distributed import Client, LocalCluster

from caregauge.kinds.linear_svm.demo import DEMOS, cohort
from tests.installation import COMMAND, eventually

QUICK = {"outer_repeats": 2, "inner_repeats": 1, "wrapper_steps": 3, "permutations": 19, "permutation_folds": 3}


def files(installation, **settings):
    recipe, data = installation.folder / "recipe.yaml", installation.folder / "scans.csv"
    recipe.write_text(yaml.safe_dump(DEMOS[0].recipe | {"settings": QUICK | settings}))
    cohort().write_csv(data)
    return recipe, data


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def cluster():
    # Dask opens its status pages even without the dashboard, so they too are given a loopback address.
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **addresses) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_two_dask_workers_give_the_same_model_as_a_local_run(installation, cluster):
    recipe, data = files(installation)
    local = installation.train(yaml.safe_load(recipe.read_text()), data)

    installation.run("train", recipe, data, "--scheduler", cluster.scheduler.address)

    (here,), (there,) = (installation.store.open("dti-demo", n).load().profiles for n in (local.number, 2))
    assert there.scorer.parameters.json == here.scorer.parameters.json
    assert None not in {column["p_value"] for column in there.scorer.model.stability}
    tasks_run = cluster.run(lambda dask_worker: dask_worker.state.executed_count)
    assert [count > 0 for count in tasks_run.values()] == [True, True]


def test_ctrl_c_ends_the_workers_and_leaves_the_store_untouched(installation):
    recipe, data = files(installation)
    installation.train(yaml.safe_load(recipe.read_text()), data)
    before, log = contents(installation.store.root), installation.folder / "log"
    with log.open("w") as stream:
        process = subprocess.Popen(
            [COMMAND, "train", *files(installation, permutations=100_000), "--jobs", "2"],
            env=installation.environment,
            stderr=stream,
            start_new_session=True,
            # A test run that was started in the background ignores Ctrl-C, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        eventually(lambda: "Permutation test" in log.read_text() or process.poll() is not None, 180)
        workers = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        assert process.wait(60) == 130
        assert len(workers) >= 2
        eventually(lambda: not any(map(is_running, workers)))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert "Traceback" not in log.read_text(), log.read_text()
    assert contents(installation.store.root) == before


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
