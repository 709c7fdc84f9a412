"""Changing which keys sign the store and are trusted. Each change is noted beside the trusted keys."""

from pathlib import Path

import msgspec

from caregauge import disk
from caregauge.errors import CareGaugeError
from caregauge.store.signing import Untrusted, key_id, read_public_key
from caregauge.store.store import HISTORY, Store
from caregauge.store.version import MANIFEST


def rotate(store: Store, by: str, reason: str) -> str:
    """Sign with a new key. What the old one signed stays trusted until that key is retired."""
    home = store.signer.home
    with store.locked(), disk.locked(home.create(home.signing)):
        new = store.signer.new_key()
        _note(store, "rotate", new, by, reason)
    return new


def trust(store: Store, public_key_file: Path, by: str, reason: str) -> str:
    key = read_public_key(public_key_file)
    store.signer.trust(key)
    _note(store, "trust", key_id(key), by, reason)
    return key_id(key)


def retire(store: Store, retired: str, sign_again: bool, by: str, reason: str) -> int:
    """Stop trusting a key. Returns how many files it had signed. Signing them again changes no digest."""
    signer = store.signer
    with store.locked():
        if retired not in signer.trusted_keys():
            raise CareGaugeError(f"No trusted key has the id {retired!r}. `caregauge signing list` shows them.")
        if retired == signer.own_key_id():
            raise CareGaugeError("That key is the one that signs. Run `caregauge signing rotate` first.")
        if sign_again and not store.names():
            raise CareGaugeError(f"{store.root} has no models to sign again. Set CAREGAUGE_STORE, or --no-sign-again.")
        documents = {}
        for path in [*store.root.glob(f"*/{HISTORY}"), *store.root.glob(f"*/*/{MANIFEST}")]:
            try:
                document, signed_by = signer.unseal_with_key(path)
            except Untrusted:
                continue  # What did not verify before must not gain a signature now.
            if signed_by == retired:
                documents[path] = document
        for path, document in documents.items() if sign_again else ():
            disk.replace_file(path, signer.seal(document), 0o444)
        _note(store, "retire", retired, by, reason)
        # The file is kept, since backups and other stores that it signed can be read only by trusting it again.
        for path, key in signer.trusted_files().items():
            if key and key_id(key) == retired:
                path.replace(retired_file(store, retired))
    return len(documents)


def retired_file(store: Store, key: str) -> Path:
    return store.signer.home.trusted / f"{key}.retired"


def _note(store: Store, action: str, key: str, by: str, reason: str) -> None:
    change = {"time": disk.timestamp(), "action": action, "key": key, "by": by, "reason": reason}
    with (store.signer.home.trusted / "changes.jsonl").open("ab") as file:
        file.write(msgspec.json.encode(change) + b"\n")
