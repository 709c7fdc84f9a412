"""The shapes of the Open Inference Protocol, for the OpenAPI document."""

from marshmallow import Schema, fields, validate

from caregauge.api.schemas import FaultSchema, ProblemSchema, ScoreQuery
from caregauge.cases.batch import LONGEST_ID
from caregauge.cases.tensor_request import DATATYPES
from caregauge.wording import about

_NAME = validate.Length(max=LONGEST_ID)


class InferQuery(Schema):
    base_rate = ScoreQuery().fields["base_rate"]


class TensorParametersSchema(Schema):
    binary_data_size = fields.Integer(
        allow_none=True, validate=validate.Range(0), metadata=about("The bytes that follow the JSON, in place of data.")
    )
    binary_data = fields.Boolean(allow_none=True, metadata=about("Asks for an output as bytes."))
    content_type = fields.String(allow_none=True, metadata=about("Has no effect."))


class InferParametersSchema(Schema):
    binary_data_output = fields.Boolean(metadata=about("Asks for every output as bytes."))
    content_type = fields.String(allow_none=True, metadata=about("Has no effect."))
    priority = fields.Integer(allow_none=True, metadata=about("Has no effect."))
    timeout = fields.Integer(allow_none=True, metadata=about("Has no effect."))


class WantedOutputSchema(Schema):
    name = fields.String(required=True, validate=_NAME)
    parameters = fields.Nested(TensorParametersSchema, allow_none=True)


class InputTensorSchema(WantedOutputSchema):
    datatype = fields.String(required=True, validate=validate.OneOf(DATATYPES))
    shape = fields.List(fields.Integer(validate=validate.Range(1)), required=True, validate=validate.Length(1, 2))
    data = fields.List(
        fields.Raw(allow_none=True), allow_none=True, metadata=about("Row by row, flat or nested. Null is unknown.")
    )


class InferRequestSchema(Schema):
    id = fields.String(allow_none=True, validate=_NAME, metadata=about("Comes back unchanged."))
    inputs = fields.List(fields.Nested(InputTensorSchema), required=True, validate=validate.Length(min=1))
    outputs = fields.List(fields.Nested(WantedOutputSchema), allow_none=True, metadata=about("All, if left out."))
    parameters = fields.Nested(InferParametersSchema, allow_none=True)
    model_name = fields.String(allow_none=True, validate=_NAME, metadata=about("If given, the name in the path."))


class TensorDescriptionSchema(Schema):
    name = fields.String(required=True)
    datatype = fields.String(required=True)
    shape = fields.List(fields.Integer(), required=True)


class OutputTensorSchema(TensorDescriptionSchema):
    data = fields.List(fields.Raw(), required=True)


class InferReplySchema(Schema):
    model_name = fields.String(required=True)
    model_version = fields.String(required=True)
    id = fields.String(required=True)
    parameters = fields.Dict(
        fields.String(),
        fields.String(),
        required=True,
        metadata=about("`request_id`, `status`, `digest`, `notice`, and `classes` as a JSON list."),
    )
    outputs = fields.List(fields.Nested(OutputTensorSchema), required=True)


class ProtocolModelSchema(Schema):
    name = fields.String(required=True)
    versions = fields.List(fields.String(), required=True)
    platform = fields.String(required=True)
    inputs = fields.List(fields.Nested(TensorDescriptionSchema), required=True)
    outputs = fields.List(fields.Nested(TensorDescriptionSchema), required=True)
    properties = fields.Dict(fields.String(), fields.String(), required=True)


class ProtocolServerSchema(Schema):
    name = fields.String(required=True)
    version = fields.String(required=True)
    extensions = fields.List(fields.String(), required=True)


class ProtocolHealthSchema(Schema):
    live = fields.Boolean(required=True)
    ready = fields.Boolean()


class ProtocolReadinessSchema(Schema):
    name = fields.String(required=True)
    ready = fields.Boolean(required=True)


class ProtocolErrorSchema(Schema):
    error = fields.String(required=True)
    code = ProblemSchema().fields["code"]
    request_id = fields.String(required=True)
    errors = fields.List(fields.Nested(FaultSchema), required=True)
