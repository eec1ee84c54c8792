"""The world outside. It meets the gateway only over the network."""
