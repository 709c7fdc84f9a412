"""`/models`: what there is, and what each model may be asked."""

from typing import Any

from caregauge.api.call import JSON, Call, Reply, json_reply
from caregauge.api.catalog import Entry, Release
from caregauge.api.endpoint import ANY_KEY, MODEL_PROBLEMS, Endpoint
from caregauge.api.model_schemas import ModelDetailSchema, ModelListSchema
from caregauge.api.schemas import VersionQuery
from caregauge.api.service import Service, may_see
from caregauge.cases.features import Feature
from caregauge.scoring.model import Model
from caregauge.scoring.notices import NOT_EVALUATED, NOTICES
from caregauge.scoring.recipe import as_tuple
from caregauge.store.version import REPORT

_FEATURE_FIELDS = ("name", "type", "open", "min", "max", "date_order", "parts", "extract", "label", "theme")


def list_models(service: Service, call: Call) -> Reply:
    """Lists the models that this key may use. Without the `research` scope, those are the validated ones."""
    summaries = []
    for name, entry in service.catalog.entries.items():
        if visible := _visible(call, entry):
            release = visible.get(service.catalog.defaults.get(name, 0)) or visible[max(visible)]
            summaries.append(_summary(service, call, entry, release))
    return json_reply({"models": summaries})


def describe_model(service: Service, call: Call) -> Reply:
    """Describes the promoted version or, where there is none, the latest: its purpose, limits and features."""
    entry, release = described_release(service, call)
    model = service.loaded(call, release)
    details = {
        "outcome": model.recipe.outcome.column,
        "classes": model.classes,
        "cutoff": model.recipe.cutoff,
        "bands": model.recipe.bands,
        "features": [_feature(model, feature) for feature in model.features],
        "profiles": [
            {
                "profile": model.definition.profile_answers(one.profile),
                "base_rates": dict(zip(model.classes, one.base_rates, strict=True)),
                "used": [model.features[index].name for index in one.used],
                "required": [model.features[index].name for index in one.required],
                **one.scorer.describe(one.adjustment()),
            }
            for one in model.profiles
        ],
        "max_cases": service.limits.cases_to_score(model),
        "max_explained_cases": service.limits.cases_to_explain(model),
    }
    return json_reply(_summary(service, call, entry, release) | details)


def model_openapi(service: Service, call: Call) -> Reply:
    """Gives the model's own OpenAPI document, in which each answer is a typed field with its levels.

    A client made from it follows each promotion, unless `version` is given or nothing is promoted.
    """
    entry, release = described_release(service, call)
    assert entry.history
    call.run_aside()
    model = service.loaded(call, release)
    pinned = bool(call.query_string) or entry.history.promoted is None  # `call.query` has a version by now.
    from caregauge.api.openapi.model_document import model_document  # Most workers are never asked for it.

    return json_reply(model_document(model, release.identity, pinned, service.limits))


def described_release(service: Service, call: Call) -> tuple[Entry, Release]:
    """A description needs no promotion, unlike a score."""
    entry = service.entry(call)
    if "version" not in call.query and entry.history and entry.history.promoted is None:
        call.query = {**call.query, "version": max(_visible(call, entry) or entry.releases)}
    return entry, service.release(call)


def _visible(call: Call, entry: Entry) -> dict[int, Release]:
    return {number: one for number, one in entry.releases.items() if one and may_see(call.key, one)}


def _summary(service: Service, call: Call, entry: Entry, release: Release) -> dict[str, Any]:
    recipe, visible = release.version.recipe, _visible(call, entry)
    promoted, failed = service.catalog.defaults.get(recipe.name), service.catalog.failed()
    versions = {number: _version(entry, one, (recipe.name, number) in failed) for number, one in visible.items()}
    described = versions[release.identity.version]
    return {
        "name": recipe.name,
        "kind": recipe.kind,
        **described,
        "purpose": recipe.purpose,
        "population": recipe.population,
        "limitations": ([] if described["evaluated"] else [NOT_EVALUATED]) + list(as_tuple(recipe.limitations)),
        "research_only": recipe.research_only,
        "notice": NOTICES[release.identity.status],
        "promoted": promoted if promoted in visible else None,
        "versions": list(versions.values()),
    }


def _version(entry: Entry, release: Release, failed: bool) -> dict[str, Any]:
    assert entry.history
    approval, validations = entry.history.approval(release.version), entry.history.of(release.version, "validate")
    return {
        "version": release.identity.version,
        "status": release.identity.status,
        "digest": release.identity.digest,
        "created": release.version.manifest.created,
        "suspended": release.suspended,
        "available": not (release.suspended or failed),
        "approval": approval and {"by": approval.by, "reason": approval.reason, "time": approval.time},
        "validations": len(validations),
        "origin": release.version.manifest.origin.how,
        "evaluated": REPORT in release.version.manifest.files or any(event.evidence for event in validations),
    }


def _feature(model: Model, feature: Feature) -> dict[str, Any]:
    return {
        **{name: getattr(feature, name) for name in _FEATURE_FIELDS},
        "levels": feature.levels if feature.has_levels else None,
        "required": feature.name in model.required,
        "used": feature.name in model.used,
    }


ENDPOINTS = [
    Endpoint("listModels", "GET", "/models", list_models, "List models", ANY_KEY, {JSON: ModelListSchema}),
    Endpoint(
        "describeModel",
        "GET",
        "/models/<model>",
        describe_model,
        "Describe a model",
        scope=ANY_KEY,
        query=VersionQuery,
        replies={JSON: ModelDetailSchema},
        problems=MODEL_PROBLEMS,
    ),
    Endpoint(
        "getModelOpenapi",
        "GET",
        "/models/<model>/openapi.json",
        model_openapi,
        "Read a model's own OpenAPI document",
        scope=ANY_KEY,
        query=VersionQuery,
        replies={JSON: {"type": "object"}},
        problems=(*MODEL_PROBLEMS, "busy"),
    ),
]
