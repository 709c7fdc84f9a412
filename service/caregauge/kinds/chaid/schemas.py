"""What a tree adds to the service's replies."""

from typing import Any

from marshmallow import Schema, fields


def _about(description: str, **options: Any) -> dict[str, Any]:
    return {"metadata": {"description": description}, **options}


class ChaidInterval(Schema):
    low = fields.Float(required=True)
    high = fields.Float(required=True)


class ChaidSample(Schema):
    n = fields.Integer(**_about("The group's size in this sample.", required=True))
    events = fields.Integer(**_about("How many had the outcome; of several classes, the one explained.", required=True))
    rate = fields.Float(**_about("The observed rate, never adjusted.", required=True))
    low = fields.Float(**_about("The lower limit of the rate's exact 95% interval.", required=True))
    high = fields.Float(**_about("Its upper limit.", required=True))


class ChaidStep(Schema):
    feature = fields.String(required=True)
    rule = fields.String(**_about("The branch taken, in words.", required=True))
    risk = fields.Float(**_about("The probability after this step.", required=True))
    change = fields.Float(**_about("The change in probability at this step.", required=True))
    assumed = fields.Boolean(
        **_about("True if no training case here had this answer, so the largest branch was taken.", required=True)
    )


class ChaidCondition(Schema):
    feature = fields.String(required=True)
    rule = fields.String(**_about("The condition in words.", required=True))
    levels = fields.List(fields.String(), **_about("Every level that meets it."))
    above = fields.Float(**_about("The answer is greater than this."))
    at_most = fields.Float(**_about("The answer is no greater than this."))
    takes_known = fields.Boolean(**_about("False if only an unknown answer meets it.", required=True))
    takes_unknown = fields.Boolean(**_about("Whether an unknown answer meets it.", required=True))


class ScoreFields(Schema):
    risk_group = fields.Integer(**_about("The tree's leaf, as numbered in the model's `risk_groups`."))


class _Samples(Schema):
    construction = fields.Nested(
        ChaidSample, **_about("The risk group among the cases that the tree was grown on: apparent, so optimistic.")
    )
    validation = fields.Nested(
        ChaidSample, **_about("The risk group among the held-out cases, unless too few to show.")
    )


class ChaidRiskGroup(_Samples):
    risk_group = fields.Integer(required=True)
    probability = fields.Float(**_about("The probability served, with two classes."))
    probabilities = fields.Dict(fields.String(), fields.Float(), **_about("The probabilities served, with more."))
    rules = fields.List(fields.Nested(ChaidCondition), **_about("A case in the group meets all.", required=True))


class ExplanationFields(_Samples):
    path = fields.List(fields.Nested(ChaidStep), **_about("The steps from the tree's root to the risk group."))
    interval = fields.Nested(
        ChaidInterval,
        **_about("The exact 95% interval of the risk group's construction rate, adjusted as the probability is."),
    )
    unanswered = fields.List(fields.String(), **_about("The features on the path that had no answer."))


class ContributionFields(Schema):
    answer = fields.Raw(
        allow_none=True, metadata={"type": ["string", "number"], "description": "The level's text, or the value."}
    )
    rule = fields.String(**_about("What the tree's path requires of this feature, in words."))


class DescriptionFields(Schema):
    risk_groups = fields.List(fields.Nested(ChaidRiskGroup), **_about("The tree's leaves, with their rules."))
