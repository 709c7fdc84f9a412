"""Columns of cells become validated cases.

Whole columns are accepted at once. A cell that is not goes to its marshmallow field, which words the refusal.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
import numpy as np
import polars as pl

from caregauge.cases.answers import answer_field
from caregauge.cases.arrow_ids import PlainIds
from caregauge.cases.batch import LONGEST_ID, Cases, Fault
from caregauge.cases.cells import Notation, Numbers, Spellings, as_text, spellings
from caregauge.cases.dates import order_shown
from caregauge.cases.features import DateOrder, Feature
from caregauge.cases.json_body import CaseSchema
from caregauge.cases.rules import CellRules, is_gap, load
from caregauge.cases.table import Rows, Table

AMBIGUOUS_NUMBER = "Ambiguous: its comma or point could mark decimals or thousands. Write it without grouping."
_FEW_LEVELS = 4
"""Up to this many, comparing a column with each level is quicker than hashing its cells."""
_ID_FIELD = CaseSchema().fields["id"]

Read = tuple[np.ndarray, list[tuple[int, str]]]
"""A column's values, and the row and message of each refusal."""


class _ColumnRules(CellRules):
    """The same rules, for a column at a time."""

    def __init__(self, feature: Feature) -> None:
        super().__init__(feature)
        self._exact = pl.Enum(feature.levels) if feature.levels and not (feature.extract or feature.open) else None

    def read_levels(self, column: pl.Series) -> Read:
        column = as_text(column)
        if (codes := self._exact_codes(column)) is not None:
            return codes, []
        found = spellings(column)
        return _spread(found, map(self.load_level, found.texts))

    def _exact_codes(self, column: pl.Series) -> np.ndarray | None:
        """None unless every cell is null or spelt as its level is."""
        if self._exact is None:
            return None
        if len(self.feature.levels) > _FEW_LEVELS:
            codes = column.cast(self._exact, strict=False)
            return codes.to_physical().to_numpy() if codes.null_count() == column.null_count() else None
        texts = column.fill_null("") if column.null_count() else column
        places = np.zeros(len(column), np.uint8)
        for place, level in enumerate(self.feature.levels, 1):
            places += (texts == level).to_numpy().view(np.uint8) * place
        if np.count_nonzero(places) + column.null_count() < len(column):
            return None
        return np.where(places, places - 1, np.nan) if column.null_count() else places - 1

    def read_dates(self, column: pl.Series, orders_seen: set[DateOrder | None]) -> Read:
        """`orders_seen` gathers what the table's dates show, since 31/01/2024 settles the order for its column."""
        found = spellings(column)
        declared = self.feature.date_order
        if declared is None or declared not in orders_seen:
            orders_seen.update(filter(None, map(order_shown, found.texts)))
        if declared in orders_seen or not orders_seen:
            order = declared
        else:  # a table that contradicts the recipe, or itself, settles nothing
            order = next(iter(orders_seen)) if declared is None and len(orders_seen) == 1 else None
        field = answer_field(msgspec.structs.replace(self.feature, date_order=order))
        return _spread(found, (math.nan if is_gap(text) else load(field, text) for text in found.texts))

    def read_numbers(self, column: pl.Series, numbers: Numbers) -> Read:
        values, words, ambiguous = numbers
        doubtful = (values < self.lowest) | (values > self.highest)
        if self.feature.type == "count":
            doubtful |= values > np.floor(values)
        refusals = [(row, AMBIGUOUS_NUMBER) for row in ambiguous.tolist()]
        if not len(words) and not doubtful.any():
            return values, refusals
        rows = np.flatnonzero(doubtful)
        answers = [*values[rows].tolist(), *as_text(column).gather(words).to_list()]
        values = values.copy()
        for row, answer in zip([*rows.tolist(), *words.tolist()], answers, strict=True):
            loaded = load(self.field, answer)
            values[row] = math.nan if isinstance(loaded, str) else loaded
            if isinstance(loaded, str):
                refusals.append((row, loaded))
        return values, refusals


class CaseReader:
    """Reads one table's batches. Columns that are not features are ignored."""

    def __init__(
        self, table: Table, features: Sequence[Feature], needed: Collection[str], id_names: Sequence[str] = ()
    ) -> None:
        """The first of `id_names` that the table has gives the ids."""
        table.require([feature.name for feature in features if feature.name in needed], "the model uses")
        self._rules = rules = [_ColumnRules(feature) for feature in features]
        self._columns = {index: name for index, rule in enumerate(rules) if (name := table.find(rule.feature.name))}
        self._quantities = [name for index, name in self._columns.items() if _is_quantity(rules[index].feature)]
        self._notation = Notation(table.semicolons)
        self._date_orders: dict[str, set[DateOrder | None]] = {}
        self.id_column = next(filter(None, map(table.find, id_names)), None)

    def read(self, rows: Rows) -> Cases:
        values, faults = self.read_answers(rows)
        if self.id_column is None:
            return Cases([None] * len(values), values, faults)
        cells = as_text(rows.cells[self.id_column])
        if plain := PlainIds.of(cells.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())):
            return Cases(plain, values, faults)
        ids = [text.strip() or None if text else None for text in cells.to_list()]
        if max(map(len, filter(None, ids)), default=0) > LONGEST_ID:
            for row, text in enumerate(ids):
                if text and len(text) > LONGEST_ID:
                    ids[row] = None
                    faults.append(Fault(row, "id", str(load(_ID_FIELD, text))))
        return Cases(ids, values, faults)

    def read_answers(self, rows: Rows) -> tuple[np.ndarray, list[Fault]]:
        """Values of shape (rows, features), and the faults by row."""
        read = self._notation.learn_and_read([rows.cells.get_column(name) for name in self._quantities])
        quantities = dict(zip(self._quantities, read, strict=True))
        by_feature = np.full((len(self._rules), len(rows.numbers)), np.nan)
        faults: list[Fault] = []
        for index, name in self._columns.items():
            rule = self._rules[index]
            by_feature[index], refusals = self._read_column(rule, rows.cells.get_column(name), quantities)
            faults += (Fault(row, rule.feature.name, message) for row, message in refusals)
        if rows.broken:
            numbers = rows.numbers.tolist()
            faults = [fault for fault in faults if numbers[fault.case or 0] not in rows.broken]
            faults += (Fault(row, None, rows.broken[n]) for row, n in enumerate(numbers) if n in rows.broken)
        return np.ascontiguousarray(by_feature.T), sorted(faults, key=lambda fault: fault.case or 0)

    def _read_column(self, rule: _ColumnRules, column: pl.Series, quantities: Mapping[str, Numbers]) -> Read:
        if rule.feature.has_levels:
            return rule.read_levels(column)
        if rule.feature.type == "datetime":
            return rule.read_dates(column, self._date_orders.setdefault(column.name, set()))
        return rule.read_numbers(column, quantities[column.name])


def _is_quantity(feature: Feature) -> bool:
    return feature.type in ("count", "number")


def _spread(found: Spellings, loaded: Iterable[float | str]) -> Read:
    """From a result for each spelling to one for each row."""
    results = list(loaded)
    refused = np.array([isinstance(result, str) for result in results])
    values = np.array([math.nan if isinstance(result, str) else result for result in results])
    rows = np.flatnonzero(refused[found.indices]).tolist() if refused.any() else []
    return values[found.indices], [(row, str(results[found.indices[row]])) for row in rows]
