"""Counts that a server's workers keep together, in a mapped file that outlives any one of them.

What is counted about people waits in a block until it covers enough of them. Only whole blocks are published,
so the difference between two scrapes never describes one person.
"""

import fcntl
import math
import mmap
import os
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from caregauge.cases.features import Feature
from caregauge.validation.people import FEWEST_PEOPLE

FEWEST_CASES = 20
RECENT_CASES = 1_000
"""A case's weight among the recent ones falls by a factor of e as this many more arrive."""
_MOST_VARIANTS = 100
"""So many different cases under a few ids are not a few people: the caller reuses its ids."""
_MOST_CASES_A_VARIANT = 5

Shapes = dict[str, tuple[int, ...]]
Counts = dict[str, np.ndarray]


class Marks(NamedTuple):
    """Checksums that tell cases apart."""

    variants: np.ndarray
    """Of the id and the answers."""
    people: np.ndarray
    """Of the id or, without one, the answers."""
    named: np.ndarray

    @classmethod
    def of(cls, ids: Sequence[str | None], values: np.ndarray) -> "Marks":
        names = [zlib.crc32(name.encode(errors="replace")) if name else 0 for name in ids]
        variants = np.array(list(map(zlib.crc32, np.ascontiguousarray(values), names)), dtype=np.int64)
        people = np.array(names, dtype=np.int64)
        return cls(variants, np.where(people > 0, people, variants), people > 0)

    def take(self, rows: np.ndarray) -> "Marks":
        return Marks(self.variants[rows], self.people[rows], self.named[rows])


class Ledger:
    def __init__(self, path: Path, features: Sequence[Feature], held: Shapes, plain: Shapes | None = None) -> None:
        """`held` counts describe people, and go by blocks. `plain` ones do not, and show at once."""
        counts = np.dtype([(name, float, shape) for name, shape in held.items()])
        layout = np.dtype(
            [
                *[(part, counts) for part in ("block", "totals", "recent")],
                ("plain", [(name, float, shape) for name, shape in (plain or {}).items()]),
                ("cases", np.int64),
                ("sizes", np.int64, 2),
                ("variants", np.int64, _MOST_VARIANTS),
                ("people", np.int64, FEWEST_PEOPLE),
            ]
        )
        self._names = list(held)
        self._thread_lock = threading.Lock()
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)
        with self._locked():
            # Written out, since touching a hole in a mapped file on a full disk would kill the process.
            self._file.seek(0, os.SEEK_END)
            while missing := layout.itemsize - self._file.tell():
                self._file.write(bytes(missing))
        self._state = np.ndarray((), layout, mmap.mmap(self._file.fileno(), layout.itemsize))
        # A form of a few yes/no questions cannot give many different sets of answers.
        possible = math.prod(len(one.levels) if one.has_levels and not one.open else 100 for one in features[:32])
        self._fewest_people = min(max(possible // 2, 2), FEWEST_PEOPLE)

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def unrepeated(self, marks: Marks) -> np.ndarray:
        """The rows that do not repeat an id with the same answers, as a retry, a probe or an explanation does."""
        counted, rows = set(self._state["variants"][: self._state["sizes"][0]].tolist()), []
        for row, (variant, named) in enumerate(zip(marks.variants.tolist(), marks.named.tolist(), strict=True)):
            if not (named and variant in counted):
                rows.append(row)
                counted.add(variant)
        return np.array(rows, dtype=np.intp)

    def add(self, counts: Counts, marks: Marks) -> None:
        state = self._state
        with self._locked():
            for name in self._names:
                state["block"][name] += counts[name]
            state["cases"] += len(marks.variants)
            variants = list({*state["variants"][: state["sizes"][0]].tolist(), *marks.variants.tolist()})
            people = list({*state["people"][: state["sizes"][1]].tolist(), *marks.people.tolist()})
            varied = len(people) >= self._fewest_people or len(variants) >= _MOST_VARIANTS
            if varied and state["cases"] >= FEWEST_CASES:
                self._publish(len(variants))
            else:
                for place, (name, found) in enumerate([("variants", variants), ("people", people)]):
                    state["sizes"][place] = size = min(len(found), len(state[name]))
                    state[name][:size] = found[:size]

    @contextmanager
    def plain(self) -> Iterator[np.ndarray]:
        with self._locked():
            yield self._state["plain"]

    def published(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The totals, the recent counts and the plain counts, each by name."""
        with self._locked():
            state = self._state.copy()
        return state["totals"], state["recent"], state["plain"]

    def _publish(self, variants: int) -> None:
        state, cases = self._state, int(self._state["cases"])
        # One case sent over and over without an id must not pass for a population.
        weight = min(1, _MOST_CASES_A_VARIANT * variants / cases)
        for name in self._names:
            state["totals"][name] += state["block"][name]
            state["recent"][name] *= math.exp(-weight * cases / RECENT_CASES)
            state["recent"][name] += weight * state["block"][name]
            state["block"][name] = 0
        state["cases"] = state["sizes"] = 0

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._thread_lock:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._file, fcntl.LOCK_UN)
