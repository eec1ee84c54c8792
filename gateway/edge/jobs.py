"""Runs background jobs, woken by a commit and, failing that, by the clock."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import asyncpg
import structlog
from prometheus_client import Counter

from payments.errors import Refusal

log = structlog.get_logger(__name__)
_FAILURES = Counter("dialpay_job_failures", "Passes of a background job that failed", ["job"])
_PAUSE_AFTER_FAILURE_S = 1.0
_LISTENER_CHECK_S = 5.0


@dataclass(frozen=True)
class Job:
    name: str
    # One pass, safe to run in many processes at once. True if more work may be waiting.
    run_once: Callable[[], Awaitable[bool]]
    every_s: float
    # A NOTIFY channel. The wake_workers trigger uses the name of the table.
    woken_by: str | None = None


class _Runner:
    def __init__(self) -> None:
        self.stopping = False
        self.alarms: defaultdict[str | None, list[asyncio.Event]] = defaultdict(list)

    def wake(self, channel: str | None) -> None:
        for alarm in self.alarms[channel]:
            alarm.set()

    async def repeat(self, job: Job, alarm: asyncio.Event) -> None:
        while not self.stopping:
            alarm.clear()
            try:
                if await job.run_once():
                    await asyncio.sleep(0)
                    continue
            except Exception as error:
                _FAILURES.labels(job.name).inc()
                if isinstance(error, Refusal):
                    log.warning("job_delayed", job=job.name, code=error.code)
                else:
                    log.exception("job_failed", job=job.name)
                await asyncio.sleep(_PAUSE_AFTER_FAILURE_S)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(job.every_s):
                    await alarm.wait()

    async def listen(self, url: str) -> None:
        while True:
            try:
                await self._listen_until_cut_off(url)
            except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
                log.warning("listener_cut_off", error=type(error).__name__)
                await asyncio.sleep(_PAUSE_AFTER_FAILURE_S)

    async def _listen_until_cut_off(self, url: str) -> None:
        connection = await asyncpg.connect(url, timeout=5, command_timeout=5)
        try:
            for channel in filter(None, self.alarms):
                await connection.add_listener(channel, lambda _, __, name, ___: self.wake(name))
                self.wake(channel)  # For whatever committed while nobody listened.
            while True:
                await asyncio.sleep(_LISTENER_CHECK_S)
                await connection.execute("SELECT 1")
        finally:
            connection.terminate()


@asynccontextmanager
async def running(jobs: Sequence[Job], database_url: str, grace_s: float) -> AsyncIterator[None]:
    """On the way out, each job has `grace_s` to finish the pass that it is in."""
    runner = _Runner()
    tasks = []
    for job in jobs:
        runner.alarms[job.woken_by].append(alarm := asyncio.Event())
        tasks.append(asyncio.create_task(runner.repeat(job, alarm), name=job.name))
    listener = asyncio.create_task(runner.listen(database_url))
    try:
        yield
    finally:
        runner.stopping = True
        for channel in runner.alarms:
            runner.wake(channel)
        await asyncio.wait(tasks, timeout=grace_s)
        for task in (listener, *tasks):
            task.cancel()
        await asyncio.gather(listener, *tasks, return_exceptions=True)
