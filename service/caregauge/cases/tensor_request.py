"""The body of an Open Inference Protocol request: JSON, and after it any tensors that are sent as bytes.

simdjson reads the JSON, because it fills an array of numbers without making an object of each.
"""

import codecs
import math
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import simdjson

from caregauge.cases.batch import LONGEST_ID, MalformedJson, TooManyCases, WrongShape
from caregauge.cases.precision import as_written

TEXT = "BYTES"
NUMBER_TYPES = {
    **{f"UINT{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"INT{bits}": f"<i{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"FP{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
}
"""The protocol's names, and NumPy's."""
DATATYPES = (*NUMBER_TYPES, TEXT)
LENGTH_BYTES = 4
"""As bytes, each text follows its length."""

_SMALL_BODY_BYTES = 2**22
_MOST_MEMBERS = 16

_Name = Annotated[str, msgspec.Meta(max_length=LONGEST_ID)]
_Length = Annotated[int, msgspec.Meta(ge=1)]


class _Part(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """An unknown member is refused, so that nobody believes that it took effect."""


class _TensorParameters(_Part):
    binary_data_size: Annotated[int, msgspec.Meta(ge=0)] | None = None
    binary_data: bool | None = None
    content_type: str | None = None


class _RequestParameters(_Part):
    """Clients add all but the first by themselves, and those change nothing."""

    binary_data_output: bool = False
    content_type: str | None = None
    priority: int | None = None
    timeout: int | None = None


class Tensor(_Part):
    name: _Name
    datatype: Literal[DATATYPES]  # type: ignore[valid-type]
    shape: Annotated[list[_Length], msgspec.Meta(min_length=1, max_length=2)]
    parameters: _TensorParameters | None = None
    data: Any = None

    def numbers(self) -> np.ndarray:
        """Flat, with NaN for unknown."""
        if isinstance(self.data, memoryview):
            number_type = np.dtype(NUMBER_TYPES[self.datatype])
            self._require(len(self.data) == math.prod(self.shape) * number_type.itemsize)
            return as_written(np.frombuffer(self.data, number_type))
        self._require_its_shape()
        try:
            numbers = np.frombuffer(self.data.as_buffer(of_type="d"))
        except TypeError:
            return np.array(self._items(float, "numbers"), dtype=float)
        self._require(len(numbers) == math.prod(self.shape))
        return numbers

    def texts(self) -> list[str | None]:
        """Flat, with None or an empty text for unknown."""
        if not isinstance(self.data, memoryview):
            self._require_its_shape()
            return self._items(str, "texts")
        texts: list[str | None] = []
        content, end = bytes(self.data), 0
        for _ in range(self.shape[0]):
            start = end + LENGTH_BYTES
            end = start + int.from_bytes(content[end:start], "little")
            try:
                texts.append(content[start:end].decode())
            except UnicodeDecodeError:
                raise WrongShape(f"The data of `{self.name}` are not UTF-8.") from None
        self._require(end == len(content))
        return texts

    def _items(self, kind: type, plural: str) -> list[Any]:
        items = self.data.as_list()
        flat = list(chain.from_iterable(items)) if self._is_nested() else items
        try:
            return msgspec.convert(flat, list[kind | None])  # type: ignore[valid-type]
        except msgspec.ValidationError:
            raise WrongShape(f"`{self.name}` is {self.datatype}, so its data must be {plural} or null.") from None

    def _is_nested(self) -> bool:
        return len(self.shape) == 2 and len(self.data) > 0 and isinstance(self.data[0], simdjson.Array)

    def _require_its_shape(self) -> None:
        if self._is_nested():
            lengths = [len(row) if isinstance(row, simdjson.Array) else 0 for row in self.data]
            self._require(len(lengths) == self.shape[0] and set(lengths) == {self.shape[1]})
        else:
            self._require(len(self.data) == math.prod(self.shape) and not isinstance(self.data[0], simdjson.Array))

    def _require(self, fits: bool) -> None:
        if not fits:
            raise WrongShape(f"The data of `{self.name}` do not have the shape {self.shape}.")


class WantedOutput(_Part):
    name: _Name
    parameters: _TensorParameters | None = None


class TensorRequest(_Part):
    inputs: Annotated[list[Tensor], msgspec.Meta(min_length=1)]
    id: _Name | None = None
    outputs: list[WantedOutput] | None = None
    parameters: _RequestParameters | None = None
    model_name: _Name | None = None
    """KServe's client repeats the name in the path."""

    def wants_bytes(self, output: WantedOutput) -> bool:
        if output.parameters and output.parameters.binary_data is not None:
            return output.parameters.binary_data
        return bool(self.parameters and self.parameters.binary_data_output)


def read_request(body: bytes, json_bytes: int | None, most_tensors: int, limit: int) -> TensorRequest:
    """`json_bytes` is the length of the JSON, where binary tensors follow it."""
    text = (body if json_bytes is None else body[:json_bytes]).removeprefix(codecs.BOM_UTF8)
    # The parser takes ten times the size of a flood of tiny items. The rest is room for commas within texts.
    if len(text) > _SMALL_BODY_BYTES and text.count(b",") > 4 * limit * most_tensors:
        raise TooManyCases(limit)
    try:
        document = simdjson.Parser().parse(text)
    except (ValueError, RuntimeError) as error:
        raise MalformedJson(f"The body is not valid JSON: {error}") from None
    try:
        request = msgspec.convert(_outline(document, max(most_tensors, _MOST_MEMBERS)), TensorRequest)
    except msgspec.ValidationError as error:
        raise WrongShape(f"The body is not an inference request. {str(error)[:LONGEST_ID]}") from None
    _attach_bytes(request.inputs, memoryview(body)[len(body) if json_bytes is None else json_bytes :])
    return request


def _outline(value: Any, longest: int, depth: int = 4) -> Any:
    """Plain values, but for each tensor's data, which stay in the parser."""
    if not isinstance(value, simdjson.Array | simdjson.Object):
        return value
    if depth == 0 or len(value) > longest:
        raise msgspec.ValidationError("It has more parts than this model can use.")
    if isinstance(value, simdjson.Array):
        return [_outline(item, longest, depth - 1) for item in value]
    return dict(_members(value, longest, depth))


def _members(value: Any, longest: int, depth: int) -> Iterator[tuple[str, Any]]:
    names = list(value)
    if len(names) > _MOST_MEMBERS or len(set(names)) < len(names):
        raise msgspec.ValidationError("An object has too many members, or one twice.")
    for name in names:
        member = value.get(name)
        yield name, member if name == "data" else _outline(member, longest, depth - 1)


def _attach_bytes(tensors: list[Tensor], rest: memoryview) -> None:
    sizes = [tensor.parameters.binary_data_size if tensor.parameters else None for tensor in tensors]
    if sum(size or 0 for size in sizes) != len(rest):
        raise WrongShape("The inputs' `binary_data_size`s do not add up to the bytes that follow the JSON.")
    for tensor, size in zip(tensors, sizes, strict=True):
        if size is not None and tensor.data is None:
            tensor.data, rest = rest[:size], rest[size:]
        elif size is not None or not isinstance(tensor.data, simdjson.Array):
            raise WrongShape(f"`{tensor.name}` needs either a list as its `data`, or a `binary_data_size`.")
