"""The private folder of keys and audit logs. Each part is its own folder, so that it can be its own mount."""

import os
from pathlib import Path
from typing import NamedTuple


class Home(NamedTuple):
    root: Path

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("CAREGAUGE_HOME") or ".caregauge").absolute())

    @property
    def signing(self) -> Path:
        return self.root / "signing"

    @property
    def trusted(self) -> Path:
        return self.root / "trusted"

    @property
    def api_keys(self) -> Path:
        return self.root / "keys"

    @property
    def audit_key(self) -> Path:
        return self.root / "audit-key"

    @property
    def audit(self) -> Path:
        return self.root / "audit"

    def create(self, folder: Path) -> Path:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder
