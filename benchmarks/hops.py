"""The example flow over HTTP. The server has one core; Redis and the callers share another."""

import asyncio
import itertools
import json
import os
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from time import perf_counter
from urllib.parse import quote, urlsplit

from benchmarks import books
from benchmarks.measuring import Contenders, Round, WrongAnswer
from benchmarks.rows import Row
from benchmarks.site import Site, serving
from benchmarks.wire import Wire, connected
from gateway.cli.embedded import valkey_program
from simulators.ports import reserved_port

CALLERS = 128
FORM = "Content-Type: application/x-www-form-urlencoded\r\n"
_ROUND_S = 1
_CPUS = sorted(os.sched_getaffinity(0))
_SOURCES = Path(__file__).with_name("peers")
_INSTALLED = Path(__file__).with_name(".peers")
_NODE_PEERS = ("ussd-builder@1.3.2", "express@5", "redis@6")
# anysd needs what later Redis clients and setuptools have dropped.
_PYTHON_PEERS = ("anysd==1.2.7", "redis<6", "setuptools<80", "flask", "gunicorn")
_dialogues = itertools.count()


def hop_form(session: str, msisdn: str, code: str) -> str:
    """Africa's Talking's fields, up to the text."""
    return (
        f"sessionId=ATUid_{session}&serviceCode={quote(code, safe='*')}"
        f"&phoneNumber=%2B{msisdn[1:]}&networkCode=63902&text="
    )


def ussd_path(site: Site) -> str:
    return str(urlsplit(site.world.demo["ussd_urls"]["africastalking"]).path)


async def example_dialogue(wire: Wire, path: str, latencies: list[float], hops: int = 5) -> None:
    """Every dialogue has a caller, a number and an amount of its own, so no cache flatters."""
    n = next(_dialogues)
    form = hop_form(f"{os.getpid():x}{n:026x}", books.msisdn(n % 9_000_000), "*384*2#")
    amount = str(10 + n * 7 % 980)
    asked = f"1*072{n * 7919 % 10**7:07}"
    script = (
        ("", b"CON "),
        ("1", b"CON "),
        (asked, b"CON "),
        (f"{asked}*{amount}", amount.encode()),
        (f"{asked}*{amount}*1", amount.encode()),
    )
    for text, expected in script[:hops]:
        started = perf_counter()
        answer = await wire.call("POST", path, FORM, form + text, expected)
        latencies.append(perf_counter() - started)
    if answer.startswith(b"END ") != (hops == 5):
        raise WrongAnswer(answer)


async def dial(port: int, path: str) -> Round:
    latencies: list[float] = []
    async with connected(port, CALLERS) as wire:
        started = perf_counter()

        async def call() -> None:
            while perf_counter() - started < _ROUND_S:
                await example_dialogue(wire, path, latencies)

        await asyncio.gather(*(call() for _ in range(CALLERS)))
        return Round(perf_counter() - started, latencies)


def _install_peers() -> None:
    if not (_INSTALLED / "node_modules").exists():
        npm = ["npm", "install", "--silent", "--prefix", str(_INSTALLED)]
        subprocess.run([*npm, *_NODE_PEERS], check=True)
    if not (_INSTALLED / "python").exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--target", str(_INSTALLED / "python")]
        subprocess.run([*pip, *_PYTHON_PEERS], check=True, stderr=subprocess.DEVNULL)


@contextmanager
def _pinned(site: Site, cpu: int) -> Iterator[None]:
    valkey = site.servers.valkey.process
    pids = (0, valkey.pid) if valkey else (0,)
    try:
        for pid in pids:
            os.sched_setaffinity(pid, {cpu})
        yield
    finally:
        for pid in pids:
            os.sched_setaffinity(pid, _CPUS)


@asynccontextmanager
async def _anysd(site: Site, cpu: int) -> AsyncIterator[int]:
    """It reaches Redis only by TCP, so it gets a server of its own."""
    port = reserved_port()
    redis = {"host": "127.0.0.1", "port": reserved_port(), "db": 0, "password": secrets.token_hex()}
    config = site.directory / "anysd.json"
    config.write_text(json.dumps({"development": {"redis": redis}}))
    valkey = f"bind 127.0.0.1\nport {redis['port']}\nrequirepass {redis['password']}\nsave ''\n"
    (site.directory / "anysd.conf").write_text(valkey)
    environment = os.environ | {
        "PYTHONPATH": f"{_INSTALLED / 'python'}:{_SOURCES}",
        "ANYSD_CONFIG_FILE": str(config),
    }
    gunicorn = [sys.executable, "-m", "gunicorn", "--threads=4", "--keep-alive=60"]
    command = [*gunicorn, "--log-level=error", f"--bind=127.0.0.1:{port}", "anysd_app:app"]
    store_command = [valkey_program(), site.directory / "anysd.conf"]
    with subprocess.Popen(store_command, stdout=subprocess.DEVNULL) as store:
        try:
            async with serving(command, port, cpu=cpu, env=environment):
                yield port
        finally:
            store.terminate()


@asynccontextmanager
async def _servers(site: Site) -> AsyncIterator[Contenders]:
    _install_peers()
    other_cpu, cpu = _CPUS[-2:]
    async with AsyncExitStack() as cleanup:
        enter = cleanup.enter_async_context
        cleanup.enter_context(_pinned(site, other_cpu))
        await enter(site.gateway(cpu=cpu))
        node_port, bare_port = reserved_port(), reserved_port()
        socket = site.servers.socket_dir / "valkey.sock"
        node_env = os.environ | {
            "NODE_PATH": f"{_INSTALLED}/node_modules",
            "NODE_ENV": "production",
        }
        node = ["node", str(_SOURCES / "ussd_builder.js"), str(node_port), str(socket)]
        await enter(serving(node, node_port, cpu=cpu, env=node_env))
        bare = [sys.executable, str(_SOURCES / "bare_aiohttp.py"), str(bare_port)]
        await enter(serving(bare, bare_port, cpu=cpu))
        anysd_port = await enter(_anysd(site, cpu))
        yield {
            "Dialpay": partial(dial, site.port, ussd_path(site)),
            "ussd-builder, Express, Redis": partial(dial, node_port, "/ussd"),
            "anysd, gunicorn, Redis": partial(dial, anysd_port, "/ussd"),
            "Bare aiohttp, no store": partial(dial, bare_port, "/ussd"),
        }


EXAMPLE_FLOW = Row("USSD hops of the example flow", _servers, 2, turns_per_round=3)
