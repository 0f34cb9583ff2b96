"""The gate of `praxino diff` at 5%, with five runs a side, on a busy machine."""

import contextlib
import itertools
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import DATA, PRAXINO, ROOT, Report

RUNS = 5
SIDES = {"base": 1.0, "same": 1.0, "slower": 1.15}

# The steps, and the turns of a loop and the seconds of sleep in each. The second job is like one
# that mostly waits for a GPU.
JOBS = {"computing": (300, 100_000, 0.0), "waiting": (50, 10_000, 0.02)}

# It marks its own steps, so that a run does not have to import PyTorch.
SCRIPT = """
import sys, time
from praxino import _recorder

steps, turns, seconds = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
for step in range(steps):
    _recorder.begin_step(step)
    total = 0
    for turn in range(turns):
        total += turn
    if seconds:
        time.sleep(seconds)
    _recorder.end_step()
"""


@contextlib.contextmanager
def rivals(count: int) -> Iterator[None]:
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


def record(folder: Path, name: str, scale: float) -> None:
    steps, turns, seconds = JOBS[name]
    job = [sys.executable, DATA / "gate" / "job.py", steps, round(turns * scale), seconds * scale]
    command = [str(word) for word in (PRAXINO, "record", "-o", folder, "--", *job)]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    subprocess.run(command, env=environment, capture_output=True, check=True)


def fails(folder: Path, side: str) -> bool:
    command = [PRAXINO, "diff", folder / "base", folder / side, "--fail-above", "5%"]
    result = subprocess.run(list(map(str, command)), capture_output=True, check=False)
    return b"above the limit" in result.stderr


def measure(report: Report, job: str, most_rivals: int) -> None:
    rounds = 20 if report.full else 2
    chance = random.Random(1)
    failed = {"same": 0, "slower": 0}
    for number in range(rounds):
        folder = DATA / "gate" / job / str(number)
        for attempt, side in itertools.product(range(RUNS), SIDES):
            with rivals(chance.randint(0, most_rivals)):
                record(folder / side / str(attempt), job, SIDES[side])
        for side in failed:
            failed[side] += fails(folder, side)
    least = rounds - rounds // 10
    report.at_most(f"{job}: of {rounds} identical sides, fail", failed["same"], rounds // 20, "")
    report.at_least(f"{job}: of {rounds} sides 15% slower, fail", failed["slower"], least, "")


def run(report: Report) -> None:
    shutil.rmtree(DATA / "gate", ignore_errors=True)
    (DATA / "gate").mkdir(parents=True)
    (DATA / "gate" / "job.py").write_text(SCRIPT)
    cores = len(os.sched_getaffinity(0))
    is_busy = os.getloadavg()[0] > 2 * cores
    for job in JOBS:
        measure(report, job, 0 if is_busy else 2 * cores)
