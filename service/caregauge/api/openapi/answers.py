"""A model's answers as JSON Schema, so that a generated client catches a wrong one before it is sent."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from caregauge.cases.answers import LONGEST_TEXT, answer_field
from caregauge.cases.features import Feature
from caregauge.scoring.model import Model

Json = dict[str, Any]

_NULL = {"type": "null"}
# Whatever Python's `strip` leaves. `\S` differs between dialects.
_NOT_BLANK = r"[^\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
_MOST_EXAMPLES = 20


def answer_schemas(model: Model) -> Json:
    """By name: `Answers`, and the levels of each closed feature.

    Levels are a named enum that never holds null, since generators make several classes of a nullable one.
    """
    needs = [
        {model.features[index].name for index in (*model.profile_features, *one.required)} for one in model.profiles
    ]
    always = set.intersection(*needs)
    schemas, properties = {}, {}
    for feature, name in zip(
        model.features, _identifiers((one.name for one in model.features), "Feature"), strict=True
    ):
        if feature.has_levels and not (feature.open or feature.extract):
            schemas[f"{name}Level"] = enum_of(_served_levels(model, feature))
            schema = {"$ref": f"#/components/schemas/{name}Level"}
        else:
            schema = _plain(feature)
        schema = schema if feature.name in always else or_null(schema)
        description = _description(feature, feature.name in model.used)
        properties[feature.name] = schema | ({"description": description} if description else {})
    answers = {
        "type": "object",
        "description": "Leave out, or send as null, an answer that is unknown.",
        "properties": properties,
        "required": [name for name in properties if name in always],
        "additionalProperties": False,
    }
    return {"Answers": answers | _by_profile(model, [sorted(names - always) for names in needs]), **schemas}


def or_null(schema: Json) -> Json:
    return {"anyOf": [schema, _NULL]}


def _served_levels(model: Model, feature: Feature) -> list[str]:
    if feature.name not in model.recipe.profile_columns:
        return list(feature.levels)
    served = {model.definition.profile_answers(one)[feature.name] for one in model.definition.profiles}
    return [level for level in feature.levels if level in served]


def enum_of(levels: list[str]) -> Json:
    """Generators name members after their letters and digits, and fail where `<5` and `>5` then share a name."""
    schema = {"type": "string", "enum": levels}
    is_plain = all(re.fullmatch("[A-Za-z][A-Za-z ]*", level) for level in levels)
    if is_plain and len({level.replace(" ", "").lower() for level in levels}) == len(levels):
        return schema
    return schema | {"x-enum-varnames": _identifiers(levels, "Level")}


def _identifiers(texts: Iterable[str], noun: str) -> list[str]:
    """In PascalCase, and all different even without their case."""
    names: dict[str, str] = {}
    for text in texts:
        stem = "".join(
            word.capitalize() for word in re.findall("[A-Za-z]+|[0-9]+", re.sub(r"(?<=\d)-(?=\d)", " to ", text))
        )
        name = stem = stem if stem[:1].isalpha() else noun + stem
        repeats = 1
        while name.lower() in names:
            repeats += 1
            name = f"{stem}Variant{repeats}"
        names[name.lower()] = name
    return list(names.values())


def _plain(feature: Feature) -> Json:
    if feature.type == "datetime":
        return {"type": "string", "format": "date-time"}
    if feature.has_levels:
        text = {"type": "string", "minLength": 1, "maxLength": LONGEST_TEXT, "pattern": _NOT_BLANK}
        return text | ({} if feature.extract else {"examples": feature.levels[:_MOST_EXAMPLES]})
    schema: Json = {"type": "integer" if feature.type == "count" else "number"}
    limits: Any
    for limits in answer_field(feature).validators:
        schema |= {key: end for key, end in (("minimum", limits.min), ("maximum", limits.max)) if end is not None}
    return schema


def _description(feature: Feature, used: bool) -> str:
    sentences = [
        feature.label and f"{feature.label.rstrip('.')}{'' if feature.label.endswith('?') else '.'}",
        feature.type == "datetime" and "The local time: an offset is dropped, not applied.",
        feature.extract and f"The level is the first group of `{feature.extract}`.",
        feature.open and "A level that training never saw is scored as unknown.",
        not used and "This version checks it and ignores it.",
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def _by_profile(model: Model, further_needs: Collection[list[str]]) -> Json:
    """What only some profiles require, and which profiles exist, in keywords that generators pass over."""
    if not any(further_needs) and len(model.profile_features) < 2:
        return {}
    rule: Json = {"not": {}}
    for profile, names in zip(model.definition.profiles, further_needs, strict=True):
        chosen = {name: {"const": level} for name, level in model.definition.profile_answers(profile).items()}
        given = {"required": names, "properties": {name: {"not": _NULL} for name in names}}
        rule = {"if": {"properties": chosen}, "then": given, "else": rule}
    return rule
