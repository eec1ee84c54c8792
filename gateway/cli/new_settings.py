"""A first settings file: config/example.toml, with fresh secrets filled in."""

import os
import secrets
import tomllib
from importlib.resources import files
from pathlib import Path
from string import Template

import tomli_w
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from pydantic import ValidationError

from config.settings import SettingsError, exact_settings, faults_of


def _fresh_secrets() -> dict[str, str]:
    push_key = ec.generate_private_key(ec.SECP256R1())
    pem = push_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    tokens = {name: secrets.token_urlsafe(32) for name in ("key", "metrics_token", "ussd_secret")}
    return tokens | {"webpush_key": pem.decode()}


def write_new_settings(path: Path, given: dict[str, str]) -> None:
    quoted = {
        name: tomli_w.dumps({name: value}).partition(" = ")[2].strip()
        for name, value in (given | _fresh_secrets()).items()
    }
    text = Template((files("config") / "example.toml").read_text()).substitute(quoted)
    try:
        exact_settings(tomllib.loads(text))
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text.encode())
    except ValidationError as error:
        raise SettingsError(f"Nothing was written:\n{faults_of(error)}") from None
    except FileExistsError:
        raise SettingsError(f"{path} exists, and is left alone: PINs depend on its keys.") from None
    except OSError as error:
        raise SettingsError(f"Cannot write {path}: {error.strerror}.") from None
