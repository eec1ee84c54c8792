"""What a flow's own functions are given."""

from hashlib import blake2b
from typing import Any, Generic, TypeVar

from menus.engine.hops import Channel
from sessions.dialogue import Dialogue

Services = TypeVar("Services")


class Again(Exception):
    """Show the caller's screen again under this error line, a message of the flow's catalogue."""

    def __init__(self, msgid: str, /, **fields: object) -> None:
        super().__init__(msgid)
        self.msgid = msgid
        self.fields = fields


class Turn(Generic[Services]):
    __slots__ = ("_mac_key", "channel", "dialogue", "msisdn", "pin", "services")

    def __init__(
        self, dialogue: Dialogue, channel: Channel, msisdn: str, services: Services, mac_key: bytes
    ) -> None:
        self.dialogue = dialogue
        self.channel = channel
        self.msisdn = msisdn
        self.services = services
        self._mac_key = mac_key
        # Set by a Pin screen, for this hop only.
        self.pin = ""

    @property
    def data(self) -> dict[str, Any]:
        """Kept between hops, and the source of the fields in screens."""
        return self.dialogue.data

    @property
    def language(self) -> str:
        return self.dialogue.language

    @language.setter
    def language(self, language: str) -> None:
        self.dialogue.language = language

    def mac(self, secret: str) -> bytes:
        """Lets a later hop recognise `secret`, and tells a reader of Redis nothing about it."""
        message = f"{self.msisdn} {self.dialogue.begun_at_s} {secret}".encode(errors="replace")
        return blake2b(message, key=self._mac_key, digest_size=12).digest()
