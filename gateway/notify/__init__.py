"""Fan-out from the outbox to SMS, push, USSD and webhooks."""
