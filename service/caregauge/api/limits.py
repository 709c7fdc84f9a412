"""How much one request may ask."""

import os
from typing import TYPE_CHECKING, Annotated

import msgspec

from caregauge.errors import CareGaugeError

if TYPE_CHECKING:  # The master process reads the limits too, and stays free of NumPy.
    from caregauge.scoring.model import Model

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

    def cases_to_score(self, model: "Model") -> int:
        """Fewer for a very wide model, since an answer that is left out takes memory but no room in the body."""
        return min(self.max_cases, self.max_body_bytes // (2 * len(model.features)) or 1)

    def cases_to_explain(self, model: "Model") -> int:
        most = self.max_body_bytes // (32 * len(model.features)) or 1
        return min(self.max_cases, model.scorer_type.explain_limit, most)
