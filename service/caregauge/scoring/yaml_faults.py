"""Words what msgspec refused in a recipe for the analyst who wrote it. It decides nothing."""

import operator
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from msgspec import inspect

from caregauge.cases.table import listed

_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_KINDS = {
    inspect.StrType: "text",
    inspect.BoolType: "true or false",
    inspect.CollectionType: "a list, as in [a, b]",
    inspect.DictType: "keys with values, as in {a: b}",
}


def options_of(declared: inspect.Type) -> tuple[inspect.Type, ...]:
    return declared.types if isinstance(declared, inspect.UnionType) else (declared,)


def faults(value: Any, declared: inspect.Type, place: str = "") -> Iterator[str]:
    """A sentence for each key or value that does not suit its type. `place` is the keys that lead to the value."""
    options = options_of(declared)
    suited = next((one for one in options if _suits(value, one)), None)
    if suited is None and not place:
        yield "It must hold lines of `key: value`."
    elif suited is None:
        wanted = (_wanted(one) for one in options if not isinstance(one, inspect.NoneType))
        given = f", not {listed([value])}" if isinstance(value, str) and value else ""
        yield f"`{place}` must be {', or '.join(dict.fromkeys(wanted))}{given}."
    elif isinstance(suited, inspect.StructType):
        yield from _faults_in_keys(value, suited, place)
    elif isinstance(suited, inspect.DictType):
        for key, one in value.items():
            yield from faults(one, suited.value_type, f"{place}.{key}".lstrip("."))
    elif isinstance(suited, inspect.CollectionType):
        for position, one in enumerate(value):
            yield from faults(one, suited.item_type, f"{place}[{position}]")


def _faults_in_keys(value: dict[str, Any], declared: inspect.StructType, place: str) -> Iterator[str]:
    fields = {field.encode_name: field for field in declared.fields}
    within = f" in `{place}`" if place else ""
    for key, one in value.items():
        if key in fields:
            yield from faults(one, fields[key].type, f"{place}.{key}".lstrip("."))
        elif declared.forbid_unknown_fields:
            near = get_close_matches(key[:80].lower(), fields, n=2, cutoff=0.75)
            advice = f"Did you mean `{'` or `'.join(near)}`?" if near else f"It takes {listed(list(fields), most=30)}."
            yield f"There is no key {listed([key])}{within}. {advice}"
    if missing := [name for name, field in fields.items() if field.required and name not in value]:
        yield f"Add {listed(missing)}{within}."


def _suits(value: Any, declared: inspect.Type) -> bool:
    match declared:
        case inspect.StructType() | inspect.DictType():
            return isinstance(value, dict)
        case inspect.CollectionType():
            return isinstance(value, list | tuple)
        case inspect.LiteralType():
            return str(value) in map(str, declared.values)
        case inspect.StrType():
            return isinstance(value, str)
        case inspect.BoolType():
            return str(value).lower() in ("true", "false", "0", "1")
        case inspect.NoneType():
            return value is None
        case inspect.IntType() | inspect.FloatType():
            return _is_within(value, declared)
    return True


def _is_within(value: Any, declared: inspect.IntType | inspect.FloatType) -> bool:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return False
    limits = {name: getattr(declared, name) for name in _BOUNDS}
    is_bounded = all(limit is None or getattr(operator, name)(number, limit) for name, limit in limits.items())
    return is_bounded and (isinstance(declared, inspect.FloatType) or number.is_integer())


def _wanted(declared: inspect.Type) -> str:
    match declared:
        case inspect.StructType():
            return f"keys with values, from {listed([field.encode_name for field in declared.fields], most=30)}"
        case inspect.LiteralType():
            return f"one of {listed([str(one) for one in declared.values])}"
        case inspect.IntType() | inspect.FloatType():
            limits = ((words, getattr(declared, name)) for name, words in _BOUNDS.items())
            bounds = " and ".join(f"{words} {limit:.10g}" for words, limit in limits if limit is not None)
            noun = "a whole number" if isinstance(declared, inspect.IntType) else "a number"
            return f"{noun} ({bounds})" if bounds else noun
    return next(words for kind, words in _KINDS.items() if isinstance(declared, kind))
