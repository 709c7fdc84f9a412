"""What naive Bayes adds to the service's replies."""

from marshmallow import Schema, fields

from caregauge.kinds import shared_fields
from caregauge.wording import about


class NaiveBayesInterval(Schema):
    low = fields.Float(required=True)
    high = fields.Float(required=True)


class NaiveBayesQuestion(Schema):
    feature = fields.String(required=True)
    information_bits = fields.Float(metadata=about("How much its answer is expected to tell about the outcome."))
    lowest_probability = fields.Float(metadata=about("The lowest score that an answer to it would give."))
    highest_probability = fields.Float(metadata=about("The highest score that an answer to it would give."))


class _Likelihoods(Schema):
    likelihood_cases = fields.Float(metadata=about("The share of cases who give this answer."))
    likelihood_non_cases = fields.Float(metadata=about("The share of non-cases who give this answer."))
    log_likelihood_ratio = fields.Float(metadata=about("The natural logarithm of the ratio of the two shares."))


class NaiveBayesLevel(_Likelihoods):
    answer = fields.String(metadata=about("The level, or the bin of a quantity."))


class NaiveBayesItem(Schema):
    feature = fields.String()
    weight = fields.Float(metadata=about("What its log-likelihood ratio is multiplied by in a full record."))
    levels = fields.List(fields.Nested(NaiveBayesLevel))


class ExplanationFields(Schema):
    interval = fields.Nested(
        NaiveBayesInterval,
        allow_none=True,
        metadata=about(
            "Naive Bayes: a 95% interval for the served probability, from the limited size of the training data. "
            "Null for imported tables, which have no counts."
        ),
    )
    unanswered = shared_fields.unanswered()
    ask_next = fields.List(
        fields.Nested(NaiveBayesQuestion), metadata=about("Up to five unanswered items, the most informative first.")
    )


class ContributionFields(_Likelihoods):
    bin = fields.String(metadata=about("For a quantity, the range of values that the likelihoods are for."))
    weight = fields.Float(metadata=about("What the log-likelihood ratio is multiplied by, beside the other answers."))
    offset = fields.Float(metadata=about("This answer's share of the calibration offset, added to that product."))


class DescriptionFields(Schema):
    items = fields.List(fields.Nested(NaiveBayesItem), metadata=about("Naive Bayes: the table of each used item."))
