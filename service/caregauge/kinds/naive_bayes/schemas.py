"""What naive Bayes adds to the service's replies."""

from typing import Any

from marshmallow import Schema, fields


def _about(description: str) -> dict[str, Any]:
    return {"description": description}


class NaiveBayesInterval(Schema):
    low = fields.Float(required=True)
    high = fields.Float(required=True)


class NaiveBayesQuestion(Schema):
    feature = fields.String(required=True)
    information_bits = fields.Float(metadata=_about("How much its answer is expected to tell about the outcome."))
    lowest_probability = fields.Float(metadata=_about("The lowest score that an answer to it would give."))
    highest_probability = fields.Float(metadata=_about("The highest score that an answer to it would give."))


class NaiveBayesLevel(Schema):
    answer = fields.String(metadata=_about("The level, or the bin of a quantity."))
    likelihood_cases = fields.Float(metadata=_about("The share of cases who give this answer."))
    likelihood_non_cases = fields.Float(metadata=_about("The share of non-cases who give this answer."))
    log_likelihood_ratio = fields.Float(metadata=_about("The natural logarithm of the ratio of the two shares."))


class NaiveBayesItem(Schema):
    feature = fields.String()
    weight = fields.Float(metadata=_about("What its log-likelihood ratio is multiplied by in a full record."))
    levels = fields.List(fields.Nested(NaiveBayesLevel))


class ScoreFields(Schema):
    """Nothing."""


class ExplanationFields(Schema):
    interval = fields.Nested(
        NaiveBayesInterval,
        allow_none=True,
        metadata=_about(
            "Naive Bayes: a 95% interval for the served probability, from the limited size of the training data. "
            "Null for imported tables, which have no counts."
        ),
    )
    unanswered = fields.List(fields.String(), metadata=_about("The items of this profile that were not answered."))
    ask_next = fields.List(
        fields.Nested(NaiveBayesQuestion), metadata=_about("Up to five unanswered items, the most informative first.")
    )


class ContributionFields(NaiveBayesLevel):
    answer = fields.Raw(  # type: ignore[assignment]
        allow_none=True, metadata={"type": ["string", "number"], **_about("The level's text, or the value.")}
    )
    bin = fields.String(metadata=_about("For a quantity, the range of values that the likelihoods are for."))
    weight = fields.Float(metadata=_about("What the log-likelihood ratio is multiplied by, beside the other answers."))
    offset = fields.Float(metadata=_about("This answer's share of the calibration offset, added to that product."))


class DescriptionFields(Schema):
    items = fields.List(fields.Nested(NaiveBayesItem), metadata=_about("Naive Bayes: the table of each used item."))
