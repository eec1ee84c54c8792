"""Recurring payments: what is agreed, changes to it, and the scheduler that charges it."""
