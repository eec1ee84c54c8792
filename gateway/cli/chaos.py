"""The rig of a fault run: embedded servers, `dialpay serve` processes and their accounts."""

import asyncio
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from config.settings import exact_settings
from gateway.cli.embedded import Embedded, Server, embedded_servers
from gateway.cli.redis import connect_redis
from gateway.cli.sandbox import merged, sandbox_settings, write_settings
from payments import accounts, ledger, merchants, sign_in, sources
from payments.core import Core, open_core
from payments.migrations import migrate
from payments.money import parse_amount
from payments.settlement import payouts
from simulators.chaos import rig
from simulators.chaos.workload import PIN, Party, Workload
from simulators.world import World

_ACTOR = "chaos"
_AT_ONCE = 8


class Rig:
    def __init__(
        self, directory: Path, servers: Embedded, program: Sequence[str], cleanup: ExitStack
    ) -> None:
        self.directory = directory
        self.database_url = servers.database_url()
        self.socket_dir = servers.socket_dir
        self.redis_url = servers.redis_url
        self.postgres: rig.Server = servers.postgres
        self.valkey: rig.Server = servers.valkey
        self._program = program
        self._cleanup = cleanup
        self._values: dict[str, Any] = {}

    async def prepare(self, world: World, changes: dict[str, Any], workload: Workload) -> None:
        self._values = merged(sandbox_settings(world, self.database_url, self.redis_url), changes)
        settings = exact_settings(self._values)
        await migrate(self.database_url)
        async with connect_redis(settings) as redis, open_core(settings, redis) as core:
            for merchant in workload.merchants:
                await _open_merchant(core, merchant)
            for start in range(0, len(workload.people), _AT_ONCE):
                people = workload.people[start : start + _AT_ONCE]
                await asyncio.gather(*(_open_wallet(core, person) for person in people))

    def gateway(
        self, port: socket.socket, database_port: int, wrapper: Sequence[str], log: Path
    ) -> Server:
        address, config = port.getsockname(), log.with_suffix(".toml")
        own = {
            "database_url": f"{self.database_url}&port={database_port}",
            "http": {"port": address[1]},
        }
        write_settings(config, merged(self._values, own))

        def ready() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(address) == 0

        # With no environment, so that DIALPAY_* variables cannot lead it to a real database.
        python = ["env", "-i", sys.executable, "-m", *wrapper, *self._program]
        command = [*python, "serve", "--config", str(config)]
        server = Server(command, log, port.fileno(), ready)
        self._cleanup.callback(server.stop, signal.SIGKILL)
        return server


async def _open_merchant(core: Core, party: Party) -> None:
    merchant = await merchants.create(
        core,
        party.name,
        party.country.code,
        actor=_ACTOR,
        msisdn=party.msisdn,
        fee_basis_points=party.fee_basis_points,
    )
    await merchants.set_approved(core, merchant.id, True, _ACTOR)
    party.id, party.till = merchant.id, merchant.till
    party.token = await merchants.new_key(core, merchant.id, _ACTOR)
    if party.country.code == "US":
        account = await accounts.get(core, merchant.id)
        await payouts.set_destination(core, account, "stripe", f"acct_{merchant.till}", _ACTOR)


async def _open_wallet(core: Core, party: Party) -> None:
    account = await accounts.register(core, party.msisdn, party.name, PIN)
    balance = parse_amount(str(party.balance), account.currency)
    await ledger.credit_wallet(core, account.id, balance, "opening", _ACTOR)
    await sources.choose(core, account.id, party.habit)
    party.id, party.token = account.id, await sign_in.payer_token(core, account.id)


@contextmanager
def open_rig(directory: Path, program: Sequence[str] = ("gateway.cli",)) -> Iterator[Rig]:
    """`program` is the module, with any arguments, that stands for the `dialpay` command."""
    with embedded_servers(directory) as servers, ExitStack() as cleanup:
        yield Rig(directory, servers, program, cleanup)
