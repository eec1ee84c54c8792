"""Cards and Connect transfers at Stripe, through its own SDK."""

from payments.providers.stripe.adapter import Adapter

__all__ = ["Adapter"]
