"""One connection's way into the menus: numbers, admission, the deadline and the counts."""

import asyncio
import traceback
from time import perf_counter

import phonenumbers
import structlog

from config.settings import Settings, SettingsError
from config.ussd import Connection
from gateway.ussd import metrics
from gateway.ussd.dialects.base import Callback, Unreadable
from menus.engine.dialogues import Dialogues
from menus.engine.hops import Channel, Hop, Phase, Reply
from payments.errors import Invalid
from payments.phones import parse_msisdn

_LONGEST_SESSION_ID = 128
log = structlog.get_logger()

# The work that a process has under way, oldest first, by the reply that each piece owes.
InFlight = dict[asyncio.Future[Reply], tuple["Line", Hop, float, asyncio.Task[None]]]


class Line:
    def __init__(
        self,
        name: str,
        connection: Connection,
        settings: Settings,
        dialogues: Dialogues,
        in_flight: InFlight,
        usual_septets: int = 160,
        cumulative: bool = False,
    ) -> None:
        self.name = name
        self.channel = Channel(
            name=name,
            country=connection.country or settings.country,
            screen_septets=connection.screen_septets or usual_septets,
            cumulative=cumulative,
            service_code=connection.service_code or settings.ussd.service_code,
        )
        self._dialogues = dialogues
        self._deadline_s = connection.deadline_s
        self._in_flight = in_flight
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._most_in_flight = settings.ussd.most_hops_in_flight
        if self.channel.country not in phonenumbers.SUPPORTED_REGIONS:
            raise SettingsError(f"{self.channel.country} is not a country code such as KE.")
        self._seconds = metrics.HOP_SECONDS[name]

    def hop_for(self, callback: Callback) -> Hop:
        if len(callback.session_id) > _LONGEST_SESSION_ID:
            raise Unreadable(f"the session id is over {_LONGEST_SESSION_ID} characters")
        if "\0" in callback.session_id or "\0" in callback.text or "\0" in callback.dialled:
            raise Unreadable("a field holds a NUL character")
        try:
            msisdn = parse_msisdn(callback.number[:64], self.channel.country)
        except Invalid:
            raise Unreadable("the phone number is not valid") from None
        return Hop(
            callback.phase,
            callback.session_id or msisdn,
            msisdn,
            callback.dialled,
            callback.text,
            callback.sequence,
        )

    def answer(self, hop: Hop) -> asyncio.Future[Reply]:
        """Always a screen, and always inside the deadline."""
        loop = self._loop
        owed: asyncio.Future[Reply] = loop.create_future()
        # Most of the room is kept for payers who are already part of the way through.
        room = self._most_in_flight if hop.phase is Phase.ENTRY else self._most_in_flight // 4
        if len(self._in_flight) >= room:
            self.count_trouble("busy")
            owed.set_result(self._dialogues.fallback(self.channel, hop))
            return owed
        # The work is a task of its own because cancelling can itself hang on a dead server.
        self._in_flight[owed] = self, hop, perf_counter(), loop.create_task(self._work(hop, owed))
        if self._timer is None:
            self._timer = loop.call_later(self._deadline_s, self._give_up_on_overdue)
        return owed

    async def open_prompt(self, session_id: str, msisdn: str, request_id: str) -> Reply | None:
        return await self._dialogues.open(self.channel, session_id, msisdn, subject=request_id)

    def count_trouble(self, trouble: str) -> None:
        metrics.TROUBLED_HOPS.labels(self.name, trouble).inc()

    def count_screen(self, reply: Reply) -> None:
        if reply.replayed:
            self.count_trouble("repeated")
            return
        if reply.answered:
            metrics.SCREENS_ANSWERED[self.name, reply.answered] += 1
        shown = metrics.DIALOGUES_ENDED if reply.ends else metrics.SCREENS_ASKED
        shown[self.name, reply.screen] += 1

    async def _work(self, hop: Hop, owed: asyncio.Future[Reply]) -> None:
        try:
            reply = await self._dialogues.answer(self.channel, hop)
            if hop.phase is not Phase.END:
                self.count_screen(reply)
            elif reply.screen:
                metrics.DIALOGUES_DROPPED[self.name, reply.screen] += 1
        except Exception as error:
            # Without the message, which may quote a PIN.
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("ussd_hop_failed", error=type(error).__name__, where=where)
            self.count_trouble("failed")
            reply = self._dialogues.fallback(self.channel, hop)
        finally:
            _, _, started, _ = self._in_flight.pop(owed)
        self._deliver(owed, reply, started)

    def _deliver(self, owed: asyncio.Future[Reply], reply: Reply, started: float) -> None:
        if not owed.done():
            owed.set_result(reply)
            self._seconds.observe(perf_counter() - started)

    def _give_up_on_overdue(self) -> None:
        """A line's hops fall due in the order in which they came, so one timer serves them all."""
        self._timer = None
        for owed, (line, hop, started, work) in self._in_flight.items():
            if line is not self or work.cancelling():
                continue
            if (left_s := started + self._deadline_s - perf_counter()) > 0:
                self._timer = self._loop.call_later(left_s, self._give_up_on_overdue)
                return
            self.count_trouble("late")
            work.cancel()
            self._deliver(owed, self._dialogues.fallback(self.channel, hop), started)
