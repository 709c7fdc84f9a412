"""Ids that go from a table to its results and audit record without each becoming an object."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from caregauge.cases.arrow_streams import text_lengths
from caregauge.cases.batch import LONGEST_ID

_BETWEEN = pa.scalar('","')


class PlainIds(Sequence[str]):
    """Printable ASCII without spaces, and with nothing that JSON escapes."""

    def __init__(self, cells: pa.StringArray) -> None:
        self.cells = cells

    @classmethod
    def of(cls, cells: pa.Array) -> Self | None:
        """None unless every cell is such an id, and short enough."""
        lengths = text_lengths(cells)
        if cells.null_count or not 0 < lengths.min(initial=1) <= lengths.max(initial=0) <= LONGEST_ID:
            return None
        characters = cells.buffers()[2].to_pybytes()
        # As signed numbers, the bytes that are not ASCII lie below a space too.
        if np.frombuffer(characters, np.int8).min() <= ord('"') or b"\\" in characters:
            return None
        # A copy, or monitoring would keep the whole body alive.
        return cls(pa.concat_arrays([cells if cells.type == pa.string() else cells.cast(pa.string())]))

    def as_json(self) -> msgspec.Raw:
        one_list = pa.ListArray.from_arrays(np.array([0, len(self.cells)], np.int32), self.cells)
        return msgspec.Raw(b'["%b"]' % pc.binary_join(one_list, _BETWEEN)[0].as_buffer())

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __getitem__(self, index: Any) -> Any:
        return self._texts[index]

    @cached_property
    def _texts(self) -> list[str]:
        return self.cells.to_numpy(zero_copy_only=False).tolist()
