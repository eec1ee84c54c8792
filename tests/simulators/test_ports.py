import errno
import socket

import pytest

from simulators.ports import reserved_port
from simulators.server import loopback_socket


def test_a_reserved_port_is_given_to_nobody_else():
    reserved = {reserved_port() for _ in range(20)}
    # A sample large enough to meet a released port dozens of times.
    for _ in range(20_000):
        with loopback_socket() as other:
            assert other.getsockname()[1] not in reserved


@pytest.mark.parametrize("shared", [False, True])
def test_a_reserved_port_answers_only_while_its_server_is_up(shared):
    address = ("127.0.0.1", reserved_port())

    def call():
        with socket.socket() as caller:
            return caller.connect_ex(address)

    for _ in range(2):
        assert call() == errno.ECONNREFUSED
        with socket.create_server(address, reuse_port=shared):
            assert call() == 0
