"""The fault run: real gateways under seeded load and faults, judged by an independent checker."""
