"""Each way of installing, by an ordinary user, away from the checkout. These use the network."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from simulators.ports import reserved_port
from tests.support.manual import ROOT, outside_environment, running_demo
from tests.support.outside_servers import listening

pytestmark = [pytest.mark.long, pytest.mark.timeout(1800)]

_NOBODY = 65_534


class User:
    """This one, or `nobody` in place of root, whose own Python may be out of others' reach."""

    def __init__(self, home):
        self.home = home
        self.python = os.path.realpath(sys.executable)
        environment = outside_environment() | {"HOME": str(home), "PATH": os.defpath}
        self.options = {"cwd": home, "env": environment}
        if os.geteuid() == 0:
            self.python = shutil.which("python3", path=os.defpath)
            self.options |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}

    def run(self, *command, **options):
        done = subprocess.run(command, capture_output=True, text=True, **self.options | options)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout

    def checkout(self, name):
        """The working tree's files that git does not ignore."""
        listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for path in subprocess.check_output(listed, cwd=ROOT, text=True).split("\0")[:-1]:
            (copy := self.home / name / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, copy)
        if "user" in self.options:
            subprocess.run(["chown", "-R", f"{_NOBODY}:{_NOBODY}", self.home], check=True)
        return self.home / name

    def demo_pays(self, command, dialpay, data_dir, **options):
        with running_demo(command, data_dir, **self.options | options) as demo:
            self.pays(dialpay, "--data-dir", data_dir)
            for path in ("/docs", "/app/"):
                assert "<main" in self.run("curl", "-fsS", demo["base_url"] + path)
            self.run("curl", "-fsS", demo["simulator_url"])
            self.run(dialpay, "verify", "--config", demo["config"])
        self.run(dialpay, "init")

    def pays(self, dialpay, *where):
        (script := self.home / "pay.txt").write_text("dial\nchoose Pay\npin\nexpect Paid\n")
        self.run(dialpay, "dial", *where, "--script", script)


@pytest.fixture
def user():
    with tempfile.TemporaryDirectory(prefix="dialpay-user-") as home:
        yield User(Path(home))


def test_make_demo_from_a_path_with_spaces(user):
    checkout = user.checkout("My Projects/dial pay")
    command = ["make", "demo", "ARGS=--port 0", f"PYTHON={user.python}"]
    user.demo_pays(command, checkout / ".venv/bin/dialpay", checkout / ".demo", cwd=checkout)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_package(user, source):
    checkout, pip = user.checkout("source"), user.home / "venv/bin/pip"
    user.run(user.python, "-m", "venv", "venv")
    if source == "wheel":
        user.run(pip, "wheel", "--no-deps", checkout)
        [package] = user.home.glob("*.whl")
    else:
        commit = "git -c user.name=Test -c user.email=test@example.com commit -qm Test"
        user.run("sh", "-c", f"git init -q && git add -A && {commit}", cwd=checkout)
        package = f"git+{checkout.as_uri()}"
    user.run(pip, "install", package)
    shutil.rmtree(checkout)
    dialpay = pip.with_name("dialpay")
    user.demo_pays([dialpay, "demo", "--port", "0"], dialpay, user.home / ".demo")


def instructions(root):
    """The Dockerfile's, with its own directories moved under `root`."""
    text = (ROOT / "Dockerfile").read_text()
    for directory in ("/opt/dialpay", "/src"):
        text = text.replace(directory, f"{root}{directory}")
    return [line.split(" ", 1) for line in text.splitlines() if line[:1].isupper()]


def build_image(user, context):
    """Runs the build stage. Returns the last stage's instructions, by name."""
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    sent = [line[1:] for line in rules if line.startswith("!")]
    steps = instructions(user.home)
    last_stage = max(n for n, (name, _) in enumerate(steps) if name == "FROM")
    for name, argument in steps[1:last_stage]:
        if name == "WORKDIR":
            user.run("mkdir", "-p", workdir := argument)
        elif name == "COPY":
            source, target = argument.split()
            assert target == "." and source in (".", *sent)
            user.run("cp", "-r", *(sent if source == "." else [source]), workdir, cwd=context)
        else:
            assert name == "RUN"
            command = [user.python if word == "python" else word for word in shlex.split(argument)]
            user.run(*command, cwd=workdir)
    shutil.rmtree(workdir)
    shutil.rmtree(context)
    return dict(steps[last_stage:])


def test_the_dockerfiles_steps(user):
    image = build_image(user, user.checkout("context"))
    assert int(image["USER"]) > 0
    variables = dict(pair.split("=") for pair in image["ENV"].replace("$PATH", os.defpath).split())
    port, data_dir = reserved_port(), user.home / "stores"
    user.options["env"] |= variables | {"DIALPAY_HTTP__HOST": "127.0.0.1"}
    # A demo stands in for the compose file's other services.
    demo_command = ["dialpay", "demo", "--port", "0", "--data-dir", data_dir]
    with running_demo(demo_command, data_dir, **user.options) as demo:
        user.options["env"] |= {"DIALPAY_CONFIG": demo["config"], "DIALPAY_HTTP__PORT": str(port)}
        command = json.loads(image["ENTRYPOINT"]) + json.loads(image["CMD"])
        with listening(command, port, user.home / "serve.log", **user.options):
            check = image["HEALTHCHECK"].partition("CMD")[2].replace(image["EXPOSE"], str(port))
            user.run(*json.loads(check))
            url = demo["ussd_urls"]["africastalking"]
            url = url.replace(demo["base_url"], f"http://127.0.0.1:{port}")
            payer = demo["customers"][0]
            where = "--url", url, "--phone", payer["msisdn"], "--pin", payer["pin"]
            user.pays("dialpay", demo["service_code"], *where)
