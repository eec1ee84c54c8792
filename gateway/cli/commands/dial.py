"""`dialpay dial`."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

_DIALECTS = "africastalking, hubtel, arkesel, nalo, beem, truroute, flares, mtn or smpp"


def register(app: typer.Typer) -> None:
    app.command()(dial)


def _read_demo(data_dir: Path) -> dict[str, Any]:
    path = data_dir / "demo.json"
    try:
        demo: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError):
        sys.exit(f"dialpay: Cannot read {path}. Start the demo, or give --data-dir or --url.")
    return demo


def dial(
    code: Annotated[str, Argument(help="What to dial. Default: the demo's code.")] = "",
    phone: Annotated[str, Option(help="Default: the demo's first customer.")] = "",
    dialect: Annotated[str, Option(help=f"{_DIALECTS}.")] = "africastalking",
    url: Annotated[str, Option(help="Any callback URL, in place of the demo's.")] = "",
    data_dir: Annotated[Path, Option(help="The running demo's directory.")] = Path(".demo"),
    script: Annotated[Path | None, Option(help="Play the steps in this file.")] = None,
    pin: Annotated[str, Option(help="For the `pin` step. Default: the demo's.")] = "",
    prompt: Annotated[bool, Option("--prompt", help="Wait for a pushed prompt.")] = False,
    country: Annotated[str, Option(help="Where a local --phone is read.")] = "KE",
) -> None:
    """A handset in the terminal."""
    from aiohttp import ClientSession, ClientTimeout

    from payments.phones import parse_msisdn
    from simulators.ussd import WIRES, Caller, Phone, PhoneError, ScriptError
    from simulators.ussd.script import Step, parse_step
    from simulators.ussd.terminal import converse, show

    if dialect not in WIRES:
        raise typer.BadParameter(f"Choose {_DIALECTS}.", param_hint="--dialect")
    if url and (prompt or not phone):
        raise typer.BadParameter("It needs --phone, and cannot take --prompt.", param_hint="--url")
    demo = {} if url else _read_demo(data_dir)
    if dialect == "beem" and demo and code not in ("", demo["service_code"]):
        raise typer.BadParameter("Beem does not pass on what was dialled.", param_hint="CODE")
    pins = {customer["msisdn"]: customer["pin"] for customer in demo.get("customers", ())}
    msisdn = parse_msisdn(phone or next(iter(pins), ""), country.upper())

    async def call() -> None:
        async with ClientSession(timeout=ClientTimeout(total=15)) as client:
            if url:
                handset = Phone(client, msisdn, dialect, url)
            else:
                handset = Phone.in_demo(client, demo, msisdn, dialect)
            number = parse_step(f"dial {code or demo.get('service_code', '')}").argument
            caller = Caller(handset, number, pin or pins.get(msisdn, ""), show)
            if script is not None:
                await caller.play(script)
            else:
                first = Step("prompt") if prompt else Step("dial", number)
                await converse(caller, first, receives_prompts=not url)

    try:
        asyncio.run(call())
    except (PhoneError, ScriptError) as error:
        sys.exit(f"dialpay: {error}")
