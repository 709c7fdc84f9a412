"""How much one request may ask."""

import os
from typing import Annotated

import msgspec

from caregauge.errors import CareGaugeError

Positive = Annotated[int, msgspec.Meta(gt=0)]


class Limits(msgspec.Struct, frozen=True):
    """Each is set by the environment variable of its name in capitals, after `CAREGAUGE_`."""

    max_cases: Positive = 10_000
    max_body_bytes: Positive = 32 * 2**20
    max_pairs: Positive = 1_000_000
    deadline_seconds: Positive = 30
    """How long a caller may take to send a request, or to read a reply."""

    @classmethod
    def from_environment(cls) -> "Limits":
        given = {}
        for name in cls.__struct_fields__:
            variable = f"CAREGAUGE_{name.upper()}"
            try:
                if os.environ.get(variable):
                    given[name] = msgspec.convert(os.environ[variable], Positive, strict=False)
            except msgspec.ValidationError:
                raise CareGaugeError(f"{variable} must be a whole number above 0.") from None
        return cls(**given)
