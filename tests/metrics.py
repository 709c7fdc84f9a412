"""Sending traffic, and reading what `/metrics` says of it."""

import itertools

from prometheus_client.parser import text_string_to_metric_families

from tests.cohort import cohort
from tests.installation import eventually

_numbers = itertools.count()


class Metrics:
    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def values(self, name, **labels):
        return [sample.value for sample in self._matching(name, labels)]

    def total(self, name, **labels):
        return sum(self.values(name, **labels))

    def by(self, label, name, **labels):
        return {sample.labels[label]: sample.value for sample in self._matching(name, labels)}

    def _matching(self, name, labels):
        wanted = {label: str(value) for label, value in labels.items()}.items()
        return [one for one in self.samples if one.name == f"caregauge_{name}" and wanted <= one.labels.items()]


def scrape(server):
    """On a new connection, so that any worker may answer."""
    return Metrics(server.client.get("/metrics", headers={"Connection": "close"}).raise_for_status().text)


def scrape_until(server, condition):
    """Metrics about cases follow their replies by a moment."""
    return eventually(lambda: condition(metrics := scrape(server)) and metrics)


def people(count, seed, **changes):
    """Answers of new synthetic people, drawn as the training cohort's are."""
    return [answers | changes for answers in cohort(count, seed).drop("needs_care", "region").to_dicts()]


def send(server, answers, model="care", **query):
    """Scores the cases under new ids, and waits until a worker has counted them."""
    before = scrape(server).total("cases_total", model=model)
    cases = [{"id": f"person-{next(_numbers)}", "answers": one} for one in answers]
    reply = server.client.post(
        "/score", params={"model": model, **query}, json={"cases": cases}, headers={"Connection": "close"}
    )
    scrape_until(server, lambda metrics: metrics.total("cases_total", model=model) >= before + len(cases))
    return reply
