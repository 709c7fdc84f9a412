"""The shipped configuration, rules and dashboard, against a real Prometheus and two real workers."""

import json
import math
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import yaml

from tests.cohort import GIRL, cohort, recipe
from tests.installation import eventually, free_port, program
from tests.metrics import people, scrape, scrape_until, send

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "deploy" / "prometheus"


def read(name):
    return yaml.safe_load((FOLDER / name).read_text())


def rules_in(document):
    return [rule for group in document["groups"] for rule in group["rules"]]


def promtool(*arguments, **options):
    done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def prometheus(folder, target, key):
    """As shipped, but for the address and the key's path, and quicker. Yields a function that runs a query."""
    configuration, alerts = read("prometheus.yml"), read("alerts.yml")
    configuration["global"] = {"scrape_interval": "250ms", "evaluation_interval": "250ms"}
    (job,) = configuration["scrape_configs"]
    job["static_configs"], job["authorization"]["credentials_file"] = [{"targets": [target]}], str(folder / "key")
    for rule in rules_in(alerts):
        rule.pop("for", None)
    (folder / "key").write_text(f"{key}\n")
    (folder / "prometheus.yml").write_text(yaml.safe_dump(configuration))
    (folder / "alerts.yml").write_text(yaml.safe_dump(alerts))
    address = f"127.0.0.1:{free_port()}"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    log = folder / "prometheus.log"
    with log.open("w") as output, httpx.Client(base_url=f"http://{address}", trust_env=False) as client:

        def query(expression):
            return client.get("/api/v1/query", params={"query": expression}).raise_for_status().json()["data"]["result"]

        process = subprocess.Popen([program("prometheus"), *options], cwd=folder, stderr=output)
        try:
            eventually(lambda: "Server is ready" in log.read_text())
            yield query
        finally:
            process.kill()
            process.wait()


def test_each_alert_is_tested_both_firing_and_quiet_and_is_in_the_runbook():
    promtool("check", "rules", "--lint-fatal", FOLDER / "alerts.yml")
    promtool("test", "rules", FOLDER / "alerts.test.yml")
    alerts = {rule["alert"] for rule in rules_in(read("alerts.yml"))}
    checks = [check for test in read("alerts.test.yml")["tests"] for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == alerts
    assert {check["alertname"] for check in checks if "exp_alerts" not in check} == alerts
    assert set(re.findall(r"\| `(CareGauge\w+)` \|", (ROOT / "docs" / "monitoring.md").read_text())) == alerts


def test_shifted_inputs_alone_raise_the_drift_alert_and_every_dashboard_query_has_data(installation, tmp_path):
    program("prometheus")
    for _ in range(2):
        installation.train(recipe(), cohort())
    installation.releases.promote("care", 1)
    installation.releases.shadow("care", 2)
    key = installation.key("metrics")
    with installation.serve(workers=2) as server, prometheus(tmp_path, f"127.0.0.1:{server.port}", key) as query:

        def alerts():
            found = query('ALERTS{alertstate="firing"}')
            return {(one["metric"]["alertname"], one["metric"].get("feature")) for one in found}

        eventually(lambda: query("caregauge_workers == 2"))
        send(server, people(500, 1))
        # Once this has been scraped for a second, the rules have seen it.
        eventually(lambda: query("(caregauge_score_count offset 1s) == 500") and query("caregauge_feature_drift"))
        assert alerts() == set()

        send(server, [GIRL | {"incidents": -1}])
        for seed in (2, 3):
            send(server, [one | {"strain": one["strain"] + 2} for one in people(500, seed)])
        eventually(lambda: alerts() == {("CareGaugeInputDrift", "strain"), ("CareGaugeScoreDrift", None)})

        scrape_until(server, lambda metrics: metrics.values("shadow_recent_ratio"))
        eventually(lambda: query("caregauge_shadow_recent_ratio offset 1s"))
        dashboard = json.loads((ROOT / "deploy" / "grafana" / "dashboards" / "caregauge.json").read_text())
        expressions = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]
        assert len(expressions) > 20
        (variable,) = dashboard["templating"]["list"]
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        assert {one["metric"][label] for one in query(series)} == {"care"}
        for expression in expressions:
            filled = expression.replace("$model", ".+").replace("$__rate_interval", "1m").replace("$__range", "6h")
            assert any(math.isfinite(float(one["value"][1])) for one in query(filled)), expression
        for name in set(re.findall(r"caregauge_\w+", (FOLDER / "alerts.yml").read_text())):
            assert query(name), f"The rules use {name}, which the service does not give."

        text = scrape(server).text
        promtool("check", "metrics", input=text)
        manual = (ROOT / "docs" / "monitoring.md").read_text()
        assert not [name for name in re.findall(r"# TYPE caregauge_(\w+)", text) if f"`{name}`" not in manual]
