"""Stripe's API, and a stand-in for Stripe.js."""

from simulators.providers.stripe.api import Stripe

__all__ = ["Stripe"]
