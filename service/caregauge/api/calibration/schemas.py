"""The queries, bodies and replies of `/calibration`."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from caregauge.api.calibration.report_schemas import ProfileFiguresSchema, ReportSchema, SplitsSchema, StatisticSchema
from caregauge.api.schemas import LARGEST_NUMBER, ModelIdentitySchema, ModelQuery, VersionQuery
from caregauge.cases.json_body import CaseSchema
from caregauge.wording import about

MOST_CUTOFFS = 50
MOST_PREVALENCES = 20
MOST_GROUP_COLUMNS = 10
MOST_CLASSES = 50
LONGEST_LABEL = 200

_OUTCOME_TYPES = ["integer", "boolean", "string"]
_LABEL = {"type": ["string", "number", "boolean", "null"], "maxLength": LONGEST_LABEL}
_LABELS = {"type": "array", "items": _LABEL}


def first_message(messages: Any) -> str:
    """A list's messages are keyed by the place of each item."""
    return first_message(next(iter(messages.values()))) if isinstance(messages, dict) else " ".join(messages)


class _Number(fields.Float):
    """A JSON number. Text that looks like one is refused, as it is in answers."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(value, str):
            raise self.make_error("invalid")
        return super()._deserialize(value, *arguments, **options)


class _CommaList(fields.String):
    """A list in a query, such as `0.1,0.2`."""

    def __init__(self, items: fields.List) -> None:
        super().__init__(metadata=about(f"{items.metadata['description']} Separate them with commas."))
        self._items = items

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return self._items.deserialize([item.strip() for item in value.split(",")])
        except ValidationError as error:
            raise ValidationError(first_message(error.messages)) from None


class _RiskGroups(fields.Raw):
    def __init__(self, number: type[fields.Float], **options: Any) -> None:
        super().__init__(**options)
        self._number = number(validate=validate.Range(2, 1000))

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if value == "distinct":
            return value
        count = self._number.deserialize(value)
        if count % 1:
            raise ValidationError("Must be a whole number.")
        return int(count)


def _name(description: str | None = None) -> fields.String:
    return fields.String(validate=validate.Length(1, LONGEST_LABEL), metadata=about(description) if description else {})


def _list(item: fields.Field, most: int, description: str, fewest: int = 0) -> fields.List:
    return fields.List(item, validate=validate.Length(fewest, most), metadata=about(description))


def _options(number: type[fields.Float]) -> dict[str, Any]:
    share = number(validate=validate.Range(0, 1, min_inclusive=False, max_inclusive=False))
    return {
        "cutoffs": _list(number(validate=validate.Range(0, 1)), MOST_CUTOFFS, "The rows of the cutoff table."),
        "cutoff_rule": fields.String(
            validate=validate.OneOf(["above", "at_or_above"]), metadata=about("Who is referred. By default, above.")
        ),
        "prevalences": _list(share, MOST_PREVALENCES, "Assumed prevalences, for the predictive values."),
        "miss_cost": number(
            validate=validate.Range(0, 1e6, min_inclusive=False),
            metadata=about("How many false alarms one miss is worth, to name the cheapest cutoff."),
        ),
        "risk_groups": _RiskGroups(
            number,
            metadata=about(
                "How many quantile groups the calibration table has, or `distinct` for one for each risk.",
                oneOf=[{"type": "integer", "minimum": 2, "maximum": 1000}, {"type": "string", "enum": ["distinct"]}],
            ),
        ),
        "classes": _list(_name(), MOST_CLASSES, "Without a model, the names of several classes.", fewest=2),
    }


OptionsSchema = Schema.from_dict(_options(_Number), name="OptionsSchema")
_QueryOptions: Any = Schema.from_dict(
    {name: _CommaList(one) if isinstance(one, fields.List) else one for name, one in _options(fields.Float).items()}
)


class StoredReportQuery(ModelQuery):
    validation = fields.Integer(
        validate=validate.Range(1, LARGEST_NUMBER),
        metadata=about("An attached validation, from 1, in place of the first report."),
    )


class NewReportQuery(VersionQuery, _QueryOptions):
    model = fields.String(metadata=about("Scores the body's labelled cases. Without it, the body holds risks."))
    outcome_column = _name("In a table, the outcome's column. By default `outcome`, or the model's own.")
    risk_column = _name("In a table without a model, the risk's column. By default `risk`.")
    compare_column = _name("In a table, a score to compare with. By default `risk_b`, or the model's own.")
    group_columns = _CommaList(
        _list(_name(), MOST_GROUP_COLUMNS, "In a table, the subgroups. By default `group`, or the model's own.")
    )


def _risks(description: str, allow_none: bool) -> fields.List:
    shape = {"type": ["number", "array"], "items": {"type": "number"}}
    return fields.List(fields.Raw(allow_none=allow_none, metadata=shape), metadata=about(description))


class LabelledCaseSchema(CaseSchema):
    outcome = fields.Raw(required=True, metadata=about("As in the training data, or 0 or 1.", type=_OUTCOME_TYPES))
    risk_b = fields.Float(allow_none=True, metadata=about("Another score to compare with, on any scale."))
    groups = fields.Raw(
        metadata=about(
            "This case's subgroups, by name.",
            type="object",
            additionalProperties=_LABEL,
            maxProperties=MOST_GROUP_COLUMNS,
        )
    )


class CalibrationRequestSchema(OptionsSchema):  # type: ignore[misc, valid-type]
    """Either `outcomes` and `risks`, with one entry for each person, or with a model, `cases`."""

    outcomes = fields.List(
        fields.Raw(metadata={"type": _OUTCOME_TYPES}), metadata=about("0 or 1, or the name of one of `classes`.")
    )
    risks = _risks("From 0 to 1. With `classes`, each is a list in their order.", allow_none=False)
    risks_b = _risks("Another model's risks, or an instrument's score on any scale. Null is a gap.", allow_none=True)
    groups = fields.Raw(
        metadata=about(
            "Each person's subgroup, or several such lists by name.",
            oneOf=[_LABELS, {"type": "object", "additionalProperties": _LABELS}],
        )
    )
    cases = fields.List(fields.Nested(LabelledCaseSchema), validate=validate.Length(min=1))


class ReportDataSchema(Schema):
    digest = fields.String(required=True, metadata=about("SHA-256 of the data."))
    rows = fields.Integer(required=True)
    left_out = fields.Dict(fields.String(), fields.Integer(), metadata=about("How many rows, by reason."))
    outcome = fields.String(required=True, metadata=about("The outcome's column."))
    compared_with = fields.String(allow_none=True)
    synthetic = fields.Boolean()
    required_with_gaps = fields.List(fields.String())
    seen_in_fitting = fields.Boolean(metadata=about("The version was fitted on these rows, so they prove nothing."))


class AttachedValidationSchema(Schema):
    validation = fields.Integer(required=True)
    time = fields.String(required=True)
    by = fields.String(required=True)
    reason = fields.String(required=True)
    evidence = fields.Boolean(required=True, metadata=about("Whether it can support approval."))


class RecalibratedProfileSchema(Schema):
    profile = fields.Dict(fields.String(), fields.String(), required=True)
    n = fields.Integer(required=True)
    intercept = fields.Float(required=True)
    slope = fields.Float(required=True)
    class_intercepts = fields.List(fields.Float(), required=True)


class RecalibrationSchema(Schema):
    parent = fields.Integer(required=True, metadata=about("The version that was recalibrated."))
    profiles = fields.List(fields.Nested(RecalibratedProfileSchema), required=True)
    before = fields.Nested(ProfileFiguresSchema, required=True, metadata=about("The parent, on the same people."))


class NewReportSchema(ReportSchema):
    request_id = fields.String(required=True)
    method = fields.String(required=True, metadata=about("How the figures were obtained."))
    model = fields.Nested(ModelIdentitySchema)
    notice = fields.String()


class DecisionsSchema(Schema):
    """How often professionals departed from the logged scores."""

    n = fields.Integer(required=True)
    cutoff = fields.Float(required=True)
    departed = fields.Nested(StatisticSchema, required=True)
    acted_at_or_below_cutoff = fields.Integer(required=True)
    not_acted_above_cutoff = fields.Integer(required=True)


class StoredReportSchema(NewReportSchema):
    data = fields.Nested(ReportDataSchema, required=True)
    validation = fields.Integer(required=True, allow_none=True, metadata=about("Which attached validation this is."))
    validations = fields.List(fields.Nested(AttachedValidationSchema), required=True)
    splits = fields.Nested(SplitsSchema, allow_none=True)
    profiles = fields.List(fields.Nested(ProfileFiguresSchema))
    recalibration = fields.Nested(RecalibrationSchema)
    decisions = fields.Nested(DecisionsSchema)
