"""YAML as people type it, checked against a struct."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from caregauge.errors import CareGaugeError
from caregauge.scoring.yaml_faults import faults, options_of

LARGEST_YAML_BYTES = 4 * 2**20
MOST_VALUES = 500_000
MOST_FAULTS_SHOWN = 5

_SWAPPED = "Is it the data, not the recipe?"
_YAML_ADVICE = "Indent with spaces, and put quotation marks round text that has `: ` in it or starts with `*`."
_WORD = re.compile(r"[A-Za-z]+|~|[-+]?\.\d+")
"""The flags, nulls and fractions that YAML reads and msgspec does not."""

Shape = TypeVar("Shape")


def convert(document: Any, shape: type[Shape], where: str) -> Shape:
    """Check a YAML document against a struct, reading its text as numbers and flags where the struct says so."""
    declared, typed = inspect.type_info(shape), None
    try:
        typed = _as_declared(document, declared, iter(range(MOST_VALUES)))
        return msgspec.convert(typed, shape, strict=False)
    except msgspec.ValidationError as error:
        found = [] if typed is None else islice(faults(typed, declared), MOST_FAULTS_SHOWN)
        raise CareGaugeError(f"{where}: {' '.join(found) or str(error).replace('`$.', '`')}") from None


def _as_declared(value: Any, declared: inspect.Type, budget: Iterator[int]) -> Any:
    """Gives text its YAML meaning where no text is wanted, so that `yes` is a flag there and `.5` a number."""
    if next(budget, None) is None:  # Aliases let a few lines stand for billions of values.
        raise msgspec.ValidationError("It holds too many values")
    options = options_of(declared)
    if isinstance(value, str):
        wants_text = any(isinstance(one, inspect.StrType | inspect.AnyType) for one in options)
        if wants_text or any(value in getattr(one, "values", ()) for one in options) or not _WORD.fullmatch(value):
            return value
        return yaml.safe_load(value)
    anything = inspect.AnyType()
    if isinstance(value, list):
        item = next((one.item_type for one in options if isinstance(one, inspect.CollectionType)), anything)
        return [_as_declared(one, item, budget) for one in value]
    if isinstance(value, dict):
        fields = {field.encode_name: field for one in options for field in getattr(one, "fields", ())}
        other = next((one.value_type for one in options if isinstance(one, inspect.DictType)), anything)
        return {
            key: _as_declared(one, fields[key].type if key in fields else other, budget)
            for key, one in value.items()
            if not (one == "" and key in fields)  # `id:` with nothing after it is left unsaid.
        }
    return value


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > LARGEST_YAML_BYTES:
        raise CareGaugeError(f"{path} is over {LARGEST_YAML_BYTES >> 20} MiB. {_SWAPPED}")
    try:
        with path.open("rb") as stream:
            document = yaml.load(stream, _TextLoader)
    except yaml.reader.ReaderError:
        raise CareGaugeError(f"{path} is not UTF-8 text. {_SWAPPED}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise CareGaugeError(f"{path} is not valid YAML: {error}\n{_YAML_ADVICE}") from None
    if not isinstance(document, dict):
        raise CareGaugeError(f"{path} has no lines of `key: value`. {_SWAPPED}")
    return document


class _TextLoader(yaml.BaseLoader):
    """Every scalar stays text, or the level `No` would become false and the code `0110` the number 72."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value in seen:
                raise yaml.YAMLError(f"`{key.value}` is given twice, the second time on line {key.start_mark.line + 1}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)
