"""One run over one file, a batch at a time. As over HTTP, no score is given before it is on record."""

import secrets
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import IO, TypeVar

import numpy as np

from caregauge.audit import records
from caregauge.audit.writer import AuditWriter
from caregauge.bulk.rejects import Rejects
from caregauge.cases.batch import Cases
from caregauge.cases.columns import CaseReader
from caregauge.cases.csv_output import as_csv
from caregauge.cases.files import open_table
from caregauge.cases.table import NO_ROWS, Rows, batch_height
from caregauge.errors import CareGaugeError
from caregauge.home import Home
from caregauge.progress import Progress, silent
from caregauge.scoring.model import Results
from caregauge.scoring.result_table import reasons, result_columns, source_columns
from caregauge.store.store import Store

COMMAND_LINE = "(command line)"
"""Stands for the key in the audit log. No key can have this name."""

Item = TypeVar("Item")


class Run:
    def __init__(self, store: Store, home: Home, name: str, number: int | None, actor: str, reason: str | None) -> None:
        self._store, self._home, self._actor, self._reason = store, home, actor, reason
        self.version = version = store.open_or_promoted(name, number)
        self.identity = records.ModelIdentity(name, version.number, store.history(name).status(version), version.digest)
        self._refuse_if_suspended()
        self._model = version.load()
        self.request_id = secrets.token_hex(16)
        self.scored = 0

    def score(
        self, source: Path, output: IO[bytes], rejects: Rejects, base_rate: float | None, progress: Progress = silent
    ) -> None:
        model, ids = self._model, self._model.recipe.id_names
        with open_table(source, [*ids, *(feature.name for feature in model.features)]) as table:
            reader = CaseReader(table, model.features, model.used, ids)
            rejects.begin()
            # Short rows, or a model with many more features than the file has columns, would make a batch large.
            parts = (part for rows in table.batches for part in rows.in_parts(batch_height(len(model.features))))
            batches = ((rows, reader.read(rows), table.share_read()) for rows in parts)
            with closing(AuditWriter(self._home)) as audit, closing(_read_ahead(batches)) as ahead:
                for rows, cases, share_read in ahead:
                    self._refuse_if_suspended()
                    screened = model.screen(cases)
                    results = model.score(screened, base_rate)
                    scoring = records.scoring(audit.key, self.identity, model, screened, results, base_rate)
                    self._put_on_record(audit, scoring)
                    if refused := reasons(screened.faults):
                        rejects.add(rows, refused, table.semicolons)
                    self._write(output, rows, cases, results, list(refused))
                    progress("Per cent of the file scored", int(100 * share_read), 100)
        if not self.scored + rejects.count:
            raise CareGaugeError(NO_ROWS)

    def _refuse_if_suspended(self) -> None:
        if self._store.history(self.version.name).is_suspended(self.version.number):
            raise CareGaugeError(f"{self.version} is suspended, and gives no scores.")

    def _put_on_record(self, audit: AuditWriter, scoring: records.Scoring) -> None:
        record = records.Record(
            "score", records.now(), self.request_id, COMMAND_LINE, self._actor, self._reason, scoring
        )
        try:
            audit.write([record])
        except OSError as error:
            raise CareGaugeError(
                f"No score is given that is not on record, and the audit log failed: {error}"
            ) from None

    def _write(self, output: IO[bytes], rows: Rows, cases: Cases, results: Results, refused: list[int]) -> None:
        columns = result_columns(self._model, cases.ids, rows.numbers, results)
        if refused:
            places = np.delete(np.arange(len(rows.numbers)), refused)
            columns = {name: column.take(places) for name, column in columns.items()}
        if count := len(columns["row"]):
            source = source_columns(self.identity.name, self.identity.version, self.identity.status)
            output.write(as_csv(columns, source, header=not self.scored))
            output.flush()
            self.scored += count


def _read_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Reading is mostly done outside the interpreter, so the next batch is read while this one is scored."""
    with ThreadPoolExecutor(1) as thread:
        upcoming = thread.submit(next, items, None)
        while (item := upcoming.result()) is not None:
            upcoming = thread.submit(next, items, None)
            yield item
