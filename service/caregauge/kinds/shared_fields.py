"""The fields that several kinds add to replies. The OpenAPI document can describe each name in only one way."""

from marshmallow import fields

from caregauge.wording import about


def unanswered() -> fields.List:
    return fields.List(
        fields.String(), metadata=about("The features that this score could have used, but that had no answer.")
    )
