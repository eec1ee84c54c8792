"""A phone that talks to `Dialogues` in each of the three ways that networks number their hops."""

import re
import uuid

from menus.engine.hops import Channel, Hop, Phase
from menus.text import fold, septets

STYLES = ["cumulative", "sequenced", "unnumbered"]
CODE = "*384*1#"


class Call:
    def __init__(self, dialogues, msisdn="+254711000001", style="cumulative", limit=160):
        self.dialogues = dialogues
        self.msisdn = msisdn
        self.style = style
        self.channel = Channel(
            name=style,
            country="KE",
            screen_septets=limit,
            cumulative=style == "cumulative",
            service_code=CODE,
        )

    @property
    def text(self):
        return self.reply.text

    async def dial(self, code=CODE):
        self.session_id, self.code, self.entries = uuid.uuid4().hex, code, []
        return await self.deliver(self._hop(Phase.BEGIN, ""))

    def hop_for(self, entry):
        self.entries.append(entry)
        return self._hop(Phase.ENTRY, entry)

    async def send(self, *entries):
        for entry in entries:
            assert not self.reply.ends, self.text
            await self.deliver(self.hop_for(entry))
        return self.text

    async def choose(self, *labels):
        for label in labels:
            while not self.key_of(label) and self.key_of("More"):
                await self.send("98")
            assert self.key_of(label), (label, self.text)
            await self.send(self.key_of(label))
        return self.text

    def key_of(self, label):
        found = re.search(rf"^(\d+) {re.escape(label)}$", self.text, re.MULTILINE)
        return found and found[1]

    async def repeat(self):
        return await self.deliver(self.hop)

    async def hang_up(self):
        return await self.dialogues.answer(
            self.channel, Hop(Phase.END, self.session_id, self.msisdn)
        )

    async def deliver(self, hop):
        self.hop, self.reply = hop, await self.dialogues.answer(self.channel, hop)
        assert self.text == fold(self.text)
        assert 0 < septets(self.text) <= self.channel.screen_septets, self.text
        return self.text

    def _hop(self, phase, entry):
        text = "*".join(self.entries) if self.style == "cumulative" else entry
        sequence = len(self.entries) + 1 if self.style == "sequenced" else None
        return Hop(phase, self.session_id, self.msisdn, self.code, text, sequence)
