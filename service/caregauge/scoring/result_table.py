"""Results as a table, with one row for each case and one plain value in each cell."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from caregauge.cases.arrow_ids import PlainIds
from caregauge.cases.batch import Fault
from caregauge.scoring.column_types import column_type
from caregauge.scoring.model import Model, Results

_ARROW_TYPES = {float: pa.float64(), int: pa.int64(), bool: pa.bool_(), str: pa.string()}


def result_columns(
    model: Model, ids: Sequence[str | None], row_numbers: np.ndarray, results: Results
) -> dict[str, pa.Array]:
    """The names and types depend on the model alone. A case with a fault has only its id and row."""
    columns = {"id": ids.cells if isinstance(ids, PlainIds) else pa.array(ids, pa.string())}
    names = ["probability"] if model.two_classes else [f"probability_{name}" for name in model.classes]
    for name, column in zip(names, results.probabilities.reshape(-1, len(names)).T, strict=True):
        columns[name] = pa.array(column, from_pandas=True)  # NaN becomes null
    for name, values in results.columns.items():
        columns |= _flattened(model, name, values)
    return columns | {"row": pa.array(row_numbers, pa.int64())}


def source_columns(name: str, version: int, status: str) -> dict[str, str]:
    """What a saved table must say of itself, or a demonstration's scores could pass for real ones."""
    return {"model": name, "version": str(version), "status": status}


def reasons(faults: Sequence[Fault]) -> dict[int, str]:
    """For each case with faults, all of them as one text."""
    return {
        case: " ".join(f"{fault.field}: {fault.message}" if fault.field else fault.message for fault in its_faults)
        for case, its_faults in groupby(faults, key=lambda fault: fault.case or 0)
    }


def _flattened(model: Model, name: str, values: np.ndarray) -> Mapping[str, pa.Array]:
    if name == "base_rates":
        rates = pa.array(values.tolist(), pa.struct(dict.fromkeys(model.classes, pa.float64())))
        return {f"base_rate_{name}": column for name, column in zip(model.classes, rates.flatten(), strict=True)}
    if name == "band" and not model.has_bands:
        return {name: pa.nulls(len(values), pa.string())}
    if name == "unseen":
        return {name: pa.array([", ".join(features) if features else None for features in values], pa.string())}
    return {name: pa.array(values, _ARROW_TYPES[column_type(model.recipe.kind, name)])}
