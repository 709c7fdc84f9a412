"""What a body sent to `/calibration` is read into, and the checks that JSON and tables share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from caregauge.api.calibration.schemas import LONGEST_LABEL
from caregauge.api.problems import MOST_FAULTS_LISTED, Problem
from caregauge.cases.batch import Cases, Fault
from caregauge.cases.features import fold
from caregauge.scoring.classes import class_codes
from caregauge.scoring.model import Model
from caregauge.validation.report import adds_up

UNKNOWN = -1
_YES_OR_NO = {"0": 0, "1": 1, "false": 0, "true": 1, "no": 0, "yes": 1}


@dataclass
class Submission:
    """One entry for each row, of either risks or cases to score."""

    outcomes: np.ndarray
    risks: np.ndarray | None = None
    cases: Cases | None = None
    risks_b: np.ndarray | None = None
    groups: dict[str, Sequence[Any]] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    row_numbers: np.ndarray | None = None
    """As a spreadsheet shows them, if the body was a table."""

    def require(self, holds: np.ndarray | np.bool_, name: str, message: str) -> None:
        self.faults += [Fault(row, name, message) for row in np.flatnonzero(~holds)[:MOST_FAULTS_LISTED].tolist()]

    def require_known_outcomes(self, name: str, codes: Mapping[str, int]) -> None:
        self.require(self.outcomes != UNKNOWN, name, f"Must be one of: {', '.join(codes)}.")

    def require_probabilities(self, name: str) -> None:
        assert self.risks is not None
        if self.risks.ndim == 1:
            self.require((self.risks >= 0) & (self.risks <= 1), name, "Must be a number from 0 to 1.")
        else:
            holds = ((self.risks >= 0) & (self.risks <= 1)).all(axis=1)
            self.require(holds, name, "Must be a number from 0 to 1 for each class.")
            self.require(adds_up(self.risks.clip(0, 1)) | ~holds, name, "The classes' probabilities must add up to 1.")

    def add_group(self, name: str, labels: Sequence[Any]) -> None:
        self.groups[name] = labels
        if unfit := {label for label in set(labels) if label is ... or len(str(label)) > LONGEST_LABEL}:
            holds = np.array([label not in unfit for label in labels])
            self.require(holds, name, f"A subgroup must be text of at most {LONGEST_LABEL} characters.")

    def refuse_faults(self) -> None:
        """Each message names its row, since a table's row is not its place among the cases."""
        first_faults: dict[tuple[int, str | None], str] = {}
        for case, name, message in self.faults:
            first_faults.setdefault((case or 0, name), message)
        if not first_faults:
            return
        faults = [
            Fault(case, name, f"Row {case + 1 if self.row_numbers is None else self.row_numbers[case]:,}: {message}")
            for (case, name), message in sorted(first_faults.items(), key=lambda fault: fault[0][0])
        ]
        where = f" (`{faults[0].field}`)" if faults[0].field else ""
        raise Problem("invalid_cases", f"No report was made. The first fault{where}: {faults[0].message}", faults)


def outcome_codes(model: Model | None, classes: Sequence[str] | None) -> dict[str, int]:
    """Each accepted spelling of an outcome, folded, with its class's index."""
    if model is None:
        codes = _YES_OR_NO if classes is None else {fold(name): code for code, name in enumerate(classes)}
        if classes is not None and len(codes) < len(classes):
            raise Problem("invalid_request", "Two of the `classes` have the same name.")
        return codes
    codes = class_codes(model.recipe.outcome, model.classes)
    # Where the data had 1 for "no" and 2 for "yes", a 1 must not also be able to mean "yes".
    clashes = any(_YES_OR_NO.get(text) != code for text, code in codes.items() if text in _YES_OR_NO or text.isdigit())
    return codes | _YES_OR_NO if model.two_classes and not clashes else codes


def coded(outcomes: Sequence[Any], codes: Mapping[str, int]) -> np.ndarray:
    by_value = {value: codes.get(fold(str(value)), UNKNOWN) for value in set(outcomes) if value is not None}
    by_value[None] = UNKNOWN
    return np.fromiter(map(by_value.__getitem__, outcomes), dtype=np.intp, count=len(outcomes))


def too_many_pairs(limit: int) -> Problem:
    detail = f"A request may hold at most {limit:,} pairs of a risk and an outcome, counting one for each class."
    return Problem("too_many_cases", detail)
