"""What a fault run is given by the command line, which alone knows how Dialpay is started."""

import signal
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from simulators.chaos.workload import Workload
from simulators.world import World


class Server(Protocol):
    """Both calls block. `start` returns once the server answers, and raises if it has exited."""

    process: subprocess.Popen[bytes] | None

    def start(self) -> None: ...

    def stop(self, how: signal.Signals = ...) -> None: ...


class Rig(Protocol):
    # For logs and the simulators' records.
    directory: Path
    database_url: str
    # The directory of PostgreSQL's socket, which is private to this user.
    socket_dir: Path
    redis_url: str
    postgres: Server
    valkey: Server

    async def prepare(self, world: World, changes: dict[str, Any], workload: Workload) -> None:
        """Settle the gateways' settings, make the schema and open the workload's accounts."""

    def gateway(
        self, port: socket.socket, database_port: int, wrapper: Sequence[str], log: Path
    ) -> Server:
        """Not yet started. `wrapper` is a module, with its arguments, to run it under."""
