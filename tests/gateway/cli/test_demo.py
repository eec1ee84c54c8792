import json
import os
import re
import signal
import stat
import subprocess
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.stack import DIALPAY


def until(check, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (result := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def gone(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return until(lambda: not any(map(running, processes)))


def get(demo, path):
    key = demo["merchants"][0]["api_key"]
    request = urllib.request.Request(
        demo["base_url"] + path, headers={"Authorization": f"Bearer {key}"}
    )
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)


@pytest.fixture
def start_demo(tmp_path):
    data_dir, output = tmp_path / "my demo", tmp_path / "output"

    def start_demo():
        command = [*DIALPAY, "demo", "--port", "0", "--data-dir", data_dir, "--customers", "3"]
        # A production database in the environment must never get sample data.
        environment = os.environ | {"DIALPAY_DATABASE_URL": "postgresql://@/x?host=/missing"}
        with output.open("w") as file:
            process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)
        cleanup.callback(process.wait)
        cleanup.callback(process.terminate)
        until(lambda: "demo.json" in output.read_text() or process.poll() is not None)
        assert process.poll() is None, output.read_text()
        return process, json.loads((data_dir / "demo.json").read_text()), output.read_text()

    with ExitStack() as cleanup:
        yield start_demo


def test_the_demo_runs_the_job_survives_a_kill_and_stops_cleanly(start_demo, tmp_path):
    process, demo, welcome = start_demo()
    assert [merchant["currency"] for merchant in demo["merchants"]] == ["KES", "KES", "UGX", "USD"]
    assert [customer["balance"] for customer in demo["customers"]] == ["10000.00"] * 3
    assert {"service_code", "example_service_code", "ussd_urls", "provider_customers"} < set(demo)
    [waiting] = get(demo, "/v1/payment-requests")["data"]
    assert (waiting["msisdn"], waiting["status"]) == (demo["customers"][0]["msisdn"], "pending")

    pasted = re.findall(r"^    ((?:curl|\S.* (?:dial|verify) )(?:.*\\\n)*.*)", welcome, re.M)
    assert len(pasted) == 4
    keys = f"1\n{demo['customers'][0]['pin']}\n"
    shown = [subprocess.check_output(["sh", "-c", line], input=keys, text=True) for line in pasted]
    assert "Paid KES 150.00" in shown[0] and '"pending"' in shown[1] and "sound" in shown[3]

    children = psutil.Process(process.pid).children(recursive=True)
    sockets = Path(demo["redis_url"].removeprefix("unix://")).parent
    for private in (sockets, tmp_path / "my demo", tmp_path / "my demo" / "demo.json"):
        assert stat.S_IMODE(private.stat().st_mode) & 0o077 == 0
    assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
    process.send_signal(signal.SIGKILL)

    process, again, _ = start_demo()
    gone(children)
    assert again["merchants"] == demo["merchants"] and not sockets.exists()
    assert again["customers"][0]["balance"] == "9850.00"
    assert len(get(again, "/v1/payment-requests")["data"]) == 2
    children = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    assert process.wait(60) == 0
    gone(children)
