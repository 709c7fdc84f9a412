"""Whether an Arrow stream from a caller can be read in place, in memory that its own size bounds.

Pyarrow has no limit on what it decompresses, so each message's header is looked at first. The layout is that of
Arrow's `Message.fbs`.
"""

import struct
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import types

_MOST_MESSAGES = 2_000
_LONGEST_REMEMBERED_HEADER = 4_096
_DICTIONARY_BATCH, _RECORD_BATCH = 2, 3
_CONTINUATION = -1
_prefix = struct.Struct("<ii").unpack_from


class _Message(NamedTuple):
    kind: int
    body_bytes: int
    compressed: bool


def plain_batch_starts(body: bytes) -> list[int] | None:
    """Where each record batch begins. None unless the body is a whole stream with nothing compressed."""
    starts: list[int] = []
    position = 0
    try:
        for _ in range(_MOST_MESSAGES):
            marker, length = (_CONTINUATION, 0) if position == len(body) else _prefix(body, position)
            if marker != _CONTINUATION or length <= 0:
                return starts if (marker, length) == (_CONTINUATION, 0) and position else None
            header = body[position + 8 : position + 8 + length]
            kind, body_bytes, compressed = (_remembered if length <= _LONGEST_REMEMBERED_HEADER else _describe)(header)
            if compressed or body_bytes < 0:
                return None
            if kind == _RECORD_BATCH:
                starts.append(position)
            position += 8 + length + body_bytes
    except struct.error:
        pass
    return None


def is_flat(kind: pa.DataType) -> bool:
    """Of a type that holds one text, number, flag or date in each row."""
    if types.is_dictionary(kind):
        return is_text(kind.value_type) or types.is_primitive(kind.value_type)
    return is_text(kind) or types.is_primitive(kind) or types.is_null(kind)


def is_text(kind: pa.DataType) -> bool:
    return types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)


def text_bytes(column: pa.Array) -> int:
    """At most this many once each row holds its own copy. Views and dictionaries let rows share one long text."""
    if types.is_dictionary(column.type):
        lengths = text_lengths(column.dictionary)
        return int(lengths.sum()) + int(lengths.max(initial=0)) * len(column)
    return int(text_lengths(column).sum())


def text_lengths(column: pa.Array) -> np.ndarray:
    if not len(column) or not is_text(column.type):
        return np.zeros(0, dtype=int)
    if types.is_string_view(column.type):
        return np.frombuffer(column.buffers()[1], np.uint32, 4 * len(column))[::4]
    offset_type = np.int32 if types.is_string(column.type) else np.int64
    return np.abs(np.diff(np.frombuffer(column.buffers()[1], offset_type, len(column) + 1)))


def _describe(header: bytes) -> _Message:
    message = _number(header, 0, "I")
    kind = _number(header, _field(header, message, 1), "B")
    body_bytes = _number(header, _field(header, message, 3), "q")
    if kind not in (_DICTIONARY_BATCH, _RECORD_BATCH):
        return _Message(kind, body_bytes, False)
    batch = _table(header, message, 2)
    if kind == _DICTIONARY_BATCH:
        batch = _table(header, batch, 1)
    # Before there was a field for it, a message's custom metadata named the compression.
    compressed = _field(header, batch, 3) is not None or b"ARROW:experimental_compression" in header
    return _Message(kind, body_bytes, compressed)


_remembered = lru_cache(maxsize=512)(_describe)


def _number(buffer: bytes, position: int | None, code: str) -> int:
    if position is not None and position < 0:
        raise struct.error
    return 0 if position is None else struct.unpack_from("<" + code, buffer, position)[0]


def _field(buffer: bytes, table: int, index: int) -> int | None:
    """Where a FlatBuffers table holds its field of that index, if it does."""
    directory = table - _number(buffer, table, "i")
    entry = 4 + 2 * index
    offset = _number(buffer, directory + entry, "H") if entry < _number(buffer, directory, "H") else 0
    return table + offset if offset else None


def _table(buffer: bytes, parent: int, index: int) -> int:
    position = _field(buffer, parent, index)
    if position is None:
        raise struct.error
    return position + _number(buffer, position, "I")
