"""Holds the catalogues against the messages that the source marks with `N_`."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from menus.engine.check import Finding, translation_fault
from menus.language import LANGUAGES, LOCALE, SOURCE_LANGUAGE, read_translations


def check_catalogues(sources: Iterable[Path], locale: Path = LOCALE) -> Iterator[Finding]:
    marked = dict(message for source in sources for message in _marked_in(source))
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


def _marked_in(source: Path) -> Iterator[tuple[str, str]]:
    # Babel's extractor misses a call inside an f-string on Python 3.11.
    for path in sorted(source.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Call(ast.Name("N_"), [ast.Constant(str(msgid))]):
                    yield msgid, f"{path.relative_to(source.parent)}:{node.lineno}"
