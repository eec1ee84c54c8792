"""How provider attempts are retried, polled and reconciled."""

from config.section import Section


class SettlementSettings(Section):
    pass
