"""All that says what a model is, apart from its fitted parameters."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from caregauge.cases.features import Feature
from caregauge.errors import CareGaugeError
from caregauge.kinds.adjustment import UNADJUSTED, Adjustment
from caregauge.scoring.recipe import Recipe


class Recalibration(msgspec.Struct, frozen=True):
    adjustment: Adjustment
    base_rates: tuple[float, ...]
    """Each class's share in the local population."""


class Profile(msgspec.Struct, frozen=True, omit_defaults=True):
    levels: tuple[str, ...] = ()
    """The value of each of the recipe's profile columns."""
    recalibration: Recalibration | None = None

    @property
    def prefix(self) -> str:
        """What goes before a message about this profile alone."""
        return f"{', '.join(self.levels)}: " if self.levels else ""

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except CareGaugeError as error:
            raise CareGaugeError(f"Profile {self.prefix}{error}" if self.levels else str(error)) from None

    @property
    def adjustment(self) -> Adjustment:
        return self.recalibration.adjustment if self.recalibration else UNADJUSTED


class Definition(msgspec.Struct, frozen=True):
    recipe: Recipe
    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    profiles: tuple[Profile, ...]

    def profile_answers(self, profile: Profile) -> dict[str, Any]:
        return dict(zip(self.recipe.profile_columns, profile.levels, strict=True))
