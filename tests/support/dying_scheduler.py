"""Runs scheduler processes one after another, killing each at a random moment, until none is due.

Usage: python -m tests.support.dying_scheduler CONFIG SEED. Prints how many it killed.
"""

import multiprocessing
import random
import sys
import time
from pathlib import Path

from gateway.cli.options import with_core
from payments.errors import Unavailable
from payments.schedules import scheduler


def schedule(config, passes):
    async def work(core):
        while await core.db.value("SELECT EXISTS (SELECT FROM schedules WHERE wake_at <= now())"):
            passes.send(True)
            try:
                await scheduler.run_due(core)
            except Unavailable:
                continue
        passes.send(False)

    with_core(config, work)


def main(config, seed):
    chance, forking = random.Random(seed), multiprocessing.get_context("fork")
    with_core(config, lambda core: core.db.value("SELECT 1"))  # So that children import nothing.
    for killed in range(10_000):
        heard, passes = forking.Pipe(duplex=False)
        child = forking.Process(target=schedule, args=(config, passes))
        child.start()
        passes.close()
        # Counting passes, not seconds, lets some batches commit however slow the machine is.
        working = all(heard.recv() for _ in range(chance.randint(1, 3)))
        time.sleep(chance.uniform(0, 0.08))
        child.kill()
        child.join()
        if not working:
            print(killed)
            return


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
