"""A report on what a caller sent. Only a side process imports this, since it loads SciPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from caregauge.api.calibration import json_bodies
from caregauge.api.calibration.schemas import OptionsSchema
from caregauge.api.calibration.submission import Submission
from caregauge.api.call import JSON, Call
from caregauge.api.dispatch import audit_record
from caregauge.api.problems import Problem
from caregauge.api.service import Service
from caregauge.audit import records
from caregauge.cases.ids import as_people, number_ids
from caregauge.cases.table import column_key
from caregauge.scoring.model import Model
from caregauge.scoring.notices import NOTICES
from caregauge.validation.people import ONE_ROW_EACH, one_row_each
from caregauge.validation.report import build_report

_OPTION_NAMES = tuple(OptionsSchema().fields)
_UNVERIFIED = "The service cannot tell whether they were held out from fitting, and stores nothing."


def report_on_pairs(service: Service, call: Call, media_type: str) -> dict[str, Any]:
    if media_type == JSON:
        submission = json_bodies.read_pairs(call.body, _query_options(call), service.limits.max_pairs)
    else:
        from caregauge.api.calibration import table_bodies

        submission = table_bodies.read_pairs(call.body, call.query, _query_options(call), service.limits)
    submission.refuse_faults()
    assert submission.risks is not None
    report = build_report(
        submission.outcomes,
        submission.risks,
        risks_b=submission.risks_b,
        groups=submission.groups,
        **submission.options,
    )
    return {"method": f"The risks and outcomes in the request. {_UNVERIFIED}", **report}


def report_on_cases(service: Service, call: Call, media_type: str) -> dict[str, Any]:
    release, model = service.model(call)
    if media_type == JSON:
        submission = json_bodies.read_cases(
            call.body, _query_options(call), model, service.limits.cases_to_score(model)
        )
    else:
        from caregauge.api.calibration import table_bodies

        submission = table_bodies.read_cases(call.body, call.query, _query_options(call), model, service.limits)
    if "classes" in submission.options:
        raise Problem("invalid_request", "A model has its own classes. Leave out `classes`.")
    assert submission.cases
    screened = model.screen(submission.cases)
    submission.faults += screened.faults
    submission.refuse_faults()
    results = model.score(screened)
    # A report on a few cases gives their scores away, so it goes on record as scores do.
    scoring = records.scoring(service.audit_key, release.identity, model, screened, results, None)
    call.record = audit_record(call, "calibration", scoring)

    count = len(submission.outcomes)
    numbers, _ = number_ids(submission.cases.ids)
    rows = one_row_each(np.arange(count), as_people(numbers), model.recipe.seed)
    report = build_report(
        submission.outcomes[rows],
        results.probabilities[rows],
        classes=None if model.two_classes else model.classes,
        risks_b=None if submission.risks_b is None else submission.risks_b[rows],
        groups={
            name: np.array(labels, dtype=object)[rows] for name, labels in _groups(call, model, submission).items()
        },
        own_cutoff=model.recipe.cutoff,
        **submission.options,
    )
    method = f"The labelled cases in the request, scored by {release.version}. {_UNVERIFIED}"
    method += f" {ONE_ROW_EACH}" if len(rows) < count else ""
    return {"model": release.identity, "notice": NOTICES[release.identity.status], "method": method, **report}


def _query_options(call: Call) -> dict[str, Any]:
    return {name: call.query[name] for name in _OPTION_NAMES if name in call.query}


def _groups(call: Call, model: Model, submission: Submission) -> dict[str, Sequence[Any]]:
    """The caller's subgroups, after those of the model's own that its answers give."""
    assert submission.cases
    own = () if "group_columns" in call.query else (*model.recipe.profile_columns, *model.recipe.subgroups)
    closed = {column_key(one.name): place for place, one in enumerate(model.features) if one.levels and not one.open}
    groups: dict[str, Sequence[Any]] = {}
    for name in own:
        if (place := closed.get(column_key(name))) is not None:
            codes = np.nan_to_num(submission.cases.values[:, place], nan=-1).astype(int)
            groups[name] = np.array([*model.features[place].levels, ""])[codes].tolist()
    return groups | submission.groups
