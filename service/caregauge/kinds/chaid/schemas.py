"""What a tree adds to the service's replies."""

from marshmallow import Schema, fields

from caregauge.kinds import shared_fields
from caregauge.wording import about


class ChaidInterval(Schema):
    low = fields.Float(required=True)
    high = fields.Float(required=True)


class ChaidSample(Schema):
    n = fields.Integer(metadata=about("The group's size in this sample."), required=True)
    events = fields.Integer(
        metadata=about("How many had the outcome; of several classes, the one explained."), required=True
    )
    rate = fields.Float(metadata=about("The observed rate, never adjusted."), required=True)
    low = fields.Float(metadata=about("The lower limit of the rate's exact 95% interval."), required=True)
    high = fields.Float(metadata=about("Its upper limit."), required=True)


class ChaidStep(Schema):
    feature = fields.String(required=True)
    rule = fields.String(metadata=about("The branch taken, in words."), required=True)
    risk = fields.Float(metadata=about("The probability after this step."), required=True)
    change = fields.Float(metadata=about("The change in probability at this step."), required=True)
    assumed = fields.Boolean(
        metadata=about("True if no training case here had this answer, so the largest branch was taken."), required=True
    )


class ChaidCondition(Schema):
    feature = fields.String(required=True)
    rule = fields.String(metadata=about("The condition in words."), required=True)
    levels = fields.List(fields.String(), metadata=about("Every level that meets it."))
    above = fields.Float(metadata=about("The answer is greater than this."))
    at_most = fields.Float(metadata=about("The answer is no greater than this."))
    takes_known = fields.Boolean(metadata=about("False if only an unknown answer meets it."), required=True)
    takes_unknown = fields.Boolean(metadata=about("Whether an unknown answer meets it."), required=True)


class ScoreFields(Schema):
    risk_group = fields.Integer(metadata=about("The tree's leaf, as numbered in the model's `risk_groups`."))


class _Samples(Schema):
    construction = fields.Nested(
        ChaidSample,
        metadata=about("The risk group among the cases that the tree was grown on: apparent, so optimistic."),
    )
    validation = fields.Nested(
        ChaidSample, metadata=about("The risk group among the held-out cases, unless too few to show.")
    )


class ChaidRiskGroup(_Samples):
    risk_group = fields.Integer(required=True)
    probability = fields.Float(metadata=about("The probability served, with two classes."))
    probabilities = fields.Dict(fields.String(), fields.Float(), metadata=about("The probabilities served, with more."))
    rules = fields.List(fields.Nested(ChaidCondition), metadata=about("A case in the group meets all."), required=True)


class ExplanationFields(_Samples):
    path = fields.List(fields.Nested(ChaidStep), metadata=about("The steps from the tree's root to the risk group."))
    interval = fields.Nested(
        ChaidInterval,
        metadata=about("The exact 95% interval of the risk group's construction rate, adjusted as the probability is."),
    )
    unanswered = shared_fields.unanswered()


class ContributionFields(Schema):
    rule = fields.String(metadata=about("What the tree's path requires of this feature, in words."))


class DescriptionFields(Schema):
    risk_groups = fields.List(fields.Nested(ChaidRiskGroup), metadata=about("The tree's leaves, with their rules."))
