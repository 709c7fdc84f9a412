"""The shapes of queries and replies. Replies are built as plain values for speed, and tests hold them to these."""

from typing import Any

from marshmallow import Schema, fields, validate

from caregauge import kinds
from caregauge.api.problems import PROBLEMS
from caregauge.cases.json_body import CaseSchema
from caregauge.wording import about

STATUSES = ("demonstration", "research", "validated")
LARGEST_NUMBER = 10**9
"""Of a version or a validation."""


def added_by_kinds(schema_name: kinds.SchemaName) -> dict[str, fields.Field]:
    """The fields that any kind adds, none of them required, since each reply has only its own kind's."""
    added: dict[str, fields.Field] = {}
    for kind in reversed(kinds.KINDS):
        added |= kinds.added_fields(kind, schema_name)
    for field in added.values():
        field.required = False
    return dict(sorted(added.items()))


class VersionQuery(Schema):
    version = fields.Integer(
        validate=validate.Range(1, LARGEST_NUMBER),
        metadata=about("Pins a version. Without it, the promoted one answers."),
    )


class ModelQuery(VersionQuery):
    model = fields.String(required=True, metadata=about("The model's name."))


def _flag(description: str) -> Any:
    spellings: dict[str, Any] = {"truthy": {"true", "True"}, "falsy": {"false", "False"}}
    return fields.Boolean(load_default=False, metadata=about(description), **spellings)


class ScoreQuery(ModelQuery):
    partial = _flag("Score the good cases, and give each bad one an `error`.")
    draft = _flag("The answers are still being entered. The score is audited, but left out of the model's metrics.")
    base_rate = fields.Float(
        validate=validate.Range(1e-6, 1 - 1e-6),
        metadata=about("The share of cases with the outcome in your population. Two classes only."),
    )


class ExplainQuery(ScoreQuery):
    target = fields.String(data_key="class", metadata=about("Of several classes, the one to explain."))


class CasesSchema(Schema):
    cases = fields.List(fields.Nested(CaseSchema), required=True, validate=validate.Length(min=1))


class FaultSchema(Schema):
    case = fields.Integer(required=True, allow_none=True, metadata=about("The case's place in the request, from 0."))
    field = fields.String(required=True, allow_none=True)
    message = fields.String(required=True)


class ProblemSchema(Schema):
    type = fields.String(required=True)
    title = fields.String(required=True)
    status = fields.Integer(required=True)
    code = fields.String(required=True, validate=validate.OneOf(list(PROBLEMS)), metadata=about("Stable."))
    detail = fields.String(required=True)
    request_id = fields.String(required=True)
    errors = fields.List(fields.Nested(FaultSchema), required=True)


class CaseErrorSchema(Schema):
    code = fields.String(required=True)
    errors = fields.List(fields.Nested(FaultSchema), required=True)


class ModelIdentitySchema(Schema):
    name = fields.String(required=True)
    version = fields.Integer(required=True)
    status = fields.String(required=True, validate=validate.OneOf(STATUSES))
    digest = fields.String(required=True, metadata=about("Identifies this version's every byte."))


class ResultSchema(Schema.from_dict(added_by_kinds("ScoreFields"))):  # type: ignore[misc]
    id = fields.String(required=True, allow_none=True)
    probability = fields.Float(metadata=about("Of the outcome, with two classes."))
    probabilities = fields.Dict(fields.String(), fields.Float(), metadata=about("Of each of several classes."))
    base_rate = fields.Float(metadata=about("The share with the outcome that the probability assumes."))
    base_rates = fields.Dict(fields.String(), fields.Float(), metadata=about("The same, for several classes."))
    band = fields.String(allow_none=True, metadata=about("The recipe's risk band, if it has bands."))
    answered = fields.Integer(metadata=about("How many of the used features were given, not counting the profile."))
    above_cutoff = fields.Boolean(metadata=about("Whether the probability is strictly above the recipe's cutoff."))
    unseen = fields.List(fields.String(), metadata=about("Features whose answer is new, and was scored as unknown."))
    error = fields.Nested(CaseErrorSchema, metadata=about("With `partial=true`, in place of a score."))


class ContributionSchema(Schema.from_dict(added_by_kinds("ContributionFields"))):  # type: ignore[misc]
    feature = fields.String(required=True)
    answer = fields.Raw(
        required=True, allow_none=True, metadata=about("The level's text, or the value.", type=["string", "number"])
    )
    contribution = fields.Float(required=True)


class ExplanationSchema(ResultSchema, Schema.from_dict(added_by_kinds("ExplanationFields"))):  # type: ignore[misc]
    scale = fields.String(validate=validate.OneOf(("log_odds", "probability")))
    baseline = fields.Float(metadata=about("With the contributions, adds up to the probability on `scale`."))
    contributions = fields.List(fields.Nested(ContributionSchema), metadata=about("Largest first."))
    target = fields.String(data_key="class", metadata=about("Of several classes, the one explained."))


class _FromModelSchema(Schema):
    request_id = fields.String(required=True, metadata=about("Finds this reply in the audit log."))
    model = fields.Nested(ModelIdentitySchema, required=True)
    notice = fields.String(required=True, metadata=about("Show this wherever a result is shown."))


class ScoresSchema(_FromModelSchema):
    results = fields.List(fields.Nested(ResultSchema), required=True)


class ExplanationsSchema(_FromModelSchema):
    results = fields.List(fields.Nested(ExplanationSchema), required=True)
