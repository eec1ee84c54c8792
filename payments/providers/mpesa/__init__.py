"""Safaricom M-Pesa, through the Daraja API."""

from payments.providers.mpesa.adapter import Adapter

__all__ = ["Adapter"]
