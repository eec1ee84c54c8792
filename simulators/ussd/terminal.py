"""A handset in the terminal."""

import asyncio
import os
import sys
import threading
from contextlib import suppress

from rich.console import Console

from simulators.ussd.phone import PhoneError, Screen
from simulators.ussd.script import Caller, ScriptError, Step, parse_step

_HELP = "Type a reply, or /repeat, /lose TEXT, /wait SECONDS, /drop. Ctrl-D hangs up."
_IDLE = "Enter dials again; /repeat resends the last hop; Ctrl-D quits."
_console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def show(step: Step, screen: Screen | None) -> None:
    _console.print(f"> {step.verb} {step.argument}".rstrip(), style="cyan")
    if screen is None:
        return
    for line in screen.text.splitlines():
        # The text comes from any URL, and must not steer the terminal.
        _console.print("| " + "".join(c if c.isprintable() else "?" for c in line), style="bold")
    ending = ", ended" if screen.ends else ""
    style = "dim" if screen.septets <= screen.limit else "red"
    _console.print(f"  {screen.septets}/{screen.limit} septets{ending}", style=style)


def _typed_lines() -> asyncio.Queue[str | None]:
    """None marks the end. The thread is a daemon, as a blocked read cannot be cancelled."""
    lines: asyncio.Queue[str | None] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def read() -> None:
        # Not sys.stdin, whose lock Python needs at exit.
        keyboard = os.fdopen(os.dup(sys.stdin.fileno()), errors="replace")
        with suppress(RuntimeError):  # The loop has closed.
            for line in keyboard:
                loop.call_soon_threadsafe(lines.put_nowait, line.rstrip("\n"))
            loop.call_soon_threadsafe(lines.put_nowait, None)

    threading.Thread(target=read, daemon=True).start()
    return lines


async def _pop_up_prompt(caller: Caller) -> None:
    with suppress(PhoneError):
        show(Step("prompt"), await caller.phone.prompt(timeout_s=None))


def _step_for(line: str, in_dialogue: bool) -> Step:
    if line.startswith("/"):
        return parse_step(line[1:])
    return Step("send", line) if in_dialogue else parse_step(f"dial {line}")


async def converse(caller: Caller, first: Step, receives_prompts: bool) -> None:
    """At a keyboard the phone stays on between dialogues. From a pipe it holds one."""
    phone, at_keyboard = caller.phone, sys.stdin.isatty()
    if at_keyboard:
        _console.print(f"Phone {phone.msisdn}. {_HELP}", style="dim")
    if first.verb == "prompt":
        show(first, await phone.prompt(timeout_s=None))
    else:
        if receives_prompts and at_keyboard:
            await phone.dismiss_prompt()  # It would pop up, stale, after this dialogue.
        await caller.take(first)
    lines = _typed_lines()
    while at_keyboard or phone.in_dialogue:
        pop_up = None
        if not phone.in_dialogue:
            _console.print(_IDLE, style="dim")
            pop_up = asyncio.create_task(_pop_up_prompt(caller)) if receives_prompts else None
        line = await lines.get()
        if pop_up is not None:
            pop_up.cancel()
        if line is None:
            break
        try:
            await caller.take(_step_for(line, phone.in_dialogue))
        except (PhoneError, ScriptError) as error:
            if not at_keyboard:
                raise
            _console.print(str(error), style="red")
    await phone.drop()
