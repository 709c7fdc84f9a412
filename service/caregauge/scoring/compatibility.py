"""Whether one version would refuse requests that another accepts."""

from collections.abc import Iterator

from caregauge.cases.features import Feature
from caregauge.scoring.model import Model


def new_refusals(old: Model, new: Model) -> list[str]:
    """Each way in which a working caller of `old` could fail with `new`."""
    reasons = []
    features = {feature.name: feature for feature in new.features}
    for before in old.features:
        after = features.get(before.name)
        changes = _narrowings(before, after) if after else ["is no longer accepted"]
        reasons += [f"`{before.name}` {change}" for change in changes]
    reasons += [f"`{name}` is now required" for name in sorted(_newly_required(old, new))]
    if set(old.classes) != set(new.classes) and not (old.two_classes and new.two_classes):
        reasons.append("the classes differ")
    new_profiles = [new.definition.profile_answers(model.profile) for model in new.profiles]
    for model in old.profiles:
        answers = old.definition.profile_answers(model.profile)
        if not any(_overlap(answers, other) for other in new_profiles):
            reasons.append(f"there is no model for the profile {', '.join(model.profile.levels)}")
    return reasons


def _newly_required(old: Model, new: Model) -> set[str]:
    names: set[str] = set()
    for before in old.profiles:
        sent = {old.features[index].name for index in [*before.required, *old.profile_features]}
        for after in new.profiles:
            if _overlap(old.definition.profile_answers(before.profile), new.definition.profile_answers(after.profile)):
                names |= {new.features[index].name for index in [*after.required, *new.profile_features]} - sent
    return names


def _overlap(profile: dict[str, str], other: dict[str, str]) -> bool:
    return all(other.get(name, level) == level for name, level in profile.items())


def _narrowings(before: Feature, after: Feature) -> Iterator[str]:
    if before.has_levels and after.has_levels:
        if before.extract != after.extract:
            yield "is read with another pattern"
        if before.open and not after.open:
            yield "no longer accepts unseen levels"
        elif not after.open and (lost := [level for level in before.levels if level not in after.levels]):
            yield f"no longer accepts {', '.join(map(repr, lost))}"
    elif before.type != after.type and (before.type, after.type) != ("count", "number"):
        yield f"was a {before.type} and is now a {after.type}"
    else:
        lowest = 0 if before.min is None and before.type == "count" else before.min
        if after.min is not None and (lowest is None or after.min > lowest):
            yield f"must now be at least {after.min:g}"
        if after.max is not None and (before.max is None or after.max < before.max):
            yield f"must now be at most {after.max:g}"
        if before.date_order and before.date_order != after.date_order:
            yield "has another order of day and month"
