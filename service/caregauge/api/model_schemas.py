"""The shapes of `/models`."""

from typing import get_args

from marshmallow import Schema, fields, validate

from caregauge.api.schemas import STATUSES, added_by_kinds
from caregauge.cases.features import FeatureType
from caregauge.wording import about


class FeatureSchema(Schema):
    name = fields.String(required=True)
    type = fields.String(required=True, validate=validate.OneOf(get_args(FeatureType)))
    levels = fields.List(fields.String(), required=True, allow_none=True)
    required = fields.Boolean(required=True, metadata=about("In any profile. `profiles` says in which."))
    used = fields.Boolean(required=True, metadata=about("An answer that is not used is checked, then ignored."))
    open = fields.Boolean(required=True, metadata=about("Whether a level outside `levels` is scored as unknown."))
    min = fields.Float(required=True, allow_none=True)
    max = fields.Float(required=True, allow_none=True)
    date_order = fields.String(required=True, allow_none=True)
    parts = fields.List(fields.String(), required=True, metadata=about("The parts of a date that the model sees."))
    extract = fields.String(required=True, allow_none=True, metadata=about("Finds the level within the answer."))
    label = fields.String(required=True, allow_none=True)
    theme = fields.String(required=True, allow_none=True)


class ProfileSchema(Schema.from_dict(added_by_kinds("DescriptionFields"))):  # type: ignore[misc]
    profile = fields.Dict(fields.String(), fields.String(), required=True, metadata=about("The answers that pick it."))
    base_rates = fields.Dict(fields.String(), fields.Float(), required=True)
    used = fields.List(fields.String(), required=True)
    required = fields.List(fields.String(), required=True)


class ApprovalSchema(Schema):
    by = fields.String(required=True)
    reason = fields.String(required=True)
    time = fields.String(required=True)


class VersionSchema(Schema):
    version = fields.Integer(required=True)
    status = fields.String(required=True, validate=validate.OneOf(STATUSES))
    digest = fields.String(required=True)
    created = fields.String(required=True)
    suspended = fields.Boolean(required=True)
    available = fields.Boolean(required=True, metadata=about("False if it is suspended or has failed to load."))
    approval = fields.Nested(ApprovalSchema, required=True, allow_none=True)
    validations = fields.Integer(required=True, metadata=about("How many were attached after it was stored."))
    origin = fields.String(required=True, validate=validate.OneOf(("trained", "imported", "recalibrated")))
    evaluated = fields.Boolean(required=True, metadata=about("False for an import with no local validation."))


class ModelSummarySchema(VersionSchema):
    """Describes the default version or, where there is none, the latest."""

    name = fields.String(required=True)
    kind = fields.String(required=True)
    purpose = fields.String(required=True)
    population = fields.String(required=True)
    limitations = fields.List(fields.String(), required=True)
    research_only = fields.Boolean(required=True)
    notice = fields.String(required=True)
    promoted = fields.Integer(required=True, allow_none=True, metadata=about("The version that answers by default."))
    versions = fields.List(fields.Nested(VersionSchema), required=True, metadata=about("Those this key may use."))


class ModelListSchema(Schema):
    models = fields.List(fields.Nested(ModelSummarySchema), required=True)


class ModelDetailSchema(ModelSummarySchema):
    outcome = fields.String(required=True)
    classes = fields.List(fields.String(), required=True, metadata=about("Of two, the second is the outcome."))
    cutoff = fields.Float(required=True, allow_none=True)
    bands = fields.Dict(fields.String(), fields.Float(), required=True, metadata=about("Where each band starts."))
    features = fields.List(fields.Nested(FeatureSchema), required=True)
    profiles = fields.List(fields.Nested(ProfileSchema), required=True, metadata=about("One, if there is no profile."))
    max_cases = fields.Integer(required=True)
    max_explained_cases = fields.Integer(required=True)
