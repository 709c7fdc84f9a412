"""A JSON body becomes cases.

A decoder generated from the marshmallow fields takes the bodies that are plainly right. Any case that it does
not take goes to marshmallow, which decides and words the refusal.
"""

import codecs
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
from marshmallow import Schema, ValidationError, fields, validate
from msgspec.structs import astuple

from caregauge.cases.answers import Level, Quantity, answers_schema
from caregauge.cases.batch import LONGEST_ID, Cases, Fault, MalformedJson, TooManyCases, WrongShape
from caregauge.cases.features import Feature

LARGEST_CASE_BYTES = 2**20
MOST_UNKNOWN_NAMES = 100
_QUICK_TO_WORD = 20
"""Up to this many refused cases, marshmallow takes about as long as a large batch."""


class CaseSchema(Schema):
    id = fields.String(
        allow_none=True,
        validate=validate.Length(max=LONGEST_ID),
        metadata={"description": "Your own reference. It is returned with the result and kept in the audit log."},
    )
    answers = fields.Dict(
        required=True,
        metadata={"description": "Answers by feature name. Leave out, or send as null, any that is unknown."},
    )


class CaseDecoder:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._width = len(features)
        self._case_schema = CaseSchema()
        self._answers_schema = answers_schema(tuple(features))
        self._counts = np.flatnonzero([feature.type == "count" for feature in features])
        # A count is packed sooner as a float, so a whole body's are read so, and then checked together.
        case = _case_struct(self._answers_schema, count_type=float)
        cases = Annotated[list[case], msgspec.Meta(min_length=1)]  # type: ignore[valid-type]
        body = msgspec.defstruct("Body", [("cases", cases)], forbid_unknown_fields=True, gc=False)
        self._decode_case = msgspec.json.Decoder(_case_struct(self._answers_schema, int), dec_hook=_read_text).decode
        self._decode_body: Callable[[bytes], Any] = msgspec.json.Decoder(body, dec_hook=_read_text).decode

    def decode(self, body: bytes, limit: int, before_slow_work: Callable[[], None] = lambda: None) -> Cases:
        body = body.removeprefix(codecs.BOM_UTF8)
        _refuse_a_flood_of_objects(body, limit)
        try:
            cases = self._decode_body(body).cases
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return self._decode_singly(_raw_cases(body, limit), before_slow_work)
        if len(cases) > limit:
            raise TooManyCases(limit)
        values = np.ndarray((len(cases), self._width), float, b"".join([case.answers for case in cases]))
        if len(self._counts) and np.count_nonzero(np.floor(counts := values.take(self._counts, axis=1)) < counts):
            return self._decode_singly(_raw_cases(body, limit), before_slow_work)
        return Cases([case.id for case in cases], values)

    def _decode_singly(self, raw_cases: list[msgspec.Raw], before_slow_work: Callable[[], None]) -> Cases:
        ids: list[str | None] = [None] * len(raw_cases)
        values = np.full((len(raw_cases), self._width), np.nan)
        refused = []
        for index, raw in enumerate(raw_cases):
            try:
                case = self._decode_case(raw)
                ids[index], values[index] = case.id, np.frombuffer(case.answers)
            except (msgspec.DecodeError, UnicodeDecodeError):
                refused.append(index)
        if len(refused) > _QUICK_TO_WORD:
            before_slow_work()
        faults = []
        for index in refused:
            ids[index], messages = self._load(raw_cases[index], values[index])
            faults += [Fault(index, name and name[:LONGEST_ID], message) for name, message in messages]
        return Cases(ids, values, faults)

    def _load(self, raw: msgspec.Raw, row: np.ndarray) -> tuple[str | None, list[tuple[str | None, str]]]:
        """Fills `row` with the good answers, and returns the case's id and what is wrong with it."""
        if len(raw) > LARGEST_CASE_BYTES:
            return None, [(None, f"A case may be at most {LARGEST_CASE_BYTES:,} bytes.")]
        try:
            document = decode_json(raw, _ANY_NUMBER.decode)
        except msgspec.ValidationError:
            return None, [(None, "A number has too many digits.")]
        if len(document) > MOST_UNKNOWN_NAMES:
            return None, [(None, "A case has only `id` and `answers`.")]
        case, messages = _load_what_is_valid(self._case_schema, document)
        answers = case.get("answers", {})
        if len(answers) > self._width + MOST_UNKNOWN_NAMES:
            return case.get("id"), [("answers", f"This model has only {self._width} features.")]
        loaded, answer_messages = _load_what_is_valid(self._answers_schema, answers)
        row[:] = [loaded.get(name) for name in self._answers_schema.fields]
        return case.get("id"), messages + answer_messages


