"""The files in deploy/ name only what exists."""

import json
import re
import shlex

import yaml
from prometheus_client import REGISTRY
from typer.main import get_command

from config.settings import load_settings
from gateway.cli.main import build_app
from gateway.ussd.metrics import BY_SCREEN, ByScreen
from tests.support.manual import ROOT

DEPLOY = ROOT / "deploy"
_SERIES = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_count", "_sum"]}


def queries():
    groups = yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"]
    panels = json.loads((DEPLOY / "dashboard.json").read_text())["panels"]
    holders = [rule for group in groups for rule in group["rules"]]
    holders += [target for panel in panels for target in panel.get("targets", ())]
    return [holder["expr"] for holder in holders]


def labels_by_series():
    """As Prometheus stores them. It renames a label that clashes with its own `job`."""
    by_screen = {
        f"{family.name}_total": set(BY_SCREEN)
        for metric in REGISTRY._collector_to_names
        if isinstance(metric, ByScreen)
        for family in metric.collect()
    }
    # Dialpay's own collectors declare no labels, so theirs are read from a sample.
    hop_seconds = {
        sample.name: set(sample.labels)
        for family in REGISTRY.collect()
        if family.name == "dialpay_ussd_hop_seconds"
        for sample in family.samples
    }
    return (
        by_screen
        | hop_seconds
        | {
            metric._name + suffix: {
                "le",
                *(re.sub("^job$", "exported_job", n) for n in metric._labelnames),
            }
            for metric in REGISTRY._collector_to_names
            for suffix in _SERIES.get(getattr(metric, "_type", None), ())
        }
    )


async def test_alerts_and_the_dashboard_use_metrics_and_labels_that_exist(stack):
    known = labels_by_series()
    assert len(queries()) > 20
    for query in queries():
        grouped = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))))
        for series, selector in re.findall(r"(dialpay_\w+)(?:{(.*?)})?", query):
            assert series in known, query
            assert grouped | set(re.findall(r'(\w+)[=!]=?~?"', selector)) <= known[series], query


def parses(command, *arguments):
    return get_command(build_app()).commands[command].make_context(command, list(arguments)).params


def test_compose_and_systemd_start_commands_that_exist(monkeypatch):
    text = re.sub(r"\${\w+:\?}", "0a1b", (DEPLOY / "compose.yaml").read_text())
    services = yaml.safe_load(text)["services"]
    web, worker = (parses(*services[name]["command"]) for name in ("web", "worker"))
    assert (web["web"], web["workers"], worker["web"], worker["workers"]) == (1, 0, 0, 1)
    for name, value in services["web"]["environment"].items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DIALPAY_PUBLIC_URL", "https://pay.example.com")
    monkeypatch.setenv("DIALPAY_KEYS__1", "k" * 32)
    [proxy] = load_settings(None).http.trusted_proxies
    assert f"gateway: {proxy.network_address} " in text

    unit = re.search(r"ExecStart=\S+ (.*)", (DEPLOY / "dialpay@.service").read_text())[1]
    assert parses(*shlex.split(unit.replace("%i", "9101")))["metrics_port"] == 9101
