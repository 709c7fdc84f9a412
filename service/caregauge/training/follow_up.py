"""The scores that a version really gave, judged against what happened afterwards."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from caregauge.audit.records import Record
from caregauge.cases.cells import as_text
from caregauge.cases.features import fold
from caregauge.cases.files import open_table
from caregauge.cases.rules import is_gap
from caregauge.errors import CareGaugeError
from caregauge.scoring.recipe import Recipe
from caregauge.store.version import Version
from caregauge.training.dataset import load_labelled
from caregauge.training.evaluation import stored_report
from caregauge.training.sample import Sample
from caregauge.validation.statistic import proportion

_LONGEST_PAUSE = timedelta(hours=8)
"""A draft that is taken up again within a working day is the same assessment."""
_ACTED = {"1": 1.0, "yes": 1.0, "y": 1.0, "true": 1.0, "0": 0.0, "no": 0.0, "n": 0.0, "false": 0.0}


class Columns(msgspec.Struct, frozen=True):
    id: str | None
    outcome: str | None
    decision: str | None


def follow_up(
    version: Version, records: Iterable[Record], source: Path, columns: Columns, cutoff: float | None, latest: bool
) -> dict[str, Any]:
    """Each case counts once, with its first score unless `latest`: a later one may have known the outcome."""
    classes = version.manifest.definition.classes
    recipe, sample, id_column, decision_column = _read(version.recipe, source, columns)
    ids = [(text or "").strip() for text in as_text(sample[id_column])]
    rows = {case: row for row, case in enumerate(ids) if case}
    repeated = [row for row, case in enumerate(ids) if case and rows[case] != row]
    sample.refuse_rows(np.array(repeated), id_column, "This id is in a later row too. Keep one outcome for each.")

    logged = _scores_given(version, records, rows, latest)
    if not logged:
        raise CareGaugeError(f"The audit log has no score from {version} for any id in `{id_column}`.")
    probabilities = np.full(len(ids) if len(classes) == 2 else (len(ids), len(classes)), np.nan)
    probabilities[list(logged)] = list(logged.values())

    dataset = load_labelled(recipe, (), classes, source)
    which = "latest" if latest else "first"
    method = f"The {which} score that {version} gave each case, from the audit log, against its later outcome."
    report = stored_report(recipe, dataset, probabilities, method)
    if len(logged) < len(ids):
        report["data"]["left_out"]["no logged score"] = len(ids) - len(logged)
    report["findings"].append("Scores that lead to action change outcomes, so real risks can look too high here.")
    if decision_column:
        cutoff = recipe.cutoff if cutoff is None else cutoff
        if cutoff is None or len(classes) > 2:
            raise CareGaugeError("Decisions need two classes, and a cutoff: the recipe's, or else --cutoff.")
        report["decisions"] = decisions = _departures(_decisions(sample, decision_column), probabilities, cutoff)
        if decisions["n"]:
            report["findings"].append(
                f"Professionals departed from the score in {decisions['departed']['value']:.0%} of {decisions['n']:,} "
                f"decisions: they acted on {decisions['acted_at_or_below_cutoff']:,} cases at or below the cutoff of "
                f"{cutoff:g}, and did not act on {decisions['not_acted_above_cutoff']:,} above it."
            )
    return report


def _scores_given(version: Version, records: Iterable[Record], rows: dict[str, int], latest: bool) -> dict[int, Any]:
    """By row. A form that is being filled in gives draft after draft, of which the last is the assessment."""
    logged: dict[int, Any] = {}
    drafted: dict[int, datetime | None] = {}
    for record in records:
        # A calibration request is an analyst's, made with the outcome known. No professional saw its scores.
        if record.event == "calibration" or not record.scoring or record.scoring.model.digest != version.digest:
            continue
        for case, given in zip(record.scoring.case_ids, record.scoring.probabilities, strict=True):
            row = rows.get((case or "").strip())
            if row is None or (given[0] if isinstance(given, list) else given) is None:
                continue
            last_draft = drafted.get(row)
            if latest or row not in logged or (last_draft and record.time - last_draft <= _LONGEST_PAUSE):
                logged[row], drafted[row] = given, record.time if record.scoring.draft else None
    return logged


def _read(recipe: Recipe, source: Path, columns: Columns) -> tuple[Recipe, Sample, str, str | None]:
    """The recipe as it applies to a table of outcomes, that table's rows, and its columns of ids and any decisions."""
    decision = columns.decision or "decision"
    id_names = [columns.id] if columns.id else recipe.id_names
    with open_table(source, [*id_names, columns.outcome or recipe.outcome.column, "outcome"]) as table:
        present = {table.find(name): name for name in id_names if table.find(name)}
        if len(present) > 1:  # The log does not say which of them a caller sent, and the other may match by chance.
            raise CareGaugeError(
                f"Say with --id which column was scored as the id: `{id_names[0]}` or `{id_names[1]}`."
            )
        id_column = next(iter(present.values()), id_names[-1])
        outcome = columns.outcome or (recipe.outcome.column if table.find(recipe.outcome.column) else "outcome")
        table.require([id_column, outcome, *filter(None, [columns.decision])], "the join needs")
        recipe = msgspec.structs.replace(
            recipe,
            outcome=msgspec.structs.replace(recipe.outcome, column=outcome),
            subgroups=(*recipe.profile_columns, *recipe.subgroups),
            profile=(),
            filter={},
            id=None,
        )
        return recipe, Sample(table, recipe, outcome, [id_column, outcome, decision]), id_column, table.find(decision)


def _decisions(sample: Sample, column: str) -> np.ndarray:
    texts = [text or "" for text in as_text(sample[column])]
    acted = np.array([np.nan if is_gap(text) else _ACTED.get(fold(text), -1) for text in texts])
    sample.refuse_rows(np.flatnonzero(acted < 0), column, "A decision is yes (acted), no, or empty.")
    return acted


def _departures(acted: np.ndarray, risks: np.ndarray, cutoff: float) -> dict[str, Any]:
    known = ~(np.isnan(acted) | np.isnan(risks))
    did_act, above = acted[known] == 1, risks[known] > cutoff
    return {
        "n": int(known.sum()),
        "cutoff": cutoff,
        "departed": proportion(int((did_act != above).sum()), int(known.sum())),
        "acted_at_or_below_cutoff": int((did_act & ~above).sum()),
        "not_acted_above_cutoff": int((~did_act & above).sum()),
    }
