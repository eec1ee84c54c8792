import asyncio
import socket
from contextlib import ExitStack

import uvloop

from gateway.edge.accepting import accepting
from simulators.server import loopback_socket


def test_a_crowd_of_connections_is_taken_in_a_few_turns():
    made = []

    class Counting(asyncio.Protocol):
        def connection_made(self, transport):
            made.append(transport.close())

    async def serve():
        listener = loopback_socket()
        with ExitStack() as callers:
            for _ in range(100):
                callers.enter_context(socket.create_connection(listener.getsockname()))
            async with accepting(listener, Counting):
                for _ in range(10):
                    await asyncio.sleep(0)
                assert len(made) == 100

    uvloop.run(serve())
