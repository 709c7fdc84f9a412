"""What the linear SVM adds to the service's replies."""

from marshmallow import Schema, fields

from caregauge.kinds import shared_fields
from caregauge.wording import about


class SvmStability(Schema):
    selection_frequency = fields.Float(metadata=about("The share of the ensemble's models that use it. Descriptive."))
    sign_consistency = fields.Float(
        metadata=about("From 0 to 1, which is every model using it with the same sign. Descriptive.")
    )
    cross_validation_ratio = fields.Float(
        metadata=about(
            "Its mean weight over its spread between models, as in NeuroMiner 1.05. Descriptive: it is no z-score. "
            "Null if the weight does not vary."
        ),
        allow_none=True,
    )
    p_value = fields.Float(
        metadata=about(
            "From the permutation test of whether its contribution separates held-out cases from controls, "
            "corrected across features. Null if no test was run."
        ),
        allow_none=True,
    )


class SvmTerm(Schema):
    weight = fields.Float(
        metadata=about(
            "Linear SVM: log odds for each unit of a quantity or step of an ordinal, or for having this level. "
            "Null for an unknown category."
        ),
        allow_none=True,
    )
    centre = fields.Float(
        metadata=about("The value that contributes nothing: the training mean. Null for a category."), allow_none=True
    )
    stability = fields.Nested(
        SvmStability,
        metadata=about("How alike the ensemble's models weight it. Null for imported weights."),
        allow_none=True,
    )


class SvmWeight(SvmTerm):
    feature = fields.String(required=True)
    level = fields.String(metadata=about("For a category, the level that the weight is for."))


class ScoreFields(Schema):
    decision_score = fields.Float(
        metadata=about(
            "Linear SVM: above 0 is on the cases' side of the boundary. No base rate or recalibration changes it."
        )
    )


class ExplanationFields(Schema):
    unanswered = shared_fields.unanswered()


ContributionFields = SvmTerm


class DescriptionFields(Schema):
    weights = fields.List(fields.Nested(SvmWeight), metadata=about("Linear SVM: the served weight vector."))
