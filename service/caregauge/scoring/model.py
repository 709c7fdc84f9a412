"""A model of any kind. HTTP, the command line and validation all score through this."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from caregauge import kinds
from caregauge.cases.batch import Cases, Fault
from caregauge.cases.features import UNSEEN
from caregauge.cases.json_body import CaseDecoder
from caregauge.cases.predictors import Predictors
from caregauge.cases.tensors import TensorDecoder
from caregauge.errors import CareGaugeError
from caregauge.kinds.adjustment import Adjustment, logit
from caregauge.kinds.contract import Parameters, Scorer
from caregauge.scoring.definition import Definition, Profile

_NONE = np.array([None])
_MOST_GAPS_NAMED = 20_000
"""Shared among a batch's cases. A case with no answers takes a few bytes to send, and can lack thousands."""
_FEWEST_GAPS_NAMED_A_CASE = 3


class ProfileModel:
    """One profile's scorer, with the features that it uses and requires."""

    def __init__(self, profile: Profile, scorer: Scorer, predictors: Predictors) -> None:
        self.profile = profile
        self.scorer = scorer
        self.base_rates = [float(rate) for rate in (profile.recalibration or scorer).base_rates]
        self.used = np.unique(predictors.sources[list(scorer.used)])
        required = [index for index in scorer.used if scorer.needs_answers and not predictors.features[index].optional]
        self.required = np.unique(predictors.sources[required])
        self.unseen_levels = {
            predictors.sources.item(index): frozenset(codes) for index, codes in scorer.unseen_levels.items() if codes
        }
        self._adjustment = profile.adjustment

    def adjustment(self, base_rate: float | None = None) -> Adjustment:
        if base_rate is None:
            return self._adjustment
        shift = float(logit(base_rate) - logit(self.base_rates[1]))
        return Adjustment(self._adjustment.intercept + shift, self._adjustment.slope)


class Group(NamedTuple):
    """The cases of one profile that can be scored."""

    model: ProfileModel
    rows: np.ndarray | None
    """Their places in the batch, or None for the whole batch."""
    values: np.ndarray
    answered: np.ndarray


class Screened(NamedTuple):
    cases: Cases
    groups: list[Group]
    faults: Sequence[Fault]
    """Every fault, from reading and from screening, in the order of the cases."""


class Results(NamedTuple):
    probabilities: np.ndarray
    """Shape (cases,) or (cases, classes). NaN for a case with a fault."""
    columns: dict[str, np.ndarray]
    """The other fields, in the order of `Model.columns`. None for a case with a fault."""


