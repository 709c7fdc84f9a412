"""The bulk work on kept cases, in steps so short that no reply waits long behind one."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from caregauge.api.monitoring.intake import Sample, Traffic
from caregauge.api.monitoring.shadow import Shadow
from caregauge.api.monitoring.watches import Watches

STEP_SECONDS = 0.0008
SHADOW_SECONDS_A_ROUND = 0.006
_PAUSE_SECONDS = 0.002
_LONGEST_REST_SECONDS = 1
_RESTS_A_SECOND_WORKED = 20

_log = logging.getLogger(__name__)
_random = np.random.default_rng()


async def work_through(watches: Watches, round_: Sequence[Traffic], on_failure: Callable[[], None]) -> None:
    for traffic in round_:
        try:
            watches.count_requests(traffic)
            await _count_cases(watches, traffic)
        except Exception:  # One model's failure, or its candidate's, must not blind the others.
            on_failure()
            _log.exception("monitoring_failed", extra={"model": traffic.model.name, "version": traffic.model.version})


async def _count_cases(watches: Watches, traffic: Traffic) -> None:
    watch = watches.watch(traffic.model.name, traffic.model.version)
    if watch is None or not traffic.kept or watch.version.digest != traffic.model.digest:
        return
    await asyncio.sleep(_PAUSE_SECONDS)
    sample = traffic.sample()
    traffic.kept.clear()
    # In random order, since a sorted file would make each step, and so each block, a group of similar people.
    rows = _random.permutation(len(sample.ids))
    # Steps of equal size, so that no short last one is left waiting for a block to fill.
    for step in np.array_split(rows, math.ceil(len(rows) / watch.cases_a_step)) if len(rows) else ():
        await asyncio.sleep(_PAUSE_SECONDS)
        watch.count_cases(sample.take(step))
    if (shadow := watches.shadow(traffic.model.name)) and shadow.live is watch:
        await _compare(shadow, sample, rows)


async def _compare(shadow: Shadow, sample: Sample, rows: np.ndarray) -> None:
    if not shadow.is_prepared:
        await asyncio.to_thread(shadow.prepare)
    spent = 0.0
    while len(rows) and spent < SHADOW_SECONDS_A_ROUND:
        await asyncio.sleep(_PAUSE_SECONDS)
        size = shadow.cases_a_step
        step, rows = sample.take(rows[:size]), rows[size:]
        # What cannot be cut into short steps goes to a thread, from which the interpreter is at least taken back.
        if shadow.is_slow:
            seconds = await asyncio.to_thread(_timed, shadow, step)
        else:
            seconds = _timed(shadow, step)
        spent += seconds
        if size == shadow.FEWEST_A_STEP:
            shadow.is_slow = seconds > 2 * STEP_SECONDS or shadow.candidate.model.scorer_type.slow
        if seconds > STEP_SECONDS:
            shadow.cases_a_step = max(size // 2, shadow.FEWEST_A_STEP)
        elif len(step.ids) == size and seconds < 0.6 * STEP_SECONDS:
            shadow.cases_a_step = min(2 * size, shadow.live.cases_a_step)
    await asyncio.sleep(min(_RESTS_A_SECOND_WORKED * spent, _LONGEST_REST_SECONDS))


def _timed(shadow: Shadow, sample: Sample) -> float:
    started = time.thread_time()
    shadow.compare(sample)
    return time.thread_time() - started
