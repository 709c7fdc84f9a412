"""Makes what a new installation lacks: the first keys, Grafana's password and the demonstration models.

    python first_run.py SECRETS_FOLDER

What exists is left alone, so a revoked key stays revoked. No secret is printed, since container logs travel.
"""

import secrets
import sys
from collections.abc import Callable
from pathlib import Path

from caregauge import disk
from caregauge.audit.chain import AuditKey
from caregauge.cli.demo import demo
from caregauge.errors import CareGaugeError
from caregauge.home import Home
from caregauge.store.keys import SCOPES, Keys
from caregauge.store.store import Store

# Prometheus and Grafana run as users of their own. Each secret is on a volume that only its reader mounts.
_READABLE = 0o444


def make_secrets(home: Home, folder: Path) -> None:
    def new_key(name: str, scopes: list[str]) -> Callable[[], str]:
        return lambda: Keys(home).add(f"{name}-{secrets.token_hex(4)}", scopes, None, "first run")

    AuditKey(home)
    _keep(folder / "operator" / "key", 0o400, new_key("first", [scope for scope in SCOPES if scope != "metrics"]))
    _keep(folder / "prometheus" / "key", _READABLE, new_key("prometheus", ["metrics"]))
    _keep(folder / "grafana" / "password", _READABLE, lambda: secrets.token_urlsafe(24))


def _keep(path: Path, mode: int, make: Callable[[], str]) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        disk.replace_file(path, f"{make()}\n".encode(), mode)


def main(folder: Path) -> None:
    make_secrets(Home.from_environment(), folder)
    store = Store.from_environment()
    # Once an agency has models of its own, demonstrations that it has removed must not come back.
    if all(_is_demonstration(store, name) for name in store.names()):
        demo(build_only=True)
    print(f"Ready. The first key is in {folder}/operator/key, and Grafana's password in {folder}/grafana/password.")


def _is_demonstration(store: Store, name: str) -> bool:
    try:
        return store.open(name, store.numbers(name)[0]).recipe.synthetic
    except CareGaugeError:  # A damaged version is the service's to report, and must not keep it from starting.
        return False


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except (CareGaugeError, OSError) as error:
        sys.exit(f"Error: {error}")
