"""Holds the catalogues against the messages that the source marks with `N_`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from babel.messages.extract import extract_from_dir

from menus.engine.check import Finding, translation_fault
from menus.language import LANGUAGES, LOCALE, SOURCE_LANGUAGE, read_translations


def check_catalogues(sources: Iterable[Path], locale: Path = LOCALE) -> Iterator[Finding]:
    marked = {
        str(msgid): f"{source.name}/{file}:{line}"
        for source in sources
        for file, line, msgid, _, _ in extract_from_dir(source, keywords={"N_": None})
    }
    for language in sorted(LANGUAGES.keys() - {SOURCE_LANGUAGE}):
        translations: dict[str, str] = {}
        for path, msgid, text in read_translations(language, locale):
            where = f"{language}/{path.name}"
            if translations.setdefault(msgid, text) != text:
                yield Finding("conflict", where, f"another file words {msgid!r} differently")
            if msgid not in marked:
                yield Finding("unused translation", where, repr(msgid))
        for msgid, where in marked.items():
            if fault := translation_fault(msgid, translations.get(msgid), language):
                yield Finding(fault[0], where, fault[1])
