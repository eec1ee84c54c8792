"""Takes every waiting connection on each turn of the event loop.

uvloop's own server takes one a turn. A busy gateway has long turns, so new connections, which is
how many aggregators send each hop, would wait out their deadline unseen in the kernel's queue.
"""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import structlog

log = structlog.get_logger(__name__)
_MOST_PER_TURN = 256
_PAUSE_WHEN_OUT_OF_FILES_S = 0.5


@asynccontextmanager
async def accepting(
    listener: socket.socket, protocol: Callable[[], asyncio.Protocol]
) -> AsyncIterator[None]:
    """Closes the listener on the way out."""
    loop = asyncio.get_running_loop()
    attaching: set[asyncio.Task[None]] = set()

    async def attach(connection: socket.socket) -> None:
        with suppress(OSError):  # The caller has already gone.
            await loop.connect_accepted_socket(protocol, connection)

    def accept() -> None:
        try:
            for _ in range(_MOST_PER_TURN):
                task = loop.create_task(attach(listener.accept()[0]))
                attaching.add(task)
                task.add_done_callback(attaching.discard)
        except (BlockingIOError, ConnectionError):
            pass
        except OSError as error:
            log.warning("accept_failed", cause=error.strerror)
            loop.remove_reader(listener.fileno())
            loop.call_later(_PAUSE_WHEN_OUT_OF_FILES_S, watch)

    def watch() -> None:
        if listener.fileno() >= 0:
            loop.add_reader(listener.fileno(), accept)

    with listener:
        listener.setblocking(False)
        watch()
        try:
            yield
        finally:
            loop.remove_reader(listener.fileno())
            await asyncio.gather(*attaching)
