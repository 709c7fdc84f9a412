"""People counted by distinct risk. One sort serves every statistic, and row order cannot matter."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caregauge.validation.statistic import Floats, dot

CutoffRule = Literal["above", "at_or_above"]


@dataclass(frozen=True)
class Tally:
    """A level is one distinct risk. Position i is the gap below level i, so there is one more than levels."""

    risks: Floats
    """Ascending."""
    people: Floats
    """Counts are floats, since their products overflow 64-bit integers."""
    events: Floats

    @classmethod
    def of(cls, outcomes: ArrayLike, scores: ArrayLike) -> Self:
        # Two plain sorts are several times faster than one argsort.
        scores = np.asarray(scores, dtype=np.float64)
        risks, people = np.unique(scores, return_counts=True)
        event_levels = np.searchsorted(risks, np.sort(scores[np.asarray(outcomes, dtype=bool)]))
        events = np.bincount(event_levels, minlength=len(risks))
        return cls(risks + 0.0, people.astype(np.float64), events.astype(np.float64))

    @cached_property
    def non_events(self) -> Floats:
        return self.people - self.events

    @cached_property
    def people_below(self) -> Floats:
        return np.concatenate(([0.0], np.cumsum(self.people)))

    @cached_property
    def events_below(self) -> Floats:
        return np.concatenate(([0.0], np.cumsum(self.events)))

    @cached_property
    def non_events_below(self) -> Floats:
        return self.people_below - self.events_below

    @cached_property
    def expected_events(self) -> float:
        return dot(self.people, self.risks)

    @property
    def n(self) -> int:
        return int(self.people_below[-1])

    @property
    def event_count(self) -> int:
        return int(self.events_below[-1])

    @property
    def non_event_count(self) -> int:
        return self.n - self.event_count

    @property
    def prevalence(self) -> float:
        return self.event_count / self.n

    @property
    def mean_risk(self) -> float:
        return self.expected_events / self.n

    @property
    def has_both_classes(self) -> bool:
        return 0 < self.event_count < self.n

    def position(self, cutoff: float, rule: CutoffRule) -> int:
        """The levels from this position up are referred."""
        return int(np.searchsorted(self.risks, cutoff, side="right" if rule == "above" else "left"))

    def level_of_rank(self, ranks: ArrayLike) -> NDArray[Any]:
        """The level of the people at these places, from 0, in order of risk."""
        return np.searchsorted(self.people_below, ranks, side="right") - 1

    def uncertain(self) -> "Tally":
        """Without risks of exactly 0 or 1, which have no log odds."""
        levels = slice(self.position(0, "above"), self.position(1, "at_or_above"))
        if levels == slice(0, len(self.risks)):
            return self
        return Tally(self.risks[levels], self.people[levels], self.events[levels])
