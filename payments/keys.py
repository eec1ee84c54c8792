"""The versioned keys that are kept outside the database."""

import hmac
from base64 import urlsafe_b64encode
from collections.abc import Mapping

from cryptography.fernet import Fernet, MultiFernet
from pydantic import SecretStr


class Keyring:
    def __init__(self, keys: Mapping[int, SecretStr], active: int | None = None) -> None:
        self.active = active or max(keys)
        self._keys = [
            (bytes([version]), keys[version].get_secret_value().encode())
            for version in sorted(keys, key=lambda version: version != self.active)
        ]
        self._fernet = MultiFernet(
            Fernet(urlsafe_b64encode(hmac.digest(key, b"seal", "sha256"))) for _, key in self._keys
        )

    def mac(self, purpose: str, *parts: str) -> bytes:
        """Under the active key, for values that need not outlive a rotation."""
        return self.proof(purpose, *parts)[1:33]

    def proof(self, purpose: str, *parts: str) -> bytes:
        """A version byte and a MAC for each key, the active one first."""
        message = "\0".join((purpose, *parts)).encode()
        return b"".join([tag + hmac.digest(key, message, "sha256") for tag, key in self._keys])

    def seal(self, secret: str) -> bytes:
        return self._fernet.encrypt(secret.encode())

    def unseal(self, sealed: bytes) -> str:
        return self._fernet.decrypt(sealed).decode()