def decode_json(body: Any, decode: Callable[[Any], Any] = msgspec.json.decode) -> Any:
    """Any JSON document. A document of the wrong type for `decode` still raises msgspec's ValidationError."""
    try:
        return decode(body)
    except msgspec.ValidationError:
        raise
    except RecursionError:
        raise MalformedJson("The body is nested too deeply.") from None
    except UnicodeDecodeError:
        raise MalformedJson("The body is not UTF-8.") from None
    except msgspec.DecodeError as error:
        raise MalformedJson(f"The body is not valid JSON: {error}.") from None


def _load_what_is_valid(schema: Schema, document: Any) -> tuple[Mapping[str, Any], list[tuple[str | None, str]]]:
    try:
        return schema.load(document), []
    except ValidationError as error:
        messages = error.normalized_messages()
        return dict(error.valid_data or {}), [(name, " ".join(texts)) for name, texts in messages.items()]


class _Skipped(msgspec.Struct, gc=False):
    """Any object, passed over without building its contents."""


class _Outline(msgspec.Struct, forbid_unknown_fields=True):
    cases: Annotated[list[_Skipped], msgspec.Meta(min_length=1)]


class _RawBody(msgspec.Struct):
    cases: list[msgspec.Raw]


_ANY_NUMBER = msgspec.json.Decoder(float_hook=float)
"""Reads 1e999 as infinity, so that its own field refuses it."""


def _raw_cases(body: bytes, limit: int) -> list[msgspec.Raw]:
    decode_json(body, msgspec.json.Decoder(msgspec.Raw).decode)
    try:
        count = len(decode_json(body, msgspec.json.Decoder(_Outline).decode).cases)
    except msgspec.ValidationError as error:
        shape = 'The body must be {"cases": [{"id": ..., "answers": {...}}]}, with at least one case.'
        raise WrongShape(f"{shape} {str(error)[:LONGEST_ID]}") from None
    if count > limit:
        raise TooManyCases(limit)
    return msgspec.json.decode(body, type=_RawBody).cases


def _refuse_a_flood_of_objects(body: bytes, limit: int) -> None:
    """Decoding millions of tiny cases would take gigabytes. A case has two braces; the rest is room for its id."""
    most_braces = 8 * limit + 1000
    if len(body) > most_braces and np.count_nonzero(np.frombuffer(body, np.uint8) == ord("{")) > most_braces:
        raise TooManyCases(limit)


class _Code(float, Enum):
    """msgspec finds the member by its text, and the member is already the level's number."""

    def __new__(cls, level: str, code: float) -> "_Code":
        member = float.__new__(cls, code)
        member._value_ = level
        return member


class _ReadByField(float):
    field: ClassVar[fields.Field]


def _read_text(kind: type[_ReadByField], value: Any) -> float:
    try:
        return kind(math.nan if value is None else kind.field.deserialize(value))
    except ValidationError:
        raise ValueError from None


def _accepted_type(field: fields.Field, count_type: type) -> Any:
    if isinstance(field, Level):
        members = {f"level{index}": item for index, item in enumerate(field.codes.items())}
        return _Code("Level", members) | None if members else None  # type: ignore[arg-type, operator]
    if isinstance(field, Quantity):
        bounds: Any = next(iter(field.validators), validate.Range())
        if field.whole:
            return Annotated[count_type, msgspec.Meta(ge=math.ceil(bounds.min), le=math.floor(bounds.max))] | None
        return Annotated[float, msgspec.Meta(ge=bounds.min, le=bounds.max)] | None
    return type("ReadByField", (_ReadByField,), {"field": field})


def _case_struct(schema: Schema, count_type: type) -> Any:
    # msgspec cannot match a name that JSON escapes. Such an answer is then unknown to it, and goes to marshmallow.
    names = {name: str(field.data_key) for name, field in schema.fields.items()}
    plain = {name: key for name, key in names.items() if msgspec.json.encode(key) == f'"{key}"'.encode()}
    types = {name: _accepted_type(schema.fields[name], count_type) for name in plain}
    answers = msgspec.defstruct(
        "Answers",
        [(name, types.get(name), math.nan) for name in names],
        rename=plain,
        forbid_unknown_fields=True,
        gc=False,
    )
    pack = struct.Struct(f"{len(names)}d").pack

    def pack_answers(case: Any) -> None:
        """As each case is read, so that a batch's numbers never all exist as objects, which would outgrow the cache."""
        try:
            case.answers = pack(*astuple(case.answers))
        except struct.error:  # A null, which only NumPy's slower conversion takes as NaN.
            case.answers = np.array(astuple(case.answers), dtype=float).tobytes()

    case_id = Annotated[str, msgspec.Meta(max_length=LONGEST_ID)] | None
    members: list[Any] = [("answers", answers), ("id", case_id, None)]
    namespace = {"__post_init__": pack_answers}
    return msgspec.defstruct("Case", members, namespace=namespace, forbid_unknown_fields=True, gc=False)
