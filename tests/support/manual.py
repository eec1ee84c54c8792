"""The pages of the manual, and a shell that runs their commands as a reader would paste them."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

# An HTTP error fails the page even with no -f, and even where the shell would drop its status.
_STRICT = """
set -euo pipefail
shopt -s inherit_errexit
curl() {
  [[ $* == *--fail* ]] || set -- --fail "$@"
  command curl --no-progress-meter "$@" || { echo "curl $*" >>"$FAILURES"; return 1; }
}
"""


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks_of(page, language="sh"):
    return [t.content for t in tokens_of(page) if t.type == "fence" and t.info == language]


def outside_environment():
    """This process's, with no settings of Dialpay's in it."""
    return {name: value for name, value in os.environ.items() if not name.startswith("DIALPAY")}


def run_blocks(blocks, directory, variables):
    """In one shell. Returns what they printed."""
    log, failures = directory.with_suffix(".log"), directory.with_suffix(".failures")
    directory.mkdir(exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with log.open("wb") as output:
        shell = subprocess.Popen(
            ["bash", "-c", "\n".join([_STRICT, *blocks])],
            cwd=directory,
            env=outside_environment() | {"PATH": path, "FAILURES": str(failures)} | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        status = shell.wait(170)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)  # Whatever it left in the background.
    printed = log.read_text(errors="replace")
    assert not failures.exists(), f"{printed[-3000:]}\nFailed: {failures.read_text()}"
    assert status == 0, printed[-3000:]
    return printed


@contextmanager
def running_demo(command, data_dir, **options):
    """`command` starts a demo on `data_dir`. Gives the content of its demo.json."""
    listing = data_dir / "demo.json"
    demo = subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
        **{"env": outside_environment()} | options,
    )
    try:
        while not listing.exists():
            assert demo.poll() is None
            time.sleep(0.1)
        yield json.loads(listing.read_text())
    finally:
        with suppress(ProcessLookupError):
            os.killpg(demo.pid, signal.SIGTERM)
        demo.wait(60)
