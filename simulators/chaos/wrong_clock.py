"""`python -m simulators.chaos.wrong_clock SECONDS MODULE ...` runs it with a shifted wall clock."""

import runpy
import sys
import time

import time_machine

if __name__ == "__main__":
    _, ahead_s, *sys.argv = sys.argv
    # Never stopped, so the clock stays wrong through the module's own shutdown.
    time_machine.travel(time.time() + float(ahead_s)).start()
    runpy.run_module(sys.argv[0], run_name="__main__")
