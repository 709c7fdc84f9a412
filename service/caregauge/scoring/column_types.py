"""The type of each of a result's plain fields, for the replies that must declare one."""

from functools import cache

from marshmallow import fields

from caregauge import kinds

COMMON_TYPES: dict[str, type] = {"base_rate": float, "band": str, "answered": int, "above_cutoff": bool}
_OF_FIELDS: dict[type, type] = {fields.Float: float, fields.Integer: int, fields.Boolean: bool, fields.String: str}


@cache
def column_type(kind: str, name: str) -> type:
    return COMMON_TYPES.get(name) or _OF_FIELDS[type(kinds.added_fields(kind, "ScoreFields")[name])]
