"""What stacking adds to the service's replies."""

from marshmallow import Schema, fields

from caregauge.kinds import shapley_scorer
from caregauge.wording import about


class StackingVote(Schema):
    member = fields.String(required=True)
    probability = fields.Float(
        required=True,
        metadata=about("Its vote for the class explained. Not a risk: it is uncalibrated, and from balanced classes."),
    )
    likeliest = fields.String(required=True, metadata=about("The class that gets its largest vote."))


class ExplanationFields(shapley_scorer.ExplanationFields):
    votes = fields.List(fields.Nested(StackingVote), metadata=about("Stacking: what each member told the combiner."))


class DescriptionFields(shapley_scorer.DescriptionFields):
    members = fields.List(fields.String(), metadata=about("Stacking: the models under the combiner."))
    balanced = fields.Boolean(metadata=about("Stacking: whether the members were fitted with synthetic rows."))
