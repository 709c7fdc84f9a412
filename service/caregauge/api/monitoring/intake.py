"""What a request leaves for monitoring. This part runs before the reply is sent, so it only counts and keeps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from caregauge.api.call import Activity, Call
from caregauge.api.problems import MOST_FAULTS_LISTED
from caregauge.audit.records import ModelIdentity
from caregauge.cases.batch import is_scored

MOST_BYTES = 4 * 2**20
MOST_CASES = 512
MOST_REQUESTS = 256
"""Between two rounds of bulk work, a version keeps about so many cases and requests. The rest are only counted."""
_MOST_FIELDS = 4_096
_BYTES_BESIDE_ANSWERS = 1_000
"""A generous allowance for a case's id and score, and the objects that hold them."""

_random = np.random.default_rng()


class Sample(NamedTuple):
    ids: Sequence[str | None]
    values: np.ndarray
    probabilities: np.ndarray
    assumed_base_rates: np.ndarray
    """NaN where the caller gave none."""

    def take(self, rows: np.ndarray) -> "Sample":
        ids = [self.ids[row] for row in rows.tolist()]
        return Sample(ids, self.values[rows], self.probabilities[rows], self.assumed_base_rates[rows])


class _Kept(NamedTuple):
    ids: Sequence[str | None]
    activity: Activity

    def thinned(self, most: int) -> "_Kept":
        ids, activity = self
        if len(ids) <= most or activity.probabilities is None:
            return self
        rows = _random.choice(len(ids), most, replace=False)
        few = activity._replace(values=activity.values[rows], probabilities=activity.probabilities[rows])
        return _Kept([ids[row] for row in rows.tolist()], few)


@dataclass(slots=True)
class Traffic:
    """One version's."""

    model: ModelIdentity
    cases: int = 0
    refused: int = 0
    faults: Counter[str | None] = field(default_factory=Counter)
    pinned: bool = False
    kept: list[tuple[Sequence[str | None], Activity]] = field(default_factory=list)
    kept_cases: int = 0

    def sample(self) -> Sample:
        """The kept cases that were scored. There must be some kept."""
        self.kept[-1] = _Kept(*self.kept[-1]).thinned(MOST_CASES)  # Only the last can be large.
        activities = [activity for _, activity in self.kept]
        base_rates = np.array([activity.base_rate for activity in activities], dtype=float)
        sample = Sample(
            [name for ids, _ in self.kept for name in ids],
            np.concatenate([activity.values for activity in activities]),
            np.concatenate([activity.probabilities for activity in activities]),
            base_rates.repeat([len(ids) for ids, _ in self.kept]),
        )
        scored = is_scored(sample.probabilities)
        return sample if scored.all() else sample.take(np.flatnonzero(scored))


class Intake:
    def __init__(self) -> None:
        self.traffic: dict[str, Traffic] = {}
        self.bytes_kept = 0

    def add(self, call: Call, activity: Activity) -> None:
        traffic = self.traffic.get(activity.model.digest)
        if traffic is None:
            traffic = self.traffic[activity.model.digest] = Traffic(activity.model)
        count = len(activity.values)
        traffic.cases += count
        if "version" in call.query:
            traffic.pinned = True
        if activity.faults:
            activity = _count_faults(traffic, activity)
        if traffic.kept_cases >= MOST_CASES or len(traffic.kept) >= MOST_REQUESTS or activity.probabilities is None:
            return
        ids = call.record.scoring.case_ids if call.record and call.record.scoring else [None] * count
        case_bytes = 8 * activity.values.shape[1] + _BYTES_BESIDE_ANSWERS
        room = (MOST_BYTES - self.bytes_kept) // case_bytes
        if room:
            if count > room:
                count = min(room, MOST_CASES)
                ids, activity = _Kept(ids, activity).thinned(count)
            traffic.kept.append((ids, activity))
            traffic.kept_cases += count
            self.bytes_kept += count * case_bytes

    def take(self) -> list[Traffic]:
        taken, self.traffic, self.bytes_kept = list(self.traffic.values()), {}, 0
        return taken


def _count_faults(traffic: Traffic, activity: Activity) -> Activity:
    scored = 0 if activity.probabilities is None else np.count_nonzero(is_scored(activity.probabilities))
    traffic.refused += len(activity.values) - int(scored)
    faults = activity.faults[:MOST_FAULTS_LISTED]
    if len(traffic.faults) < _MOST_FIELDS:  # Callers can make up names without end.
        traffic.faults.update(map(attrgetter("field"), faults))
    else:
        traffic.faults[None] += len(faults)
    return activity._replace(faults=())
