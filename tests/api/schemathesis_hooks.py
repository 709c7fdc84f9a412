"""The two things that the service's own document cannot say. A model's own document gets no such allowance."""

import schemathesis
from schemathesis.core.failures import AcceptedNegativeData
from schemathesis.openapi.checks import RejectedPositiveData

# Whether these are valid depends on the model that is named, on a table's contents, or on how arguments agree.
BEYOND_A_SCHEMA = ("score", "explain", "postCalibration", "getModelCard", "v2ModelInfer", "v2VersionInfer")
REFUSALS = ("invalid_cases", "invalid_request", "invalid_query", "malformed_body")


@schemathesis.hook
def filter_failure(context, failure, case, response):
    if isinstance(failure, RejectedPositiveData) and case.operation.definition.raw["operationId"] in BEYOND_A_SCHEMA:
        return response.json()["code"] not in REFUSALS
    if isinstance(failure, AcceptedNegativeData) and "partial=true" in response.request.url.lower():
        # With `partial`, a bad case is refused within a reply of 200.
        return b'"error":{"code":"invalid_cases"' not in response.content
    return True
