"""`menus check` and `menus graph`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.options import DEFAULT_CONFIG, ConfigOption, settings_at

if TYPE_CHECKING:
    from menus.engine.flow import Flow

menus = typer.Typer(help="Check and draw USSD flows.", no_args_is_help=True)

_PAYER_FLOW = "menus.flows.payer:flow"


def register(app: typer.Typer) -> None:
    app.add_typer(menus, name="menus")


def _load(path: str) -> "Flow":
    from menus.service import load_flow

    sys.path.append(str(Path.cwd()))  # A flow that is being written is not installed yet.
    return load_flow(path)


@menus.command()
def check(
    flow: Annotated[
        str | None,
        typer.Argument(help="As module:name. By default, every flow in use and every catalogue."),
    ] = None,
    septets: Annotated[int, typer.Option(help="The smallest screen to fit.", min=60)] = 120,
    config: ConfigOption = None,
) -> None:
    """Find unreachable screens, dead ends, missing translations and screens that can overflow."""
    import gateway
    from menus.catalogues import check_catalogues
    from menus.engine.check import Finding, check_flow
    from menus.language import LOCALE
    from menus.service import load_flow

    findings: list[Finding] = []
    if flow:
        flows = [_load(flow)]
    else:
        configured = config or DEFAULT_CONFIG.exists()
        own = settings_at(config).menus.flows.values() if configured else ()
        flows = [load_flow(path) for path in dict.fromkeys([_PAYER_FLOW, *own])]
        findings += check_catalogues([LOCALE.parent, Path(gateway.__path__[0])])
    for each in flows:
        findings += check_flow(each, septets)
    for finding in findings:
        typer.echo(finding)
    screens = sum(len(each.screens) for each in flows)
    names = ", ".join(each.name for each in flows)
    typer.echo(f"Checked {screens} screens of {names}. Findings: {len(findings)}.")
    raise typer.Exit(1 if findings else 0)


@menus.command()
def graph(flow: Annotated[str, typer.Argument(help="As module:name.")] = _PAYER_FLOW) -> None:
    """Print a flow's machine as a Mermaid diagram."""
    loaded = _load(flow)
    typer.echo(loaded.chart.mermaid(loaded.name))
