"""How provider attempts are retried, polled and reconciled. docs/settlement.md explains each."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from config.section import Section


class SettlementSettings(Section):
    # After Pay is chosen in our dialogue, the provider's prompt waits this long for it to close.
    dialogue_close_s: NonNegativeFloat = 1.0
    # Calls in flight to one provider from one process. Polling takes at most half.
    concurrency: PositiveInt = 64
    # Unprompted look-ups at one provider, from all processes together.
    polls_per_s: PositiveFloat = 10.0
    most_sends: PositiveInt = 5
    first_retry_s: PositiveFloat = 0.5
    first_poll_s: PositiveFloat = 5.0
    slowest_poll_s: PositiveFloat = 30.0
    # A worker renews its lease while it lives, so this is how long a crash goes unnoticed.
    lease_s: PositiveFloat = 20.0
    # The rest count from an attempt's creation.
    escalate_unknown_after_s: PositiveFloat = 120.0
    cancel_after_s: PositiveFloat = 240.0
    escalate_after_s: PositiveFloat = 285.0

    reconcile_every_s: PositiveFloat = 86_400.0