class Model:
    def __init__(self, definition: Definition, parameters: Sequence[Parameters]) -> None:
        self.definition = definition
        self.recipe, self.features, self.classes = definition.recipe, definition.features, definition.classes
        self.scorer_type: type[Scorer] = kinds.load(self.recipe.kind, "scorer").SCORER
        self.predictors = Predictors(self.features, self.recipe.profile_columns, self.scorer_type.takes_unseen)
        self.profiles = [
            ProfileModel(profile, self.scorer_type(fitted, self.predictors.features, self.classes), self.predictors)
            for profile, fitted in zip(definition.profiles, parameters, strict=True)
        ]
        self.two_classes = len(self.classes) == 2
        names = [feature.name for feature in self.features]
        self.profile_features = [names.index(name) for name in self.recipe.profile_columns]
        self._by_codes = {profile_codes(definition, model.profile): model for model in self.profiles}
        self._open = [index for index, feature in enumerate(self.features) if feature.open]
        self._lists_unseen = bool(self._open) or any(model.unseen_levels for model in self.profiles)
        bands = sorted(self.recipe.bands.items(), key=lambda band: band[1])
        self.has_bands = self.two_classes and bool(bands)
        self._band_names = np.array([name for name, _ in bands], dtype=object)
        self._band_starts = np.array([start for _, start in bands])
        self._cutoff = self.recipe.cutoff if self.two_classes else None
        self.columns = (
            "base_rate" if self.two_classes else "base_rates",
            "band",
            "answered",
            *(["above_cutoff"] if self._cutoff is not None else []),
            *(["unseen"] if self._lists_unseen else []),
            *self.scorer_type.score_fields,
        )

    @cached_property
    def decoder(self) -> CaseDecoder:
        return CaseDecoder(self.features)

    @cached_property
    def tensor_decoder(self) -> TensorDecoder:
        return TensorDecoder(self.features)

    @cached_property
    def used(self) -> frozenset[str]:
        """The features that can change a score in any profile."""
        return self._names([model.used for model in self.profiles])

    @cached_property
    def required(self) -> frozenset[str]:
        return self._names([model.required for model in self.profiles])

    def screen(self, cases: Cases) -> Screened:
        """Sort the cases by profile, and set aside those that lack what their profile's model needs."""
        faults: list[Fault] = []
        groups = []
        for model, rows in self._profiles_of(cases.values, faults):
            values = cases.values if rows is None else cases.values.take(rows, axis=0)
            unknown = np.isnan(values)
            if np.count_nonzero(unknown):
                answered = len(model.used) - unknown.take(model.used, axis=1).sum(axis=1)
                if len(model.required):
                    self._note_gaps(unknown, rows, model.required, faults)
            else:
                answered = np.array([len(model.used)]).repeat(len(values))
            groups.append(Group(model, rows, values, answered))
        if not (faults or cases.faults):
            return Screened(cases, groups, ())
        return _without_faulty(cases, groups, faults)

    def score(self, screened: Screened, base_rate: float | None = None) -> Results:
        if base_rate is not None and not self.two_classes:
            raise CareGaugeError("An assumed base rate applies only to a model of two classes.")
        groups = screened.groups
        if len(groups) == 1 and groups[0].rows is None:
            return self._score_group(groups[0], base_rate)
        count = len(screened.cases.values)
        probabilities = np.full(count if self.two_classes else (count, len(self.classes)), np.nan)
        columns = {} if groups else {name: _NONE.repeat(count) for name in self.columns}
        for group in groups:
            results = self._score_group(group, base_rate)
            probabilities[group.rows] = results.probabilities
            for name, column in results.columns.items():
                if name not in columns:
                    columns[name] = np.empty(count, object if screened.faults else column.dtype)
                columns[name][group.rows] = column
        return Results(probabilities, columns)

    def explain(
        self, screened: Screened, results: Results, base_rate: float | None = None, target: str | None = None
    ) -> list[dict[str, Any] | None]:
        """Each case's explanation, of the named class or else of the likeliest. None for a case with a fault."""
        if target is not None and (self.two_classes or target not in self.classes):
            classes = "has only one outcome to explain" if self.two_classes else f"has {', '.join(self.classes)}"
            raise CareGaugeError(f"`class` must be one of several classes. This model {classes}.")
        explanations: list[dict[str, Any] | None] = [None] * len(results.probabilities)
        for model, rows, values, _ in screened.groups:
            places = range(len(values)) if rows is None else rows.tolist()
            if self.two_classes or target:
                targets = [self.classes.index(target) if target else 1] * len(values)
            else:
                targets = results.probabilities[places].argmax(axis=1).tolist()
            explained = model.scorer.explain(self.predictors.derive(values), model.adjustment(base_rate), targets)
            for place, index, explanation in zip(places, targets, explained, strict=True):
                explanation["contributions"] = sorted(explanation["contributions"], key=_size, reverse=True)
                explanation["scale"] = self.scorer_type.scale
                if not self.two_classes:
                    explanation["class"] = self.classes[index]
                explanations[place] = explanation
        return explanations

    def _score_group(self, group: Group, base_rate: float | None) -> Results:
        model, count = group.model, len(group.values)
        scores = model.scorer.score(self.predictors.derive(group.values))
        probabilities = model.adjustment(base_rate).probabilities(scores.probabilities)
        columns: dict[str, np.ndarray]
        if self.two_classes:
            columns = {"base_rate": np.array([base_rate or model.base_rates[1]]).repeat(count)}
        else:
            columns = {"base_rates": np.array([dict(zip(self.classes, model.base_rates, strict=True))]).repeat(count)}
        if self.has_bands:
            columns["band"] = self._band_names.take(self._band_starts.searchsorted(probabilities, "right") - 1)
        else:
            columns["band"] = _NONE.repeat(count)
        columns["answered"] = group.answered
        if self._cutoff is not None:
            columns["above_cutoff"] = probabilities > self._cutoff
        if self._lists_unseen:
            columns["unseen"] = np.fromiter(self._unseen(group), object, count)
        for name in self.scorer_type.score_fields:
            columns[name] = scores.fields[name]
        return Results(probabilities, columns)

    def _unseen(self, group: Group) -> list[list[str]]:
        unseen: list[list[str]] = [[] for _ in range(len(group.values))]
        for row, place in zip(*np.nonzero(group.values.take(self._open, axis=1) == UNSEEN), strict=True):
            unseen[row].append(self.features[self._open[place]].name)
        for index, codes in group.model.unseen_levels.items():
            for names, code in zip(unseen, group.values[:, index].tolist(), strict=True):
                if code in codes:
                    names.append(self.features[index].name)
        return unseen

    def _profiles_of(self, values: np.ndarray, faults: list[Fault]) -> Iterator[tuple[ProfileModel, np.ndarray | None]]:
        if not self.profile_features:
            yield self.profiles[0], None
            return
        codes = values.take(self.profile_features, axis=1)
        if len(codes) == 1 and (model := self._by_codes.get(tuple(codes[0].tolist()))):
            yield model, None
            return
        unplaced = ~np.isnan(codes).any(axis=1)
        self._note_gaps(np.isnan(values), None, np.array(self.profile_features), faults)
        for key, model in self._by_codes.items():
            rows = np.flatnonzero((codes == key).all(axis=1))
            unplaced[rows] = False
            if len(rows):
                yield model, rows
        name = self.recipe.profile_columns[-1]
        faults += [Fault(row, name, "There is no model for this profile.") for row in np.flatnonzero(unplaced).tolist()]

    def _note_gaps(self, unknown: np.ndarray, rows: np.ndarray | None, needed: np.ndarray, faults: list[Fault]) -> None:
        gaps = unknown.take(needed, axis=1)
        lacking = np.flatnonzero(gaps.any(axis=1)).tolist()
        names = [self.features[index].name for index in needed.tolist()] if lacking else []
        for row in lacking:
            most = max(_MOST_GAPS_NAMED // len(lacking), _FEWEST_GAPS_NAMED_A_CASE)
            case, (places,) = row if rows is None else int(rows[row]), gaps[row].nonzero()
            faults += [Fault(case, names[place], "This answer is required.") for place in places[:most].tolist()]
            if len(places) > most:
                faults.append(Fault(case, None, "More required answers are missing or not valid."))

    def _names(self, indexes: Sequence[Any]) -> frozenset[str]:
        return frozenset(self.features[index].name for group in [self.profile_features, *indexes] for index in group)


def profile_codes(definition: Definition, profile: Profile) -> tuple[float, ...]:
    levels = {feature.name: feature.levels for feature in definition.features}
    return tuple(float(levels[name].index(level)) for name, level in definition.profile_answers(profile).items())


def _size(contribution: dict[str, Any]) -> float:
    return abs(contribution["contribution"])


def _without_faulty(cases: Cases, groups: list[Group], gaps: list[Fault]) -> Screened:
    # A refused answer is NaN, and must not be reported a second time as missing.
    refused = {(fault.case, None if fault.field == "answers" else fault.field) for fault in cases.faults}
    gaps = [gap for gap in gaps if (gap.case, gap.field) not in refused and (gap.case, None) not in refused]
    faults = sorted([*cases.faults, *gaps], key=lambda fault: fault.case or 0)
    good = np.ones(len(cases.values), dtype=bool)
    good[[fault.case for fault in faults if fault.case is not None]] = False
    kept = []
    for model, rows, values, answered in groups:
        rows = np.arange(len(values)) if rows is None else rows
        keep = good[rows]
        if keep.any():
            kept.append(Group(model, rows[keep], values[keep], answered[keep]))
    return Screened(cases, kept, faults)
