"""One stored version: a signed manifest, and the files whose hashes it lists."""

import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from caregauge.errors import CareGaugeError
from caregauge.kinds.contract import Parameters
from caregauge.scoring import self_test
from caregauge.scoring.definition import Definition
from caregauge.scoring.model import Model
from caregauge.store.signing import Signer, Untrusted

FORMAT = 1
MANIFEST = "manifest.json"
REPORT = "report.json"

_LIBRARIES = ("caregauge", "numpy", "scipy", "scikit-learn", "imbalanced-learn", "xgboost-cpu", "xgboost", "numba")
_MAPPED_FROM_BYTES = 2**20
"""Larger arrays are memory-mapped, so that workers share them."""


class Origin(msgspec.Struct, frozen=True, omit_defaults=True):
    how: str
    """`trained`, `imported` or `recalibrated`."""
    data_digest: str | None = None
    parent: int | None = None
    holds_training_rows: bool = False


class Manifest(msgspec.Struct, frozen=True):
    format: int
    name: str
    version: int
    created: str
    origin: Origin
    definition: Definition
    libraries: dict[str, str]
    files: dict[str, str]
    """Each file's SHA-256."""


@dataclass(frozen=True)
class Draft:
    """A version that is not stored yet."""

    definition: Definition
    parameters: Sequence[Parameters]
    origin: Origin
    report: dict[str, Any] | None
    """The held-out report. An import has none."""
    extra_files: Mapping[str, bytes] = field(default_factory=dict)

    def files(self) -> dict[str, bytes]:
        files = {
            "parameters.json": msgspec.json.encode([fitted.json for fitted in self.parameters]),
            "self_test.json": msgspec.json.encode(self_test.record(Model(self.definition, self.parameters))),
            **self.extra_files,
        }
        if self.report is not None:
            files[REPORT] = msgspec.json.encode(self.report)
        for profile, fitted in enumerate(self.parameters):
            for name, array in fitted.arrays.items():
                content = io.BytesIO()
                np.save(content, array, allow_pickle=False)
                files[f"profile{profile}.{name}.npy"] = content.getvalue()
        return files


class Version:
    def __init__(self, folder: Path, name: str, number: int, signer: Signer) -> None:
        """Verifies the manifest. Each other file is verified when it is read."""
        document = signer.unseal(folder / MANIFEST)
        require_known_format(document, FORMAT, folder)
        self.folder, self.name, self.number, self.signer = folder, name, number, signer
        self.manifest = msgspec.json.decode(document, type=Manifest)
        self.recipe = self.manifest.definition.recipe
        self.digest = f"sha256:{sha256(document)}"
        if (self.manifest.name, self.manifest.version) != (name, number):
            raise Untrusted(f"{folder} holds version {self.manifest.version} of {self.manifest.name}.")

    def __str__(self) -> str:
        return f"{self.name} version {self.number}"

    def read(self, name: str) -> bytes:
        return read_verified(self.folder / name, self.manifest.files[name])

    def report(self) -> dict[str, Any] | None:
        return msgspec.json.decode(self.read(REPORT)) if REPORT in self.manifest.files else None

    def parameters(self) -> list[Parameters]:
        documents = msgspec.json.decode(self.read("parameters.json"))
        arrays: list[dict[str, np.ndarray]] = [{} for _ in documents]
        for name in self.manifest.files:
            if name.endswith(".npy"):
                profile, array = name.removeprefix("profile").removesuffix(".npy").split(".", 1)
                arrays[int(profile)][array] = self._array(name)
        return [Parameters(*pair) for pair in zip(documents, arrays, strict=True)]

    def verify_files(self) -> None:
        for name in self.manifest.files:
            self.read(name)

    def load(self) -> Model:
        """The model, once every file has verified and it has reproduced its self-test."""
        for name in self.manifest.files:
            if not name.endswith(".npy"):
                self.read(name)
        parameters = self.parameters()
        test = msgspec.json.decode(self.read("self_test.json"), type=self_test.SelfTest)
        try:
            model = Model(self.manifest.definition, parameters)
            if self_test.passes(model, test):
                return model
            failure = "its scores differ"
        except Exception as error:  # An estimator from another library version can fail in any way.
            failure = f"{type(error).__name__}: {error}"
        raise Untrusted(f"{self} fails its self-test ({failure}).{self._library_changes()}")

    def _array(self, name: str) -> np.ndarray:
        path = self.folder / name
        if path.exists() and path.stat().st_size >= _MAPPED_FROM_BYTES:
            with path.open("rb") as file:
                _require_digest(path, hashlib.file_digest(file, "sha256").hexdigest(), self.manifest.files[name])
            # A plain array, because every operation on a memory map costs a call into Python.
            return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
        array = np.load(io.BytesIO(self.read(name)), allow_pickle=False)
        array.flags.writeable = False
        return array

    def _library_changes(self) -> str:
        installed = library_versions()
        return "".join(
            f" It was made with {name} {made}, and this is {installed.get(name, 'absent')}."
            for name, made in self.manifest.libraries.items()
            if installed.get(name) != made
        )


class _Format(msgspec.Struct):
    format: int


def require_known_format(document: bytes, known: int, where: Path) -> None:
    found = msgspec.json.decode(document, type=_Format).format
    if found > known:
        raise CareGaugeError(f"{where} has format {found}, and this CareGauge reads up to {known}. Upgrade it.")


def read_verified(path: Path, digest: str) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Untrusted(f"{path} cannot be read: {error.strerror}.") from None
    _require_digest(path, sha256(content), digest)
    return content


def _require_digest(path: Path, found: str, signed: str) -> None:
    if found != signed:
        raise Untrusted(f"{path} has changed since it was signed.")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def library_versions() -> dict[str, str]:
    return {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
