"""Results as the output tensors of the Open Inference Protocol."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from caregauge.cases.tensor_request import LENGTH_BYTES, NUMBER_TYPES, TEXT, TensorRequest, WantedOutput
from caregauge.errors import CareGaugeError
from caregauge.scoring.column_types import column_type
from caregauge.scoring.model import Model, Results

_OF_TYPES = {float: "FP64", int: "INT64", bool: "BOOL", str: TEXT}


def described_outputs(model: Model) -> dict[str, dict[str, Any]]:
    """By name. -1 in a shape is the number of cases."""
    first = ("probability", "FP64", [-1]) if model.two_classes else ("probabilities", "FP64", [-1, len(model.classes)])
    names = [name for name in model.columns if name != "base_rates" and (name != "band" or model.has_bands)]
    types = {name: int if name == "unseen" else column_type(model.recipe.kind, name) for name in names}
    outputs = [first, *((name, _OF_TYPES[types[name]], [-1]) for name in names)]
    return {name: {"name": name, "datatype": datatype, "shape": shape} for name, datatype, shape in outputs}


def wanted_outputs(request: TensorRequest, offered: Sequence[str]) -> list[WantedOutput]:
    wanted = request.outputs or [WantedOutput(name) for name in offered]
    if any(output.name not in offered for output in wanted):
        raise CareGaugeError(f"This model's outputs are {', '.join(offered)}.")
    return wanted


def output_tensor(described: dict[str, Any], results: Results, as_bytes: bool) -> tuple[dict[str, Any], bytes]:
    """The tensor's JSON, and whatever of it follows the JSON."""
    name, datatype = described["name"], described["datatype"]
    tensor = described | {"shape": [len(results.probabilities), *described["shape"][1:]]}
    data = results.columns.get(name, results.probabilities)
    if name == "unseen":
        data = np.fromiter(map(len, data), int)
    if not as_bytes:
        return tensor | {"data": data.ravel().tolist()}, b""
    if datatype == TEXT:
        content = b"".join(len(text).to_bytes(LENGTH_BYTES, "little") + text for text in map(str.encode, data))
    else:
        content = np.asarray(data, NUMBER_TYPES.get(datatype, bool)).tobytes()
    return tensor | {"parameters": {"binary_data_size": len(content)}}, content
