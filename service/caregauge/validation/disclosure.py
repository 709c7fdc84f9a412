"""Where a report may divide people by risk without singling anybody out."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from caregauge.validation.tally import CutoffRule, Tally


class Divisions:
    """The positions at which a report has published counts, first come first served.

    Every table and curve draws on one set of positions, each at least `smallest_group` people from the next,
    so subtracting one table from another cannot isolate fewer people either.
    """

    def __init__(self, tally: Tally, smallest_group: int) -> None:
        self.tally = tally
        self.smallest_group = smallest_group
        self._people_below = [0, tally.n]

    def admit(self, position: int, however_few: bool = False) -> bool:
        people = int(self.tally.people_below[position])
        place = bisect_left(self._people_below, people)
        if self._people_below[place] == people:
            return True
        fewest = min(self._people_below[place] - people, people - self._people_below[place - 1])
        if fewest < self.smallest_group and not however_few:
            return False
        self._people_below.insert(place, people)
        return True

    def admit_near(self, position: int) -> int:
        """This position if it can be admitted, and otherwise the nearest one that has been."""
        if self.admit(position):
            return position
        people = self.tally.people_below[position]
        nearest = min(self._people_below, key=lambda admitted: abs(admitted - people))
        return int(np.searchsorted(self.tally.people_below, nearest))

    def admissible(self) -> NDArray[np.bool_]:
        """For every position, whether `admit` would take it."""
        below = self.tally.people_below
        allowed = np.ones(len(below), dtype=bool)
        for people in self._people_below:
            allowed[
                slice(*np.searchsorted(below, [people - self.smallest_group + 1, people + self.smallest_group]))
            ] = 0
        allowed[np.searchsorted(below, self._people_below)] = True
        return allowed

    def cutoff_at(self, position: int, rule: CutoffRule = "above") -> float:
        """A cutoff that divides here: the neighbouring risk, or a rounder number if few people have that risk."""
        risks = self.tally.risks
        level = position - 1 if rule == "above" else position
        if not 0 <= level < len(risks):
            return 0.0 if level < 0 else 1.0
        if self.tally.people[level] < self.smallest_group:
            low = risks[position - 1] if position else 0.0
            high = risks[position] if position < len(risks) else 1.0
            for digits in range(1, 17):
                if low < (rounded := round(float(low + high) / 2, digits)) < high:
                    return rounded
        return float(risks[level])


def withheld_reason(smallest_group: int) -> str:
    return f"withheld, since it would set apart fewer than {smallest_group} people"
