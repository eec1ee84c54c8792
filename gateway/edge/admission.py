"""Turns API calls and page visits away at the door once they would only queue."""

from dataclasses import replace

from aiohttp import web
from prometheus_client import Counter

from payments.core import Core
from payments.errors import Unavailable
from payments.queueing import QueuedDatabase

_SHED = Counter("dialpay_calls_shed", "Calls refused because the gateway was busy")
# A burst drains within this. A queue that stands longer is overload.
_LONGEST_QUEUE_S = 1.0


class Admission:
    """Entered for the length of a call, whose handler works with this `core`."""

    def __init__(self, core: Core) -> None:
        self._db = QueuedDatabase(core.db)
        self.core = replace(core, db=self._db)
        self._room = core.settings.http.most_calls_in_flight

    def __enter__(self) -> None:
        if not self._room or self._db.longest_wait_s > _LONGEST_QUEUE_S:
            _SHED.inc()
            raise Unavailable("overloaded", "The gateway is busy; nothing changed.")
        self._room -= 1

    def __exit__(self, *_: object) -> None:
        self._room += 1


_ADMISSION = web.AppKey("admission", Admission)


def admission_of(app: web.Application, core: Core) -> Admission:
    if _ADMISSION not in app:
        app[_ADMISSION] = Admission(core)
    return app[_ADMISSION]
