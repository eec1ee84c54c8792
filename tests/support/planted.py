"""`python -m tests.support.planted BUG serve ...` is `dialpay serve` with one bug planted."""

import asyncio
import sys
import uuid

from msgspec.structs import replace

from gateway.cli.main import main
from payments.settlement import turns
from payments.settlement.categories import Step
from payments.transition import Transition


def check_then_act():
    """Reads the status, and then pays whatever has become of the request meanwhile."""
    move_safely = Transition.__call__

    async def move(self, move):
        read = "SELECT status FROM requests WHERE id = $1"
        if move.action != "pay" or await self._db.value(read, move.request_id) != "pending":
            return await move_safely(self, move)
        async with self._db.transaction() as tx:
            # The ledger's own constraint would otherwise stop the second payment.
            if await tx.value("SELECT true FROM pg_constraint WHERE conname = 'posted_once'"):
                await tx.value("ALTER TABLE postings DROP CONSTRAINT IF EXISTS posted_once")
            await tx.value("UPDATE requests SET status = 'pending' WHERE id = $1", move.request_id)
            return (await self.run(tx, [move]))[0]

    Transition.__call__ = move


def unknown_treated_as_failed():
    turns.after_error = lambda *_, **__: Step.RELEASE


def fresh_key_on_retry():
    begin = turns.Turn.__init__

    def begin_with_a_new_key(self, core, provider, attempt):
        if attempt.status == "unknown" and attempt.sends == 1:
            attempt = replace(attempt, key=str(uuid.uuid4()))
        begin(self, core, provider, attempt)

    turns.Turn.__init__ = begin_with_a_new_key


def answer_before_commit():
    commits = set()

    async def answer_early(self, moves):
        answer = asyncio.get_running_loop().create_future()

        async def commit():
            try:
                async with self._db.transaction() as tx:
                    answer.set_result(await self.run(tx, moves))
                    await asyncio.sleep(0)
            except Exception as error:
                if not answer.done():
                    answer.set_exception(error)

        commits.add(asyncio.create_task(commit()))
        return await answer

    Transition._commit = answer_early


if __name__ == "__main__":
    globals()[sys.argv.pop(1)]()
    main()
