"""One model's own document: scoring, explaining and its report, narrowed to what this version takes and gives."""

from dataclasses import replace

from caregauge import kinds
from caregauge.api.call import JSON
from caregauge.api.limits import Limits
from caregauge.api.openapi.answers import answer_schemas
from caregauge.api.openapi.document import Json, document, operations
from caregauge.api.routes import BY_OPERATION
from caregauge.api.schemas import added_by_kinds
from caregauge.audit.records import ModelIdentity
from caregauge.scoring.examples import example_answers
from caregauge.scoring.model import Model
from caregauge.scoring.notices import NOTICES

_OPERATIONS = ("score", "explain", "getCalibration")


def model_document(model: Model, identity: ModelIdentity, pinned: bool, limits: Limits) -> Json:
    """`pinned` makes its clients name this version. Otherwise they follow each promotion."""
    whole = document(
        replace(one, body=one.body and {JSON: one.body[JSON]}, replies={JSON: one.replies[JSON]})
        for one in map(BY_OPERATION.__getitem__, _OPERATIONS)
    )
    description = f"{model.recipe.purpose}\n\n{NOTICES[identity.status]}"
    whole["info"] = {"title": identity.name, "version": str(identity.version), "description": description}
    most_cases = {"score": limits.max_cases, "explain": min(limits.max_cases, model.scorer_type.explain_limit)}
    for name, operation in operations(whole).items():
        operation["parameters"] = _parameters(operation["parameters"], model, identity, pinned)
        if name in most_cases:
            operation["description"] = f"{operation['summary']}, up to {most_cases[name]:,} in a request."
            example = {"cases": [{"id": "A-17", "answers": example_answers(model)}]}
            operation["requestBody"]["content"][JSON]["example"] = example
            del operation["responses"]["200"]["content"][JSON]["example"]

    schemas = whole["components"]["schemas"]
    schemas |= answer_schemas(model)
    schemas["Case"]["properties"]["answers"] = {"$ref": "#/components/schemas/Answers"}
    _narrow_results(schemas, model)
    return whole


def _parameters(parameters: list[Json], model: Model, identity: ModelIdentity, pinned: bool) -> list[Json]:
    """Without `partial`, every result is a score."""
    named = {one["name"]: one for one in parameters}
    for name in ("partial", "class" if model.two_classes else "base_rate"):
        named.pop(name, None)
    fixed = {"model": ("string", identity.name)} | ({"version": ("integer", identity.version)} if pinned else {})
    for name, (kind, value) in fixed.items():
        named[name] |= {"required": True, "example": value, "schema": {"type": kind, "const": value, "default": value}}
    if "class" in named:
        named["class"]["schema"] = {"type": "string", "enum": list(model.classes)}
    return list(named.values())


def _narrow_results(schemas: Json, model: Model) -> None:
    def drop_other_kinds(schema: Json, part: str) -> None:
        for name in (
            added_by_kinds(part).keys() - getattr(kinds.load(model.recipe.kind, "scorer"), part)().fields.keys()
        ):
            del schema["properties"][name]

    result, explanation = schemas["Result"], schemas["Explanation"]
    scored = ["id", "probability" if model.two_classes else "probabilities", *model.columns]
    explained = ["scale", "baseline", "contributions", *([] if model.two_classes else ["class"])]
    for name in result["properties"].keys() - set(scored):
        del result["properties"][name], explanation["properties"][name]
    result["required"], explanation["required"] = scored, scored + explained
    drop_other_kinds(explanation, "ExplanationFields")
    drop_other_kinds(schemas["Contribution"], "ContributionFields")
