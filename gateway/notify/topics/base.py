"""A topic is a query that reads a batch's subjects, and a function that tells of one."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from gateway.notify.mail import Mail
from payments.database import Queries
from payments.outbox import Notice

Subject = TypeVar("Subject")
Tell = Callable[[Mail, Notice, Subject], None]


@dataclass(frozen=True)
class Subjects(Generic[Subject]):
    shape: type[Subject]
    # Takes the subjects' ids as $1. Gives the shape's columns, and `id`.
    query: str

    async def load(self, db: Queries, ids: Collection[str]) -> dict[str, Subject]:
        rows = await db.rows(self.query, list(ids))
        return {row["id"]: msgspec.convert(dict(row), self.shape) for row in rows}

    def on(self, *topics: str) -> Callable[[Tell[Subject]], Tell[Subject]]:
        def add(tell: Tell[Subject]) -> Tell[Subject]:
            TOPICS.update(dict.fromkeys(topics, Topic(self, tell)))
            return tell

        return add


@dataclass(frozen=True)
class Topic:
    subjects: Subjects[Any]
    tell: Tell[Any]


TOPICS: dict[str, Topic] = {}
