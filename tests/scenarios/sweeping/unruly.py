"""Users' agents for the sweep's tests. Each folder gets its own copy, and the agents log beside it."""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np

SPEED = 0.5


def log(line):
    with Path("calls.log").open("a") as file:
        file.write(f"{line}\n")


class Walker:
    def __init__(self, briefing):
        self.shape = briefing.action_space.shape

    def reset(self, seed=None):
        self.seed, self.random = seed, np.random.default_rng(seed)
        log(f"play {seed}")

    def act(self, observation):
        return self.random.uniform(0, SPEED, self.shape).astype(np.float32)


class Slow(Walker):
    def act(self, observation):
        time.sleep(0.03)
        return super().act(observation)


class Patient(Walker):
    def act(self, observation):
        time.sleep(0.25)
        return super().act(observation)


class Unruly(Walker):
    def act(self, observation):
        if self.seed == 1:
            raise ValueError(f"=1+1, said {object()}\n\udcff é")
        if self.seed == 3:
            sys.exit(3)
        if self.seed == 5:
            os._exit(7)
        if self.seed == 7:
            ctypes.string_at(0)
        if self.seed == 9:
            os.kill(os.getpid(), signal.SIGKILL)
        if self.seed == 11:
            ctypes.PyDLL(None).sleep(1000)  # Holds the interpreter's lock.
        return super().act(observation)


class Stuck(Walker):
    def act(self, observation):
        ctypes.PyDLL(None).sleep(1000)


class Student(Walker):
    """Learns how bright the light is, fails to in the dark, and walks at a speed that shows what it knows."""

    is_learning, level = False, 0.0

    def start_learning(self):
        log("learn")
        self.is_learning = True

    def get_knowledge(self):
        return {"level": np.array(self.level)}

    def set_knowledge(self, knowledge):
        self.level = float(knowledge["level"])

    def act(self, observation):
        if self.is_learning:
            self.level, self.is_learning = observation["image"].mean(), False
            if self.level < 20:
                raise RuntimeError("too dark")
        return np.full(self.shape, self.level / 255, np.float32)


def compiling_factory(briefing):
    import numba

    def slow_to_compile():
        pass

    numba.extending.overload(slow_to_compile)(lambda: time.sleep(1.5) or (lambda: None))
    numba.njit(lambda: slow_to_compile())()
    return Walker(briefing)


def stuck_factory(briefing):
    time.sleep(1000)


def labels(image):
    return (image[..., 1] > 100).astype(np.uint8)
