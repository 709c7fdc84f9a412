"""A table sent to `/calibration`: risks with outcomes, or labelled cases."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from caregauge.api.calibration.submission import Submission, coded, outcome_codes, too_many_pairs
from caregauge.api.limits import Limits
from caregauge.api.problems import Problem
from caregauge.api.tables import uploaded
from caregauge.cases.batch import Fault, TooManyCases
from caregauge.cases.cells import Notation, spellings
from caregauge.cases.columns import AMBIGUOUS_NUMBER, CaseReader
from caregauge.cases.levels import find_levels
from caregauge.cases.table import Table, listed
from caregauge.cases.uploads import Upload
from caregauge.scoring.model import Model


def read_pairs(body: bytes, query: Mapping[str, Any], options: Mapping[str, Any], limits: Limits) -> Submission:
    classes = options.get("classes")
    outcome = _names(query, "outcome_column", "outcome", "outcomes")
    risks = [[name] for name in classes] if classes else [_names(query, "risk_column", "risk", "risks", "probability")]
    compare = _names(query, "compare_column", "risk_b", "risks_b")
    groups = query.get("group_columns", ["group", "groups"])
    expected = [*outcome, *(name for names in risks for name in names), *compare, *groups]
    try:
        upload = uploaded(body, expected, limits.max_pairs // len(risks), limits)
    except TooManyCases:
        raise too_many_pairs(limits.max_pairs) from None
    risk_columns = [_find(upload.table, names, "holds the risks") for names in risks]
    notation = Notation(upload.table.semicolons)
    notation.learn(upload.rows.cells[name] for name in risk_columns)
    submission = _submission(upload, query, options, outcome_codes(None, classes), outcome, compare, groups, notation)
    columns = [_numbers(submission, upload.rows.cells[name], notation) for name in risk_columns]
    submission.risks = np.column_stack(columns) if classes else columns[0]
    submission.require_probabilities(risk_columns[0])
    return submission


def read_cases(
    body: bytes, query: Mapping[str, Any], options: Mapping[str, Any], model: Model, limits: Limits
) -> Submission:
    recipe = model.recipe
    outcome = _names(query, "outcome_column", recipe.outcome.column, "outcome")
    compare = _names(query, "compare_column", *filter(None, [recipe.compare, "risk_b"]))
    groups = query.get("group_columns", recipe.subgroups)
    ids = recipe.id_names
    features = [feature.name for feature in model.features]
    upload = uploaded(body, [*outcome, *compare, *groups, *ids, *features], limits.cases_to_score(model), limits)
    notation = Notation(upload.table.semicolons)
    submission = _submission(upload, query, options, outcome_codes(model, None), outcome, compare, groups, notation)
    reader = CaseReader(upload.table, model.features, model.used, ids)
    submission.cases = reader.read(upload.rows)
    return submission


def _submission(
    upload: Upload,
    query: Mapping[str, Any],
    options: Mapping[str, Any],
    codes: Mapping[str, int],
    outcome_names: Sequence[str],
    compare_names: Sequence[str],
    group_names: Sequence[str],
    notation: Notation,
) -> Submission:
    """Everything but the risks or answers. A column that the query names must be there; a default one need not."""
    table, (cells, numbers, broken) = upload
    outcome_column = _find(table, outcome_names, "holds the outcome")
    found = spellings(cells[outcome_column])
    submission = Submission(coded(found.texts, codes)[found.indices], options=options, row_numbers=numbers)
    submission.faults += [Fault(int(numbers.searchsorted(number)), None, reason) for number, reason in broken.items()]
    submission.require_known_outcomes(outcome_column, codes)
    if "compare_column" in query or any(map(table.find, compare_names)):
        column = cells[_find(table, compare_names, "holds the score to compare with")]
        notation.learn([column])
        submission.risks_b = _numbers(submission, column, notation)
    table.require(query.get("group_columns", ()), "holds subgroups")
    for name in group_names:
        if column_name := table.find(name):
            levels = find_levels(cells[column_name])
            submission.add_group(name, np.array([*levels.names, ""], dtype=object)[levels.codes].tolist())
    return submission


def _names(query: Mapping[str, Any], argument: str, *defaults: str) -> list[str]:
    return [query[argument]] if argument in query else list(dict.fromkeys(defaults))


def _find(table: Table, names: Sequence[str], purpose: str) -> str:
    if column := next(filter(None, map(table.find, names)), None):
        return column
    raise Problem("invalid_request", f"The table lacks a column that {purpose}: {listed(names[:1])}.")


def _numbers(submission: Submission, column: pl.Series, notation: Notation) -> np.ndarray:
    values, words, ambiguous = notation.read(column)
    for rows, message in ((words, "Must be a number."), (ambiguous, AMBIGUOUS_NUMBER)):
        submission.require(~np.isin(np.arange(len(values)), rows), column.name, message)
    submission.require(~np.isinf(values), column.name, "Must be a finite number.")
    return values
