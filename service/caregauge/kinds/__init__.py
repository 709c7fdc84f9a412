"""The kinds of model. To add one, write its package and name it here.

A package's modules are imported only when needed, so that serving loads no training or plotting code:

    scorer     `SCORER`, a subclass of `contract.Scorer`, and a marshmallow schema for each part of a reply that it
               adds to: `ScoreFields`, `ExplanationFields`, `ContributionFields` or `DescriptionFields`
    trainer    `Settings`, a msgspec struct, and `train(data, settings, progress) -> contract.Trained`
    demo       `DEMOS`, a list of `contract.Demo`
    picture    `draw(scorer, details)`, which yields the `contract.Picture`s of one profile for the model card
    published  `Spec`, a msgspec struct, and `parameters(spec, predictors, classes) -> contract.Parameters`
    saved      `SAVED`, a subclass of `contract.Saved`

Only `scorer` is required.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Literal

from marshmallow import Schema, fields

from caregauge.errors import CareGaugeError

KINDS = (
    "naive_bayes",
    "chaid",
    "linear_svm",
    "stacking",
    "estimator",
)  # fmt: skip

Part = Literal["scorer", "trainer", "demo", "picture", "published", "saved"]
SchemaName = Literal["ScoreFields", "ExplanationFields", "ContributionFields", "DescriptionFields"]


def kinds_with(part: Part) -> list[str]:
    return [kind for kind in KINDS if find_spec(f"{__name__}.{kind}.{part}")]


def load(kind: str, part: Part) -> ModuleType:
    if kind not in KINDS or not find_spec(f"{__name__}.{kind}.{part}"):
        raise CareGaugeError(f"The kind must be one of {', '.join(kinds_with(part))}, not {kind!r}.")
    return import_module(f"{__name__}.{kind}.{part}")


def added_fields(kind: str, schema_name: SchemaName) -> dict[str, fields.Field]:
    return getattr(load(kind, "scorer"), schema_name, Schema)().fields
