"""The sides of training_speed.py, each a program that times one library on one piece of work.

This file needs only the standard library, since the peers have Pythons of their own.
"""

import json
import sys
import time
from types import SimpleNamespace


def given_work():
    return SimpleNamespace(**json.loads(sys.argv[1]))


class Stopwatch:
    """Times the rounds that follow the first one with an update, so start-up is left out."""

    def __init__(self, seconds, clock=time.perf_counter):
        self.seconds, self.clock = seconds, clock
        self.first = self.last = self.first_update = None

    def lap(self, env_steps, transitions):
        """Takes the totals at a round's end. Returns whether enough has been timed."""
        if not transitions:
            return False
        self.last = (env_steps, transitions, self.clock())
        if self.first is None:
            self.first, self.first_update = self.last, time.time()
        return self.last[2] - self.first[2] >= self.seconds

    def rates(self):
        """Env steps a second, and the agent transitions learned from for each env step."""
        steps, transitions, seconds = (b - a for a, b in zip(self.first, self.last, strict=True))
        return steps / seconds, transitions / steps

    def report(self, note=""):
        report(*self.rates(), self.first_update, note)


def report(speed, transitions, first_update, note):
    print(json.dumps([speed, transitions, first_update, note]))
