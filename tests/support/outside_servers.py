"""PgBouncer, and Valkey with Sentinel, on loopback for the length of a test."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from gateway.cli.embedded import unprivileged, valkey_program
from simulators.ports import reserved_port


@contextmanager
def listening(command, port, log, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        while True:
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.02)
        yield process
    finally:
        process.kill()
        process.wait()


def valkey(directory, port, *lines, flags=()):
    config = directory / f"valkey-{port}.conf"
    config.write_text("\n".join([f"port {port}", "bind 127.0.0.1", f'dir "{directory}"', *lines]))
    return listening([valkey_program(), config, *flags], port, config.with_suffix(".log"))


@contextmanager
def pgbouncer(directory, servers, database_url):
    """Gives the URL of the same database through it, with two server connections for everyone."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`pgbouncer` is not installed.")
    port, config = reserved_port(), directory / "pgbouncer.ini"
    (users := directory / "users.txt").write_text('"dialpay" "pool/word"\n')
    config.write_text(
        f"[databases]\n* = host={servers.socket_dir}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {users}\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )
    name = database_url.partition("?")[0].rpartition("/")[2]
    with listening(unprivileged(program, config), port, directory / "pgbouncer.log"):
        yield f"postgresql://dialpay:pool%2Fword@127.0.0.1:{port}/{name}"
