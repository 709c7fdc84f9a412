import os
import signal

from tests.cohort import cohort, recipe
from tests.installation import eventually
from tests.metrics import people, scrape, scrape_until


def test_replacing_a_worker_keeps_counters_and_files_and_a_restart_clears_them(installation, tmp_path):
    installation.train(recipe(), cohort())
    installation.releases.promote("care", 1)
    (runtime := tmp_path / "runtime").mkdir()
    with installation.serve(workers=2, TMPDIR=runtime) as server:
        for answers in people(25, 1):
            server.score("care", answers).raise_for_status()
        scrape_until(server, lambda metrics: metrics.total("cases_total") == 25)
        files, old = len(list(runtime.glob("*/*"))), server.worker_ids()[0]
        os.kill(old, signal.SIGKILL)
        eventually(lambda: server.log().count("Application startup complete") == 3)
        for answers in people(25, 2):
            server.score("care", answers).raise_for_status()

        metrics = scrape_until(server, lambda metrics: metrics.total("cases_total") == 50)
        assert metrics.total("requests_total", operation="score") == 50
        assert metrics.total("request_seconds_count", operation="score") == 50
        assert metrics.values("workers") == metrics.values("loaded_workers") == [2]
        assert len(list(runtime.glob("*/*"))) == files
    assert not list(runtime.iterdir())
    with installation.serve(TMPDIR=runtime) as server:
        metrics = scrape(server)
        assert metrics.total("requests_total", operation="score") == metrics.total("cases_total") == 0
        assert metrics.values("workers") == [1]
