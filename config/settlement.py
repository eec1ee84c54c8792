"""How provider attempts are retried, polled and reconciled."""

from config.section import Section


class SettlementSettings(Section):
    # After Pay is chosen in our dialogue, the provider's prompt waits this long for it to close.
    dialogue_close_s: float = 1.0
