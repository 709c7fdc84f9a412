"""API keys. Only their hashes are kept, with who added and revoked each."""

import hashlib
import re
import secrets
from collections.abc import Sequence

import msgspec

from caregauge import disk
from caregauge.errors import CareGaugeError
from caregauge.home import Home
from caregauge.store.version import require_known_format

FORMAT = 1
SCOPES = ("score", "explain", "calibration", "research", "metrics")


class Change(msgspec.Struct, frozen=True):
    time: str
    by: str
    reason: str


class Key(msgspec.Struct, frozen=True):
    name: str
    digest: str
    scopes: tuple[str, ...]
    rate_per_second: float | None
    added: Change
    revoked: Change | None = None


class _KeyFile(msgspec.Struct):
    format: int
    keys: list[Key]


class Keys:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.path = home.api_keys / "keys.json"

    def all(self) -> list[Key]:
        if not self.path.exists():
            return []
        content = self.path.read_bytes()
        try:
            require_known_format(content, FORMAT, self.path)
            return msgspec.json.decode(content, type=_KeyFile).keys
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise CareGaugeError(f"{self.path} is damaged: {error}") from None

    def add(self, name: str, scopes: Sequence[str], rate_per_second: float | None, by: str, reason: str = "") -> str:
        """The new key, which cannot be recovered later."""
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,62}", name):
            raise CareGaugeError("A key's name is up to 63 letters, digits and any of `_.@-`.")
        if not scopes or not set(scopes) <= set(SCOPES):
            raise CareGaugeError(f"The scopes must be some of {', '.join(SCOPES)}.")
        if rate_per_second is not None and not 0 < rate_per_second < float("inf"):
            raise CareGaugeError("The rate must be a number above 0.")
        secret = f"cg_{secrets.token_urlsafe(32)}"
        added = Change(disk.timestamp(), by, reason)
        with disk.locked(self._home.create(self._home.api_keys)):
            keys = self.all()
            if any(key.name == name for key in keys):
                raise CareGaugeError(f"The name {name} is taken. Names are not reused, since the audit log cites them.")
            self._write([*keys, Key(name, key_digest(secret.encode()), tuple(scopes), rate_per_second, added)])
        return secret

    def revoke(self, name: str, by: str, reason: str = "") -> None:
        revoked = Change(disk.timestamp(), by, reason)
        with disk.locked(self._home.create(self._home.api_keys)):
            keys = {key.name: key for key in self.all()}
            if name not in keys:
                raise CareGaugeError(f"There is no key named {name!r}. `caregauge keys list` shows them.")
            keys[name] = msgspec.structs.replace(keys[name], revoked=keys[name].revoked or revoked)
            self._write(list(keys.values()))

    def _write(self, keys: list[Key]) -> None:
        disk.replace_file(self.path, msgspec.json.format(msgspec.json.encode(_KeyFile(FORMAT, keys))), 0o600)


def key_digest(secret: bytes) -> str:
    """A key is 256 random bits, so a plain hash is as safe as a slow one."""
    return hashlib.sha256(secret).hexdigest()
