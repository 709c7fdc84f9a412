"""A JSON body for `/calibration`: risks with outcomes, or labelled cases."""

import codecs
import math
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from marshmallow import ValidationError
from msgspec import Raw

from caregauge.api.calibration.schemas import LONGEST_LABEL, MOST_GROUP_COLUMNS, OptionsSchema, first_message
from caregauge.api.calibration.submission import Submission, coded, outcome_codes, too_many_pairs
from caregauge.api.problems import Problem
from caregauge.cases.batch import Fault, TooManyCases
from caregauge.cases.json_body import decode_json
from caregauge.scoring.model import Model

_Label = str | int | float | bool | None
_Name = Annotated[str, msgspec.Meta(max_length=LONGEST_LABEL)]
_ABSENT = Raw(b"null")
_LARGEST_OPTION_BYTES = 2**14
_OPTIONS = OptionsSchema()
_PAIRS_SHAPE = 'The body must be {"outcomes": [0, 1], "risks": [0.1, 0.7]}. For `cases`, name a `model` in the query.'
_CASES_SHAPE = 'With a model, the body must be {"cases": [{"answers": {...}, "outcome": ...}]}, with at least one case.'


class _Case(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    answers: Raw
    outcome: _Label = None
    id: Raw = _ABSENT
    risk_b: float | None = None
    groups: dict[_Name, _Label] = {}


def _outline(required: list[str], optional: list[str]) -> Any:
    """Each part is left as bytes, so that its size is known before anything is built from it."""
    parts: list[Any] = [(name, Raw) for name in required]
    parts += [(name, Raw, _ABSENT) for name in [*optional, *_OPTIONS.fields]]
    return msgspec.defstruct("Body", parts, forbid_unknown_fields=True)


_PairsBody = _outline(["outcomes", "risks"], ["risks_b", "groups"])
_CasesBody = _outline(["cases"], [])


def read_pairs(body: bytes, query_options: Mapping[str, Any], limit: int) -> Submission:
    parts = _decode(body.removeprefix(codecs.BOM_UTF8), _PairsBody, _PAIRS_SHAPE)
    options = _options(parts, query_options)
    classes = options.get("classes")
    codes = outcome_codes(None, classes)
    submission = Submission(coded(_items(parts.outcomes, "outcomes", _Label, None, limit), codes), options=options)
    submission.require_known_outcomes("outcomes", codes)
    count = len(submission.outcomes)

    def column(raw: Raw, name: str, kind: Any, unfit: Any) -> list[Any]:
        items = _items(raw, name, kind, unfit, limit)
        if len(items) != count:
            row = min(len(items), count)
            message = f"Row {row + 1:,} is incomplete: there are {count:,} outcomes, but `{name}` has {len(items):,}."
            raise Problem("invalid_cases", message, [Fault(row, name if len(items) < count else "outcomes", message)])
        return items

    def numbers(raw: Raw, name: str) -> np.ndarray:
        """NaN for a null, and infinity for anything else that is not a number."""
        if classes is None:
            return np.array(column(raw, name, float | None, math.inf), dtype=float)
        row = Annotated[list[float], msgspec.Meta(min_length=len(classes), max_length=len(classes))]
        if count * len(classes) > limit:
            raise too_many_pairs(limit)
        return np.array(column(raw, name, row, [math.inf] * len(classes)), dtype=float).reshape(count, len(classes))

    submission.risks = numbers(parts.risks, "risks")
    submission.require_probabilities("risks")
    if parts.risks_b != _ABSENT:
        submission.risks_b = numbers(parts.risks_b, "risks_b")
        unfit = np.isinf(submission.risks_b if classes is None else submission.risks_b[:, 0])
        submission.require(~unfit, "risks_b", "Must be a number or null, or with classes, a number for each.")
    for name, raw in _group_columns(parts.groups).items():
        submission.add_group(name, column(raw, name, _Label, ...))
    return submission


def read_cases(body: bytes, query_options: Mapping[str, Any], model: Model, limit: int) -> Submission:
    parts = _decode(body.removeprefix(codecs.BOM_UTF8), _CasesBody, _CASES_SHAPE)
    options = _options(parts, query_options)
    # A case has its own four or five parts, an answer for each feature and a few groups, and room for mistakes.
    if _has_more_items(parts.cases, limit * (len(model.features) + 2 * MOST_GROUP_COLUMNS)):
        raise TooManyCases(limit)
    raw_cases = _decode(parts.cases, Annotated[list[Raw], msgspec.Meta(min_length=1)], _CASES_SHAPE)
    if len(raw_cases) > limit:
        raise TooManyCases(limit)
    cases = [_case(raw, place) for place, raw in enumerate(raw_cases)]
    codes = outcome_codes(model, None)
    unlabelled = msgspec.json.encode({"cases": [{"id": case.id, "answers": case.answers} for case in cases]})
    submission = Submission(
        coded([str(case.outcome) if case.outcome is not None else None for case in cases], codes),
        cases=model.decoder.decode(unlabelled, limit),
        options=options,
    )
    submission.require_known_outcomes("outcome", codes)
    if any(case.risk_b is not None for case in cases):
        submission.risks_b = np.array([case.risk_b for case in cases], dtype=float)
    names = dict.fromkeys(name for case in cases for name in case.groups)
    if len(names) > MOST_GROUP_COLUMNS:
        raise _too_many_groups()
    for name in names:
        submission.add_group(name, [case.groups.get(name) for case in cases])
    return submission


def _decode(document: bytes | Raw, kind: Any, shape: str) -> Any:
    try:
        return decode_json(document, msgspec.json.Decoder(kind).decode)
    except msgspec.ValidationError as error:
        decode_json(document, msgspec.json.Decoder(Raw).decode)  # Broken JSON is the more basic fault.
        raise Problem("invalid_request", f"{shape} {str(error)[:LONGEST_LABEL]}") from None


def _case(raw: Raw, place: int) -> _Case:
    try:
        return _decode(raw, _Case, f"Row {place + 1:,}: a case has `answers`, `outcome`, `id`, `risk_b` and `groups`.")
    except Problem as problem:
        raise Problem("invalid_cases", problem.detail, [Fault(place, None, problem.detail)]) from None


def _items(raw: Raw, name: str, kind: Any, unfit: Any, limit: int) -> list[Any]:
    """A JSON array, with `unfit` in place of each item that is not of the kind."""
    if _has_more_items(raw, limit):
        raise too_many_pairs(limit)
    try:
        return decode_json(raw, msgspec.json.Decoder(list[kind]).decode)
    except msgspec.ValidationError:
        decode = msgspec.json.Decoder(kind).decode

    def item(raw_item: Raw) -> Any:
        try:
            return decode_json(raw_item, decode)
        except msgspec.ValidationError:
            return unfit

    return [item(one) for one in _decode(raw, list[Raw], f"`{name}` must be a list.")]


def _has_more_items(raw: Raw, limit: int) -> bool:
    """Counts commas outside strings, at any depth, since decoding millions of tiny items would take gigabytes."""
    return _occurs_outside_strings(raw, b",", limit)


def _occurs_outside_strings(raw: Raw, mark: bytes, times: int) -> bool:
    text = bytes(raw)
    if text.count(mark) < times:
        return False
    characters = np.frombuffer(text.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside = ~np.logical_xor.accumulate(characters == ord('"'))
    return bool(np.count_nonzero(outside & (characters == ord(mark))) >= times)


def _group_columns(raw: Raw) -> Mapping[str, Raw]:
    if raw == _ABSENT:
        return {}
    if memoryview(raw)[0] == ord("["):
        return {"group": raw}
    if _occurs_outside_strings(raw, b":", MOST_GROUP_COLUMNS + 1):
        raise _too_many_groups()
    return _decode(raw, dict[_Name, Raw], "`groups` must be a list, or lists by name.")


def _too_many_groups() -> Problem:
    return Problem("invalid_request", f"There may be at most {MOST_GROUP_COLUMNS} kinds of `groups`.")


def _options(parts: Any, query_options: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: raw for name in _OPTIONS.fields if (raw := getattr(parts, name)) != _ABSENT}
    messages = {name: "Too long." for name, raw in given.items() if len(raw) > _LARGEST_OPTION_BYTES}
    messages |= {name: "Given in both the query and the body." for name in given if name in query_options}
    if not messages:
        try:
            loaded = _OPTIONS.load({name: _decode(raw, Any, f"`{name}` is not valid.") for name, raw in given.items()})
            return {**query_options, **loaded}
        except ValidationError as error:
            messages = {name: first_message(found) for name, found in error.normalized_messages().items()}
    faults = [Fault(None, name, message) for name, message in messages.items()]
    raise Problem("invalid_request", f"Check the body's {', '.join(messages)}.", faults)
