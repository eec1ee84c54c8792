"""Providers' credentials, and which of them takes which payment."""

from config.section import Section


class ProviderSettings(Section):
    pass
