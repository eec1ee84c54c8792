"""What every part of the gateway shares: logs, client addresses and request rates."""
