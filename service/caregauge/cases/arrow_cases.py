"""The quick way from an Arrow stream to cases, for one record batch in which nothing is wrong.

Anything else is left to `uploads` and `columns`, which decide and word the refusal.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from caregauge.cases.arrow_ids import PlainIds
from caregauge.cases.arrow_streams import is_flat, plain_batch_starts, text_bytes
from caregauge.cases.batch import LONGEST_ID, Cases
from caregauge.cases.features import Feature
from caregauge.cases.rules import CellRules
from caregauge.cases.table import Table, column_names
from caregauge.errors import CareGaugeError

_LONGEST_PREAMBLE = 2**18
_LAYOUTS_KEPT = 16
_MOST_CELLS = 2**22


class _NotPlain(Exception):
    pass


class ArrowDecoder:
    def __init__(self, features: Sequence[Feature], needed: Collection[str], id_names: Sequence[str]) -> None:
        self._rules, self._needed, self._id_names = list(map(CellRules, features)), needed, id_names
        self._layouts: dict[bytes, _Layout] = {}

    def decode(self, body: bytes, most_rows: int) -> Cases | None:
        starts = plain_batch_starts(body)
        if starts is None or len(starts) != 1 or starts[0] > _LONGEST_PREAMBLE:
            return None
        preamble = body[: starts[0]]  # the schema and dictionaries, which a caller mostly repeats
        try:
            layout = self._layouts.get(preamble)
            if layout is None:
                layout = _Layout(body, self._rules, self._needed, self._id_names)
                self._layouts = {preamble: layout} | (self._layouts if len(self._layouts) < _LAYOUTS_KEPT else {})
            return layout.read(pa.py_buffer(body).slice(starts[0]), most_rows)
        except (_NotPlain, CareGaugeError, pa.ArrowException, OSError, ValueError):
            return None


class _Layout:
    """How the columns of one schema, with one set of dictionaries, map to the features."""

    def __init__(
        self, body: bytes, rules: Sequence[CellRules], needed: Collection[str], id_names: Sequence[str]
    ) -> None:
        reader = pa.ipc.open_stream(body)
        kinds = reader.schema.types
        if not all(map(is_flat, kinds)):
            raise _NotPlain
        batch = reader.read_next_batch()
        batch.validate()
        table = Table(column_names(reader.schema.names), iter(()))
        table.require(needed, "the model uses")
        places = {name: place for place, name in enumerate(table.columns)}
        present = {index: places[name] for index, rule in enumerate(rules) if (name := table.find(rule.feature.name))}
        self._id = next((places[name] for name in map(table.find, id_names) if name), None)
        if not present or (
            self._id is not None and not (_is_offset_text(kinds[self._id]) or types.is_integer(kinds[self._id]))
        ):
            raise _NotPlain

        # On the wire a dictionary column is just its indices, so a batch can be read as if it were.
        wire_types = [kind.index_type if types.is_dictionary(kind) else kind for kind in kinds]
        self._schema = pa.schema(zip(table.columns, wire_types, strict=True))
        self._width, self._features, self._places = len(rules), list(present), list(present.values())
        self._texts: dict[int, pa.Array] = {}
        lookups: dict[int, list[float]] = {}
        bounds = []
        for column, (index, place) in enumerate(present.items()):
            rule, kind = rules[index], kinds[place]
            if rule.feature.has_levels and types.is_dictionary(kind):
                lookups[column] = _codes(rule, batch.column(place).dictionary)
                bounds.append((0.0, len(lookups[column]) - 1.0))
            elif rule.feature.has_levels and _is_offset_text(kind) and not rule.feature.extract:
                self._texts[column] = pa.array(rule.feature.levels, kind)
                bounds.append((0.0, math.inf))
            elif rule.feature.type in ("count", "number") and (types.is_integer(kind) or types.is_float64(kind)):
                bounds.append((rule.lowest, rule.highest))
            else:
                raise _NotPlain
        self._lowest, self._highest = np.array(bounds).T
        self._counts = [
            column
            for column, (index, place) in enumerate(present.items())
            if rules[index].feature.type == "count" and types.is_floating(kinds[place])
        ]
        lookups = {column: codes for column, codes in lookups.items() if codes != list(range(len(codes)))}
        self._recoded = slice(None) if len(lookups) == len(present) else list(lookups)
        self._lookup = np.array([*(code for codes in lookups.values() for code in codes), math.nan])
        self._lookup_starts = np.cumsum([0, *map(len, lookups.values())])[:-1]

    def read(self, message: pa.Buffer, most_rows: int) -> Cases:
        batch = pa.ipc.read_record_batch(message, self._schema)
        if not 0 < batch.num_rows <= min(most_rows, _MOST_CELLS // self._width):
            raise _NotPlain
        batch.validate()
        answers = batch.select(self._places)
        if self._texts:
            columns = [_coded(cells, self._texts.get(column)) for column, cells in enumerate(answers.columns)]
            answers = pa.record_batch(columns, names=answers.schema.names)
        by_column = answers.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
        least, most = np.fmin.reduce(by_column, axis=1), np.fmax.reduce(by_column, axis=1)
        if (least < self._lowest).any() or (most > self._highest).any():
            raise _NotPlain
        if self._counts and (by_column[self._counts] > np.floor(by_column[self._counts])).any():
            raise _NotPlain
        values = by_column.T.astype(float, order="C")
        if len(self._lookup_starts):
            gap = len(self._lookup) - 1
            codes = self._lookup.take(np.fmin(values[:, self._recoded] + self._lookup_starts, gap).astype(np.intp))
            if np.isinf(codes).any():
                raise _NotPlain
            values[:, self._recoded] = codes
        if len(self._features) < self._width:
            given, values = values, np.full((len(values), self._width), np.nan)
            values[:, self._features] = given
        return Cases([None] * len(values) if self._id is None else _ids(batch.column(self._id)), values)


def _is_offset_text(kind: pa.DataType) -> bool:
    return types.is_string(kind) or types.is_large_string(kind)


def _codes(rule: CellRules, dictionary: pa.Array) -> list[float]:
    """Infinity marks an entry that is refused, which matters only if a row has it."""
    if types.is_primitive(dictionary.type) or text_bytes(dictionary) > _LONGEST_PREAMBLE:
        raise _NotPlain
    dictionary.validate(full=True)
    loaded = (rule.load_level(text or "") for text in dictionary.to_pylist())
    return [math.inf if isinstance(code, str) else code for code in loaded]


def _coded(cells: pa.Array, levels: pa.Array | None) -> pa.Array:
    if levels is None:
        return cells
    cells.validate(full=True)
    codes = pc.index_in(cells, levels)
    if codes.null_count != cells.null_count:
        raise _NotPlain
    return codes


def _ids(cells: pa.Array) -> Sequence[str | None]:
    """Only ids that need no trimming."""
    cells = cells.cast(pa.string()) if types.is_integer(cells.type) else cells
    cells.validate(full=True)
    if plain := PlainIds.of(cells):
        return plain
    ids = cells.to_numpy(zero_copy_only=False).tolist()
    if "" in ids or any(text != text.strip() or len(text) > LONGEST_ID for text in filter(None, ids)):
        raise _NotPlain
    return ids
