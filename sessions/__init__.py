"""A dialogue's state machine and its Redis store."""
