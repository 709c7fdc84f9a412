"""The keyed hashes of the audit log.

A line is a JSON object whose last member is `"mac"`: the HMAC-SHA256 of the previous line's MAC and of the line
up to that member. A file's first line follows its own name instead, so that no file can stand in for another.
"""

import hmac
import secrets

from blake3 import blake3

from caregauge import disk
from caregauge.errors import CareGaugeError
from caregauge.home import Home

_KEY_BYTES = 32


class AuditKey:
    def __init__(self, home: Home, create: bool = True) -> None:
        path = home.audit_key / "secret"
        if not path.exists():
            # A second key would leave the earlier files unverifiable, and hide that the first was lost.
            if any(home.audit.glob("*.jsonl")) and not path.exists():
                raise CareGaugeError(f"The audit key {path} is missing. Restore it, or move the old log away.")
            if not create:
                raise CareGaugeError(f"There is no audit log in {home.audit}. Check CAREGAUGE_HOME.")
            with disk.locked(home.create(home.audit_key)):
                if not path.exists():
                    disk.replace_file(path, secrets.token_bytes(_KEY_BYTES), 0o600)
        secret = path.read_bytes()
        if len(secret) < _KEY_BYTES:
            raise CareGaugeError(f"The audit key {path} is shorter than {_KEY_BYTES} bytes.")
        self._chain = hmac.new(hmac.digest(secret, b"chain", "sha256"), digestmod="sha256")
        self._answers = hmac.digest(secret, b"answers", "sha256")

    def link(self, previous: bytes, opening: bytes) -> bytes:
        """The MAC, in hex, of a line that reads `opening` up to its `,"mac"`."""
        mac = self._chain.copy()
        mac.update(previous + opening)
        return mac.hexdigest().encode()

    def answers_digest(self, content: bytes | memoryview) -> str:
        """Keyed, because a plain hash of a few yes/no answers is undone by trying them all."""
        return blake3(content, key=self._answers).hexdigest()  # On a batch, HMAC-SHA256 takes four times as long.
