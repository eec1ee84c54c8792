"""How dialogues behave."""

from config.section import Section


class MenuSettings(Section):
    default_language: str = "en"
