"""Recognising the rows that a version was fitted on, even re-saved, shuffled or in part, without keeping them.

A row's fingerprint is exact, and so is keyed by a secret that only the signer has. For other machines, each row also
sets one bit in a table that ends up half full. Half of all strangers match that too, and so a match says little about
a person, while many matches say much about a file.
"""

import hashlib
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
from scipy.special import bdtrc

from caregauge.cases.features import fold
from caregauge.scoring.model import Model
from caregauge.store.signing import Signer
from caregauge.store.version import Draft, Version
from caregauge.training.dataset import Dataset

Columns = dict[str, np.ndarray]

FILE = "fitted_rows.json"
_FALSE_ALARMS = 1e-5
_MOST_CHANCE = 1 / math.e
"""However common a set of answers is, it occurs exactly once in a sample no more often than this."""
_MOST_TELLING_CHANCE = 0.03
"""Above this, a tenth of the fewest rows that can support approval would often go unnoticed."""


class Sketch(msgspec.Struct, frozen=True):
    """Of the sets of answers that occur once. The others cannot be told from a new person's."""

    columns: tuple[str, ...]
    fingerprints: bytes
    bits: bytes
    chance: float
    """A generous bound on how often a new person has the same answers as one that was entered."""

    def matches(self, columns: Columns, secret: bytes | None) -> bool:
        if not columns.keys() >= set(self.columns):
            return False
        distinct, counts = np.unique(_hashes(columns, self.columns), return_counts=True)
        lone = distinct[counts == 1]
        if secret:
            found, collisions = _count_among(lone, self.fingerprints, secret), len(self.fingerprints) / 4 / 2**32
        else:
            bits = np.unpackbits(np.frombuffer(self.bits, np.uint8))
            found, collisions = int(bits[lone % len(bits)].sum()), float(bits.mean())
        return _beyond_chance(found, len(lone), self.chance + (1 - self.chance) * collisions)


class Roster(msgspec.Struct, frozen=True):
    """Of each id together with its answers, which recognises rows however common the answers are."""

    columns: tuple[str, ...]
    fingerprints: bytes

    def matches(self, columns: Columns, ids: np.ndarray, secret: bytes) -> bool:
        # Two files may both number their rows from 1. A row's answers then fit its id no better than its neighbour's.
        firsts = np.sort(np.unique(ids, return_index=True)[1])
        answers = _hashes(columns, self.columns)[firsts]
        own, others = (_count_among(np.roll(answers, by) ^ ids[firsts], self.fingerprints, secret) for by in (0, 1))
        return _beyond_chance(own, own + others, 0.5)


class SeenTable(msgspec.Struct, frozen=True):
    key: str | None
    """The signing key from which the fingerprints' secret comes."""
    total: int
    """The sum of the rows' hashes, which recognises the whole table even where no row is unusual."""
    sketches: tuple[Sketch, ...]
    roster: Roster | None

    def overlaps(self, dataset: Dataset, signer: Signer) -> bool:
        columns, secret = _columns(dataset), signer.secret(FILE) if self.key == signer.own_key_id() else None
        if self.total == _total(dataset) or any(sketch.matches(columns, secret) for sketch in self.sketches):
            return True
        return bool(
            self.roster and secret and dataset.ids is not None and self.roster.matches(columns, dataset.ids, secret)
        )

    def blind_spot(self, dataset: Dataset, signer: Signer) -> str | None:
        if self.key != signer.own_key_id():
            return "The version was fitted under another signing key"
        given = {name for name, answers in _columns(dataset).items() if not np.isnan(answers).all()}
        chance = min((sketch.chance for sketch in self.sketches if given >= set(sketch.columns)), default=1)
        if chance > _MOST_TELLING_CHANCE and (self.roster is None or dataset.ids is None):
            return "The answers do not tell people apart well, and there is no `id` to compare"
        return None


def with_seen_rows(draft: Draft, dataset: Dataset, signer: Signer, parent: Version | None = None) -> Draft:
    """Sketches all the columns, which tell most people apart, and the used ones, which any later file has."""
    columns, secret = _columns(dataset), signer.secret(FILE)
    used = tuple(sorted(Model(draft.definition, draft.parameters).used))
    sketches = tuple(_sketch(columns, names, secret) for names in sorted({tuple(sorted(columns)), used}) if names)
    roster = None
    if used and dataset.ids is not None:
        roster = Roster(used, np.unique(_fingerprints(_hashes(columns, used) ^ dataset.ids, secret)).tobytes())
    tables = [*(_seen_by(parent) if parent else ()), SeenTable(signer.own_key_id(), _total(dataset), sketches, roster)]
    return replace(draft, extra_files={**draft.extra_files, FILE: msgspec.json.encode(tables)})


def was_fitted_on(version: Version, dataset: Dataset) -> bool:
    """Whether the version, or one that it derives from, has seen more of these rows than chance can explain."""
    return dataset.digest == version.manifest.origin.data_digest or any(
        table.overlaps(dataset, version.signer) for table in _seen_by(version)
    )


def blind_spots(version: Version, dataset: Dataset) -> list[str]:
    """Findings for a report whose rows were not recognised, but might not have been."""
    causes = filter(None, (table.blind_spot(dataset, version.signer) for table in _seen_by(version)))
    return [
        f"Check that these cases are new. {cause}, so only a large overlap with the training rows would be noticed."
        for cause in dict.fromkeys(causes)
    ]


def _seen_by(version: Version) -> list[SeenTable]:
    return msgspec.json.decode(version.read(FILE), type=list[SeenTable]) if FILE in version.manifest.files else []


def _beyond_chance(found: int, tried: int, chance: float) -> bool:
    return found > 0 and bool(bdtrc(found - 1, tried, chance) < _FALSE_ALARMS)


def _count_among(hashes: np.ndarray, fingerprints: bytes, secret: bytes) -> int:
    return int(np.isin(_fingerprints(hashes, secret), np.frombuffer(fingerprints, "<u4")).sum())


def _fingerprints(hashes: np.ndarray, secret: bytes) -> np.ndarray:
    digests = (hashlib.blake2s(one.to_bytes(8), digest_size=4, key=secret).digest() for one in hashes.tolist())
    return np.frombuffer(b"".join(digests), "<u4")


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


def _sketch(columns: Columns, names: tuple[str, ...], secret: bytes) -> Sketch:
    distinct, counts = np.unique(_hashes(columns, names), return_counts=True)
    lone = distinct[counts == 1]
    bits = np.zeros(8 * math.ceil(max(len(lone), 1) / math.log(2) / 8), dtype=bool)
    bits[lone % len(bits)] = True
    # Good and Turing's estimate is twice the pairs over the singles. Doubling it allows for another mix of people.
    chance = min(4 * (int((counts == 2).sum()) + 1) / max(len(lone), 1), _MOST_CHANCE)
    return Sketch(names, np.sort(_fingerprints(lone, secret)).tobytes(), np.packbits(bits).tobytes(), chance)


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
