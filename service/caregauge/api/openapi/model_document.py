"""One model's own document: scoring, explaining and calibration, narrowed to what this version takes and gives."""

import json
import re
from dataclasses import replace

from caregauge import kinds
from caregauge.api.calibration.submission import outcome_codes
from caregauge.api.call import JSON
from caregauge.api.limits import Limits
from caregauge.api.openapi.answers import Json, answer_schemas, enum_of
from caregauge.api.openapi.document import document, operations
from caregauge.api.routes import BY_OPERATION
from caregauge.api.schemas import added_by_kinds
from caregauge.audit.records import ModelIdentity
from caregauge.cases.features import fold
from caregauge.scoring.examples import example_answers
from caregauge.scoring.model import Model
from caregauge.scoring.notices import NOTICES

_OPERATIONS = ("score", "explain", "getCalibration", "postCalibration")
_KEPT_PARAMETERS = ("model", "version", "validation", "X-Actor", "X-Reason")


def model_document(model: Model, identity: ModelIdentity, pinned: bool, limits: Limits) -> Json:
    """`pinned` makes its clients name this version. Otherwise they follow each promotion."""
    whole = document(
        replace(one, body=one.body and {JSON: one.body[JSON]}, replies={JSON: one.replies[JSON]})
        for one in map(BY_OPERATION.__getitem__, _OPERATIONS)
    )
    description = f"{model.recipe.purpose}\n\n{NOTICES[identity.status]}"
    whole["info"] = {"title": identity.name, "version": str(identity.version), "description": description}
    most_cases = {"score": limits.cases_to_score(model), "explain": limits.cases_to_explain(model)}
    case = {"id": "A-17", "answers": example_answers(model)}
    for name, operation in operations(whole).items():
        operation["parameters"] = _parameters(operation["parameters"], model, identity, pinned)
        if name in most_cases:
            operation["description"] = f"{operation['summary']}, up to {most_cases[name]:,} in a request."
            operation["requestBody"]["content"][JSON]["example"] = {"cases": [case]}
            del operation["responses"]["200"]["content"][JSON]["example"]
        elif "requestBody" in operation:
            operation["description"] = f"Reports on up to {most_cases['score']:,} labelled cases, and stores no report."
            operation["requestBody"]["content"][JSON]["example"] = {"cases": [case | {"outcome": model.classes[1]}]}

    schemas = whole["components"]["schemas"]
    schemas |= answer_schemas(model)
    for name in ("Case", "LabelledCase"):
        schemas[name]["properties"]["answers"] = {"$ref": "#/components/schemas/Answers"}
    _narrow_results(schemas, model)
    _narrow_labelled_cases(schemas, model)
    _drop_unused(whole)
    return whole


def _parameters(parameters: list[Json], model: Model, identity: ModelIdentity, pinned: bool) -> list[Json]:
    """Without `partial`, every result is a score."""
    kept = (*_KEPT_PARAMETERS, "base_rate" if model.two_classes else "class")
    named = {one["name"]: one for one in parameters if one["name"] in kept}
    fixed = {"model": ("string", identity.name)} | ({"version": ("integer", identity.version)} if pinned else {})
    for name, (kind, value) in fixed.items():
        named[name] |= {"required": True, "example": value, "schema": {"type": kind, "const": value, "default": value}}
    if "class" in named:
        named["class"]["schema"] = {"type": "string", "enum": list(model.classes)}
    return list(named.values())


def _narrow_results(schemas: Json, model: Model) -> None:
    def drop_other_kinds(schema: Json, part: kinds.SchemaName) -> None:
        for name in added_by_kinds(part).keys() - kinds.added_fields(model.recipe.kind, part).keys():
            del schema["properties"][name]

    result, explanation = schemas["Result"], schemas["Explanation"]
    scored = ["id", "probability" if model.two_classes else "probabilities", *model.columns]
    explained = ["scale", "baseline", "contributions", *([] if model.two_classes else ["class"])]
    for name in result["properties"].keys() - set(scored):
        del result["properties"][name], explanation["properties"][name]
    result["required"], explanation["required"] = scored, scored + explained
    drop_other_kinds(explanation, "ExplanationFields")
    drop_other_kinds(schemas["Contribution"], "ContributionFields")


def _narrow_labelled_cases(schemas: Json, model: Model) -> None:
    request, case = schemas["CalibrationRequest"], schemas["LabelledCase"]["properties"]
    for name in ("outcomes", "risks", "risks_b", "groups", "classes"):
        del request["properties"][name]
    request |= {"required": ["cases"], "description": "Labelled cases, and the report's options."}
    del case["groups"]  # Their limit is over all the cases, which a schema cannot say.
    if not model.two_classes:
        del case["risk_b"]
    spellings = list(outcome_codes(model, None))
    schemas["Outcome"] = enum_of([*model.classes, *(one for one in spellings if one not in map(fold, model.classes))])
    forms: list[Json] = [{"$ref": "#/components/schemas/Outcome"}]
    if numbers := [int(one) for one in spellings if re.fullmatch("-?[0-9]+", one)]:
        forms.append({"type": "integer", "enum": numbers})
    if {"false", "true"} <= set(spellings):
        forms.append({"type": "boolean"})
    case["outcome"] = {"anyOf": forms}


def _drop_unused(whole: Json) -> None:
    schemas = whole["components"]["schemas"]
    while unused := schemas.keys() - set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(whole))):
        for name in unused:
            del schemas[name]
