"""What stacking adds to the service's replies."""

from typing import Any

from marshmallow import Schema, fields

from caregauge.kinds import shapley_scorer


def _about(description: str) -> dict[str, Any]:
    return {"description": description}


class StackingVote(Schema):
    member = fields.String(required=True)
    probability = fields.Float(
        required=True,
        metadata=_about("Its vote for the class explained. Not a risk: it is uncalibrated, and from balanced classes."),
    )
    likeliest = fields.String(required=True, metadata=_about("The class that gets its largest vote."))


class ExplanationFields(shapley_scorer.ExplanationFields):
    votes = fields.List(fields.Nested(StackingVote), metadata=_about("Stacking: what each member told the combiner."))


class DescriptionFields(shapley_scorer.DescriptionFields):
    members = fields.List(fields.String(), metadata=_about("Stacking: the models under the combiner."))
    balanced = fields.Boolean(metadata=_about("Stacking: whether the members were fitted with synthetic rows."))
