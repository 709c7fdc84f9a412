"""What is stored of a naive Bayes model."""

from caregauge.kinds.contract import Parameters
from caregauge.kinds.naive_bayes.evidence import Evidence, Weighting
from caregauge.kinds.naive_bayes.items import Item, Items
from caregauge.kinds.naive_bayes.uncertainty import Uncertainty


def to_parameters(evidence: Evidence, uncertainty: Uncertainty | None) -> Parameters:
    return Parameters(
        {"base_rate": evidence.base_rate, "items": [item._asdict() for item in evidence.items]},
        {
            "likelihoods": evidence.likelihoods,
            **evidence.weighting._asdict(),
            **(uncertainty._asdict() if uncertainty else {}),
        },
    )


def from_parameters(parameters: Parameters) -> tuple[Evidence, Uncertainty | None]:
    arrays = parameters.arrays
    evidence = Evidence(
        parameters.json["base_rate"],
        Items([Item(**item) for item in parameters.json["items"]]),
        arrays["likelihoods"],
        Weighting(*(arrays[name] for name in Weighting._fields)),
    )
    if "refit_terms" not in arrays:
        return evidence, None
    return evidence, Uncertainty(*(arrays[name] for name in Uncertainty._fields))
