"""What is stored of a naive Bayes model."""

from collections.abc import Mapping

import numpy as np

from caregauge.kinds.contract import Parameters
from caregauge.kinds.naive_bayes.evidence import Evidence, Weighting
from caregauge.kinds.naive_bayes.items import Item, Items


def to_parameters(evidence: Evidence, uncertainty: Mapping[str, np.ndarray]) -> Parameters:
    return Parameters(
        {"base_rate": evidence.base_rate, "items": [item._asdict() for item in evidence.items]},
        {"likelihoods": evidence.likelihoods, **evidence.weighting._asdict(), **uncertainty},
    )


def read_evidence(parameters: Parameters) -> Evidence:
    # Plain arrays, because every operation on a memory map costs a call into Python.
    arrays = {name: np.asarray(array) for name, array in parameters.arrays.items()}
    return Evidence(
        parameters.json["base_rate"],
        Items([Item(**item) for item in parameters.json["items"]]),
        arrays["likelihoods"],
        Weighting(*(arrays[name] for name in Weighting._fields)),
    )
