"""What stacking adds to the service's replies."""

from typing import Any

from marshmallow import Schema, fields


def _about(description: str) -> dict[str, Any]:
    return {"description": description}


class StackingVote(Schema):
    member = fields.String(required=True)
    probability = fields.Float(
        required=True,
        metadata=_about("Its vote for the class explained. Not a risk: it is uncalibrated, and from balanced classes."),
    )
    likeliest = fields.String(required=True, metadata=_about("The class that gets its largest vote."))


class ScoreFields(Schema):
    """Nothing."""


class ExplanationFields(Schema):
    votes = fields.List(fields.Nested(StackingVote), metadata=_about("Stacking: what each member told the combiner."))
    exact = fields.Boolean(metadata=_about("Stacking: whether the Shapley values are exact, and not sampled."))
    unanswered = fields.List(fields.String(), metadata=_about("The used features that were unknown."))


class ContributionFields(Schema):
    answer = fields.Raw(
        allow_none=True, metadata={"type": ["string", "number"], **_about("The level's text, or the value.")}
    )
    standard_error = fields.Float(metadata=_about("Stacking: the sampling error of a Shapley value, or 0 if exact."))


class DescriptionFields(Schema):
    members = fields.List(fields.String(), metadata=_about("Stacking: the models under the combiner."))
    balanced = fields.Boolean(metadata=_about("Stacking: whether the members were fitted with synthetic rows."))
    reference_cases = fields.Integer(metadata=_about("Stacking: how many made-up cases explanations start from."))
