"""Recognising the rows that a version was fitted on, even re-saved, shuffled or in part, without keeping them.

Each set of answers that occurs once sets one bit in a table that ends up half full. Half of all strangers therefore
match too, and so a match says little about a person, while many matches say much about a file.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from caregauge.cases.features import fold
from caregauge.scoring.model import Model
from caregauge.store.version import Draft, Version
from caregauge.training.dataset import Dataset

Columns = dict[str, np.ndarray]

FILE = "seen_rows.json"
_STANDARD_ERRORS = 4.5
_MOST_CHANCE = 1 / math.e
"""However common a set of answers is, it occurs exactly once in a sample no more often than this."""


class Sketch(msgspec.Struct, frozen=True):
    columns: tuple[str, ...]
    bits: bytes
    chance: float
    """A generous bound on how often a new person has the same answers as one that was entered."""

    def matches(self, columns: Columns) -> bool:
        if not columns.keys() >= set(self.columns):
            return False
        distinct, counts = np.unique(_hashes(columns, self.columns), return_counts=True)
        lone, bits = distinct[counts == 1], np.unpackbits(np.frombuffer(self.bits, np.uint8))
        by_chance = self.chance + (1 - self.chance) * bits.mean()
        excess = int(bits[lone % len(bits)].sum()) - by_chance * len(lone)
        return bool(excess > _STANDARD_ERRORS * math.sqrt(len(lone) * by_chance * (1 - by_chance)))


class Seen(msgspec.Struct, frozen=True):
    totals: tuple[int, ...] = ()
    """For each table, the sum of its rows' hashes, which recognises the whole of it even where no row is unusual."""
    sketches: tuple[Sketch, ...] = ()


def with_seen_rows(draft: Draft, dataset: Dataset, parent: Version | None = None) -> Draft:
    """Sketches all the columns, which tell most people apart, and the used ones, which any later file has."""
    columns, used = _columns(dataset), Model(draft.definition, draft.parameters).used
    sketches = [_sketch(columns, names) for names in sorted({tuple(sorted(columns)), tuple(sorted(used))}) if names]
    earlier = _seen_by(parent) if parent else Seen()
    seen = Seen((*earlier.totals, _total(dataset)), (*earlier.sketches, *sketches))
    return replace(draft, extra_files={**draft.extra_files, FILE: msgspec.json.encode(seen)})


def was_fitted_on(version: Version, dataset: Dataset) -> bool:
    """Whether the version, or one that it derives from, has seen a noticeable share of these rows."""
    seen, columns = _seen_by(version), _columns(dataset)
    return (
        dataset.digest == version.manifest.origin.data_digest
        or _total(dataset) in seen.totals
        or any(sketch.matches(columns) for sketch in seen.sketches)
    )


def _seen_by(version: Version) -> Seen:
    return msgspec.json.decode(version.read(FILE), type=Seen) if FILE in version.manifest.files else Seen()


def _columns(dataset: Dataset) -> Columns:
    columns = {feature.name: answers for feature, answers in zip(dataset.features, dataset.values.T, strict=True)}
    for name in dataset.subgroups.keys() - columns.keys():
        labels, codes = np.unique(dataset.subgroups[name], return_inverse=True)
        columns[name] = np.array([float(zlib.crc32(fold(label).encode())) for label in labels])[codes]
    return columns if dataset.existing_scores is None else columns | {"(compare)": dataset.existing_scores}


def _total(dataset: Dataset) -> int:
    names = [feature.name for feature in dataset.features]
    hashes = _hashes(dict(zip(names, dataset.values.T, strict=True)), names)
    return int((hashes * (2 * dataset.outcomes.astype(np.uint64) + 1)).sum())


def _sketch(columns: Columns, names: tuple[str, ...]) -> Sketch:
    distinct, counts = np.unique(_hashes(columns, names), return_counts=True)
    lone = distinct[counts == 1]
    bits = np.zeros(8 * math.ceil(max(len(lone), 1) / math.log(2) / 8), dtype=bool)
    bits[lone % len(bits)] = True
    # Good and Turing's estimate is twice the pairs over the singles. Doubling it allows for another mix of people.
    chance = min(4 * (int((counts == 2).sum()) + 1) / max(len(lone), 1), _MOST_CHANCE)
    return Sketch(names, np.packbits(bits).tobytes(), chance)


def _hashes(columns: Columns, names: Sequence[str]) -> np.ndarray:
    hashes = np.ones(len(columns[names[0]]), dtype=np.uint64)
    for name in names:
        # Single precision, since a spreadsheet rounds the last digits when it saves.
        with np.errstate(over="ignore"):
            answers = np.nan_to_num(columns[name] + 0.0, nan=-np.inf).astype(np.float32)
        hashes += answers.view(np.uint32)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # The mixing steps of SplitMix64.
            hashes *= np.uint64(multiplier)
            hashes ^= hashes >> np.uint64(31)
    return hashes
