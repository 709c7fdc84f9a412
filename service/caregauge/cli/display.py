"""Results go to standard output; progress and messages to standard error."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from caregauge.progress import Progress

_SECONDS_BETWEEN_LINES = 5
_HEADLINE = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "auc": "AUC",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "observed_expected": "Observed/expected",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(document: Any) -> None:
    print(msgspec.json.encode(document).decode())


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Plain columns, which are never wrapped or cut, so that they can be searched."""
    lines = [[_one_line(str(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def _one_line(text: str) -> str:
    """Without control characters, with which one row could erase another from a terminal."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in " ".join(text.split()))


def print_report(report: dict[str, Any]) -> None:
    for reason, count in report.get("data", {}).get("left_out", {}).items():
        print(f"Left out {count:,} rows: {reason}")
    print(report["method"], end="\n\n")
    columns = {"All": report} | {
        ", ".join(entry["profile"].values()): entry for entry in report.get("profiles", []) if entry["profile"]
    }
    rows: list[list[object]] = [["People", *(f"{column['n']:,}" for column in columns.values())]]
    rows += [
        [title, *(_figure(column.get(name)) for column in columns.values())]
        for name, title in _HEADLINE.items()
        if name in report
    ]
    print_table(["", *columns], rows)
    print("", *(f"- {finding}" for finding in report["findings"]), sep="\n")


@contextmanager
def progress_display(bars_wanted: bool = True) -> Iterator[Progress]:
    """Bars on a terminal, and an occasional line in a log."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    description = bars.TextColumn("{task.description}", markup=False)
    columns = (
        description,
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    tasks: dict[str, bars.TaskID] = {}
    last_line = time.monotonic()
    display = bars.Progress(
        *columns, console=console, redirect_stdout=False, disable=not (bars_wanted and console.is_terminal)
    )

    def show(step: str, done: int, total: int) -> None:
        nonlocal last_line
        is_new = step not in tasks
        if is_new:
            tasks[step] = display.add_task(step, total=total)
        display.update(tasks[step], completed=done, total=total)
        if display.disable and (is_new or time.monotonic() - last_line > _SECONDS_BETWEEN_LINES):
            last_line, left = time.monotonic(), display.tasks[tasks[step]].time_remaining
            tell(f"{step}: {done:,} of {total:,}" + (f", about {left:,.0f} s left" if left else ""))

    if display.disable:
        yield show
    else:
        with display:
            yield show


def _figure(statistic: dict[str, Any] | None) -> str:
    if not statistic or statistic["value"] is None:
        return "undefined"
    has_interval = statistic.get("low") is not None and statistic.get("high") is not None
    interval = f" ({statistic['low']:.3f} to {statistic['high']:.3f})" if has_interval else ""
    return f"{statistic['value']:.3f}{interval}"
