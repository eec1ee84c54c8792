"""The app's labels, translated. Templates mark them with `_()`, and scripts with `t()`."""

import re
from pathlib import Path

from markupsafe import Markup, escape

from menus.language import catalogue

_LOCALE = Path(__file__).with_name("locale")
_FIELD = re.compile(r"\{(\w+)\}")


def catalogue_of(language: str) -> dict[str, str]:
    return catalogue(language, _LOCALE)


def markup(language: str, msgid: str) -> Markup:
    """Each `{field}` becomes an element that a script fills in."""
    text = escape(catalogue_of(language).get(msgid, msgid))
    return Markup(_FIELD.sub(r'<bdi data-text="\1"></bdi>', str(text)))
