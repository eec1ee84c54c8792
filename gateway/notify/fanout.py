"""Empties the outbox. A batch is read, told and removed in one transaction, or not at all."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import structlog
from prometheus_client import Counter

from gateway.notify.mail import Mail
from gateway.notify.topics import TOPICS
from gateway.notify.topics.base import Subjects
from gateway.notify.ussd import Prompter
from payments import outbox
from payments.core import Core
from payments.database import Queries
from payments.errors import Unavailable, Unconfirmed
from payments.outbox import Notice

log = structlog.get_logger(__name__)
_POSTPONED = Counter("dialpay_outbox_postponed", "Notices that could not be told", ["topic"])
_BATCH = 200


class FanOut:
    def __init__(self, core: Core, prompter: Callable[[], Prompter | None]) -> None:
        self._core = core
        self._prompter = prompter

    async def run_once(self) -> bool:
        notices: list[Notice] = []
        try:
            async with self._core.db.transaction() as tx:
                notices = await outbox.take(tx, _BATCH)
                await self._tell(tx, notices)
        except (Unavailable, Unconfirmed):
            raise
        except Exception:
            if not notices:
                raise
            for notice in notices:
                await self._tell_alone(notice)
        return len(notices) == _BATCH

    async def _tell_alone(self, notice: Notice) -> None:
        """Finds the notice that spoiled a batch, so that it holds up no other."""
        try:
            async with self._core.db.transaction() as tx:
                await self._tell(tx, await outbox.take(tx, 1, notice.id))
        except (Unavailable, Unconfirmed):
            raise
        except Exception:
            _POSTPONED.labels(notice.topic).inc()
            log.exception("notice_postponed", topic=notice.topic, subject_id=notice.subject_id)
            await outbox.postpone(self._core.db, notice.id)

    async def _tell(self, tx: Queries, notices: list[Notice]) -> None:
        wanted: defaultdict[Subjects[Any], set[str]] = defaultdict(set)
        for notice in notices:
            wanted[TOPICS[notice.topic].subjects].add(notice.subject_id)
        loaded = {subjects: await subjects.load(tx, ids) for subjects, ids in wanted.items()}
        mail = Mail(self._core, self._prompter())
        for notice in notices:
            topic = TOPICS[notice.topic]
            # A subject that has been deleted, such as a used code, leaves nothing to tell.
            if subject := loaded[topic.subjects].get(notice.subject_id):
                topic.tell(mail, notice, subject)
        if mail.messages or mail.events:
            await outbox.queue(tx, mail.messages, mail.events)
