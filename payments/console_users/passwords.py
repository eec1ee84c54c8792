"""Passwords: the rules for a new one, and Argon2id off the event loop."""

import asyncio
import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from payments.errors import Invalid

SHORTEST = 12
LONGEST = 256
_RUNS = "01234567890123456789 abcdefghijklmnopqrstuvwxyz qwertyuiopasdfghjklzxcvbnm"
# One thread, so that a flood of sign-ins takes one core and 19 MiB at most.
_HASHER = ThreadPoolExecutor(1, "passwords")


def check_strength(password: str, username: str) -> None:
    if not SHORTEST <= len(password) <= LONGEST:
        raise Invalid("password_length", f"A password is {SHORTEST} to {LONGEST} characters long.")
    plain = password.lower()
    rest = plain.replace(username if len(username) > 2 else "password", "").replace("password", "")
    if len(set(rest)) < 6 or rest in _RUNS or rest[::-1] in _RUNS:
        raise Invalid(
            "weak_password", "That password is easy to guess. Try three or four unrelated words."
        )


def _encode(password: str) -> bytes:
    # Keyboards differ in how they compose an accented letter.
    return unicodedata.normalize("NFKC", password[: LONGEST + 1]).encode(errors="replace")


def _hash(password: str) -> str:
    hasher = Argon2id(
        salt=secrets.token_bytes(16), length=32, iterations=3, lanes=1, memory_cost=19 * 1024
    )
    return hasher.derive_phc_encoded(_encode(password))


def _matches(password: str, stored: str | None) -> bool:
    if stored is None:
        _hash(password)
        return False
    try:
        Argon2id.verify_phc_encoded(_encode(password), stored)
    except InvalidKey:
        return False
    return True


async def hashed(password: str) -> str:
    return await asyncio.get_running_loop().run_in_executor(_HASHER, _hash, password)


async def matches(password: str, stored: str | None) -> bool:
    """Takes as long with nothing stored, so that the time does not say who exists."""
    return await asyncio.get_running_loop().run_in_executor(_HASHER, _matches, password, stored)
