"""What the audit log says of a score, an explanation or a denial."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np

from caregauge.audit.chain import AuditKey
from caregauge.scoring.model import Model, Results, Screened


class ModelIdentity(msgspec.Struct, frozen=True):
    name: str
    version: int
    status: str
    digest: str


class Scoring(msgspec.Struct, omit_defaults=True, gc=False):
    model: ModelIdentity
    case_ids: Sequence[str | None]
    answers_digest: str
    probabilities: list[Any]
    """One for each case, or one list in the order of `classes`. Null where a case was refused."""
    classes: Sequence[str] | None = None
    assumed_base_rate: float | None = None
    draft: bool = False


class Denial(msgspec.Struct, omit_defaults=True, gc=False):
    endpoint: str
    status: int
    code: str
    model: str | None = None


class Record(msgspec.Struct, omit_defaults=True, gc=False):
    event: str
    """`score`, `explain`, `calibration` or `denied`."""
    time: datetime
    request_id: str
    key: str
    actor: str | None = None
    reason: str | None = None
    scoring: Scoring | None = None
    denial: Denial | None = None


def now() -> datetime:
    return datetime.now(UTC)


def scoring(
    key: AuditKey, identity: ModelIdentity, model: Model, screened: Screened, results: Results, base_rate: float | None
) -> Scoring:
    digest = key.answers_digest(screened.cases.values.ravel().view(np.uint8).data)
    classes = None if model.two_classes else model.classes
    return Scoring(identity, screened.cases.ids, digest, results.probabilities.tolist(), classes, base_rate)
