"""Turns outbox rows into SMS, USSD prompts, pushes and webhooks, and delivers them."""
