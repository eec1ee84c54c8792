"""Dialogues written down, one step a line. docs/dial.md lists the steps."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from simulators.ussd.phone import Phone, PhoneError, Screen

_NOTHING, _ANYTHING, _TEXT = ("", "nothing"), (".*", ""), (".+", "some text")
# Each verb, with the pattern of what follows it and a name for that.
VERBS = {
    "dial": (r"(\*[0-9]+(\*[^#]*)?#)?", "a code such as *384*1#, or nothing"),
    "prompt": _NOTHING,
    "send": _ANYTHING,
    "choose": _TEXT,
    "pin": _NOTHING,
    "expect": _TEXT,
    "ended": _NOTHING,
    "repeat": _NOTHING,
    "lose": _ANYTHING,
    "wait": (r"[0-9]{1,4}(\.[0-9]+)?", "seconds, such as 2.5"),
    "drop": _NOTHING,
}


class ScriptError(Exception):
    """A script cannot be read, or the dialogue did not go as it says."""


@dataclass(frozen=True)
class Step:
    verb: str
    argument: str = ""


def _plain(text: str) -> str:
    return " ".join(text.split()).casefold()


def parse_step(line: str) -> Step:
    verb, argument, *_ = [*line.strip().split(maxsplit=1), "", ""]
    if (verb := verb.lower()) not in VERBS:
        raise ScriptError(f"{verb!r:.40} is not a step. The steps are: {', '.join(VERBS)}.")
    pattern, wanted = VERBS[verb]
    if not re.fullmatch(pattern, argument):
        raise ScriptError(f"{verb} takes {wanted}.")
    return Step(verb, argument)


def _parse(script: str) -> dict[int, Step]:
    steps = {}
    for number, line in enumerate(script.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                steps[number] = parse_step(line)
            except ScriptError as error:
                raise ScriptError(f"Line {number}: {error}") from None
    if not steps:
        raise ScriptError("The script has no steps.")
    return steps


@dataclass(frozen=True)
class Caller:
    """Someone holding a phone, who knows a code to dial and a PIN."""

    phone: Phone
    code: str = ""
    pin: str = ""
    # Told of each step once it is done, with the screen that it brought.
    watch: Callable[[Step, Screen | None], None] = lambda step, screen: None

    async def play(self, script: str | Path) -> Screen | None:
        """Returns the last screen. Nothing is sent unless the whole script can be read."""
        if isinstance(script, Path):
            try:
                script = script.read_text(encoding="utf-8-sig")
            except (OSError, UnicodeDecodeError) as error:
                raise ScriptError(f"Cannot read {script} as UTF-8 text: {error}") from None
        for number, step in _parse(script).items():
            try:
                await self.take(step)
            except (PhoneError, ScriptError) as error:
                raise ScriptError(f"Line {number}: {error}") from None
        return self.phone.screen

    async def take(self, step: Step) -> None:
        screen = await self._act(step)
        self.watch(step, screen)
        if screen is not None and screen.septets > screen.limit:
            raise ScriptError(f"The screen takes {screen.septets} septets of {screen.limit}.")

    async def _act(self, step: Step) -> Screen | None:
        phone, shown = self.phone, self.phone.screen
        text = shown.text if shown else "(nothing)"
        match step.verb:
            case "dial" if not (step.argument or self.code):
                raise ScriptError("There is no code to dial.")
            case "dial":
                return await phone.dial(step.argument or self.code)
            case "prompt":
                return await phone.prompt()
            case "send":
                return await phone.send(step.argument)
            case "choose":
                return await phone.choose(step.argument)
            case "pin" if not self.pin:
                raise ScriptError("No PIN was given for this phone.")
            case "pin":
                return await phone.send(self.pin)
            case "repeat":
                return await phone.repeat()
            case "lose":
                await phone.send_and_lose_reply(step.argument)
            case "wait":
                await asyncio.sleep(float(step.argument))
            case "drop":
                await phone.drop()
            case "expect" if shown is None or _plain(step.argument) not in _plain(text):
                raise ScriptError(f"Expected {step.argument!r}, but the screen is:\n{text}")
            case "ended" if shown is None or not shown.ends:
                raise ScriptError(f"Expected a last screen, but the screen is:\n{text}")
        return None
