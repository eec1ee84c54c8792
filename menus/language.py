"""Translations, read straight from `locale/<language>/<domain>.po`.

A language's domains are merged, so a new subject is one module and one file per language.
Messages name their fields in braces: `N_("Pay {amount}?")`.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from babel.messages.pofile import PoFileError, read_po

SOURCE_LANGUAGE = "en"
# Each under its own name, which is how a payer finds it.
LANGUAGES = {"en": "English", "sw": "Kiswahili", "fr": "Français"}
LOCALE = Path(__file__).with_name("locale")


def N_(msgid: str) -> str:
    """Mark a message for the catalogues. It is translated when it is shown."""
    return msgid


def translate(msgid: str, language: str, /, **fields: object) -> str:
    """A message with no translation stays in English. Braces inside a field stay text."""
    return catalogue(language).get(msgid, msgid).format_map(fields)


@cache
def catalogue(language: str, locale: Path = LOCALE) -> dict[str, str]:
    if language not in LANGUAGES:
        return {}
    return {msgid: text for _, msgid, text in read_translations(language, locale)}


def read_translations(language: str, locale: Path) -> Iterator[tuple[Path, str, str]]:
    for path in sorted((locale / language).glob("*.po")):
        try:
            with path.open(encoding="utf-8-sig") as file:
                messages = read_po(file, abort_invalid=True)
        except (PoFileError, UnicodeDecodeError) as error:
            raise ValueError(f"{path} is not a .po file in UTF-8: {error}") from None
        for message in messages:
            if message.id and message.string and not message.fuzzy:
                yield path, str(message.id), str(message.string)
