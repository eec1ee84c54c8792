"""Loopback ports for servers that start later, or start again.

A port that is chosen and let go can be given to another program in the meantime. One held by a
socket that never listens is given to none, refuses callers, and admits a server that names it.
"""

import socket


def reserved_socket() -> socket.socket:
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    return reserved


def reserved_port() -> int:
    """Held until this process ends."""
    reserved = reserved_socket()
    port: int = reserved.getsockname()[1]
    reserved.detach()
    return port
