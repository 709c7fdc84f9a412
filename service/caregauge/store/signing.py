"""Ed25519 signatures. Only a machine that changes the store holds a private key."""

import hashlib
import hmac
from contextlib import suppress
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from caregauge import disk
from caregauge.errors import CareGaugeError
from caregauge.home import Home


class Untrusted(CareGaugeError):
    """Something stored is damaged, changed or signed by a stranger."""


class Envelope(msgspec.Struct, forbid_unknown_fields=True):
    """One file holds a document and its signature, so that the two are replaced together."""

    key: str
    signature: str
    document: msgspec.Raw


class Signer:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._private_path = home.signing / "private.pem"

    def seal(self, document: bytes) -> bytes:
        key = self.private_key()
        return _encode(Envelope(key_id(key.public_key()), key.sign(document).hex(), msgspec.Raw(document)))

    def unseal(self, path: Path) -> bytes:
        """The document in a signed file. Any changed byte of the file raises `Untrusted`."""
        return self.unseal_with_key(path)[0]

    def unseal_with_key(self, path: Path) -> tuple[bytes, str]:
        try:
            content = path.read_bytes()
            envelope = msgspec.json.decode(content, type=Envelope)
            signature, document = bytes.fromhex(envelope.signature), bytes(envelope.document)
        except (OSError, ValueError, msgspec.DecodeError, RecursionError):
            raise Untrusted(f"{path} is missing or damaged.") from None
        key = self.trusted_keys().get(envelope.key)
        if key is None:
            raise Untrusted(f"{path} is signed by a key that is not in {self.home.trusted}.")
        try:
            key.verify(signature, document)
            if _encode(Envelope(envelope.key, signature.hex(), envelope.document)) != content:
                raise InvalidSignature
        except InvalidSignature:
            raise Untrusted(f"{path} has changed since it was signed.") from None
        return document, envelope.key

    def trusted_keys(self) -> dict[str, Ed25519PublicKey]:
        return {key_id(key): key for key in self.trusted_files().values() if key}

    def trusted_files(self) -> dict[Path, Ed25519PublicKey | None]:
        """None for a file that holds no key. It vouches for nothing, but must not stop the other keys."""
        found: dict[Path, Ed25519PublicKey | None] = dict.fromkeys(sorted(self.home.trusted.glob("*.pem")))
        for path in found:
            with suppress(Untrusted, OSError):
                found[path] = read_public_key(path)
        return found

    def own_key_id(self) -> str | None:
        return key_id(self.private_key().public_key()) if self._private_path.exists() else None

    def secret(self, purpose: str) -> bytes:
        """32 bytes that only the holder of the present private key can compute."""
        return hmac.digest(self.private_key().private_bytes_raw(), purpose.encode(), "sha256")

    def private_key(self) -> Ed25519PrivateKey:
        path = self._private_path
        if not path.exists():
            with disk.locked(self.home.create(self.home.signing)):
                if not path.exists():
                    self._first_key()
        try:
            key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        except (ValueError, TypeError):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise CareGaugeError(f"{path} is not an Ed25519 private key without a password.")
        return key

    def new_key(self) -> str:
        """Sign with a new key from now on. The caller holds the signing folder's lock."""
        key = Ed25519PrivateKey.generate()
        self.trust(key.public_key())
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        disk.replace_file(self._private_path, pem, 0o600)
        return key_id(key.public_key())

    def trust(self, key: Ed25519PublicKey) -> None:
        pem = key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        disk.replace_file(self.home.create(self.home.trusted) / f"{key_id(key)}.pem", pem)

    def _first_key(self) -> None:
        # A serving host that made itself a key could approve and release whatever it liked.
        if self.trusted_files():
            raise CareGaugeError(
                f"There is no signing key in {self.home.signing}. Run this where the key is kept, "
                "or make this machine a signer with `caregauge signing rotate`."
            )
        self.new_key()


def read_public_key(path: Path) -> Ed25519PublicKey:
    try:
        key = serialization.load_pem_public_key(path.read_bytes())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise Untrusted(f"{path} is not an Ed25519 public key.")
    return key


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


def _encode(envelope: Envelope) -> bytes:
    return msgspec.json.encode(envelope) + b"\n"
