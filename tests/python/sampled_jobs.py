"""Programs whose stacks, states and shares of time are known. They need no package.

Each prints a line once it runs, and ends with its input.
"""

import gc
import itertools
import json
import os
import sys
import threading
import time

# What each function of `calls` may call, by the line's distance from its `def`.
LEGAL = {
    "calls": {3: "left", 4: "right", 5: "through_c", 6: "drain", 7: "deep"},
    "left": {1: "left_inner"},
    "left_inner": {1: "leaf"},
    "right": {1: "right_inner", 2: "other_leaf"},
    "right_inner": {1: "other_leaf"},
    "through_c": {1: "left_inner"},
    "drain": {1: "produce"},
    "produce": {2: "right_inner"},
    "deep": {2: "deep", 3: "left"},
    "leaf": {},
    "other_leaf": {},
}


def leaf(n):
    return n + 1


def other_leaf(n):
    return n * 2


def left_inner(n):
    return leaf(n)


def left(n):
    return left_inner(n)


def right_inner(n):
    return other_leaf(n)


def right(n):
    n = right_inner(n)
    return other_leaf(n)


def through_c():
    return max(map(left_inner, range(4)))


def produce():
    for n in range(4):
        yield right_inner(n)


def drain():
    return sum(produce())


def deep(n):
    if n:
        return deep(n - 1)
    return left(n)


def calls(rounds=1 << 60):
    """A stack lasts for well under a microsecond."""
    for _ in range(rounds):
        left(1)
        right(2)
        through_c()
        drain()
        deep(12)


def frames_of(stack):
    """The function and the line of each frame in a row of `praxino samples`."""
    frames = (frame.rpartition("(")[2].split("): ") for frame in (stack or "").split(";") if frame)
    return [(function, int(line)) for line, function in frames]


def is_legal(frames):
    """For a stack of the job `calls`."""
    return [name for name, _ in frames[:2]] == ["<module>", "calls"] and all(
        name in LEGAL and LEGAL[name].get(line - globals()[name].__code__.co_firstlineno) == callee
        for (name, line), (callee, _) in itertools.pairwise(frames[1:])
    )


def spin():
    for _ in range(200_000):
        pass


def call():
    calls(2000)


def doze():
    time.sleep(0.006)


def hash_without_gil(block=bytes(2 << 20)):
    __import__("zlib").crc32(block)


def shares():
    """Takes turns between four parts, and at the end prints the seconds in each."""
    parts = (spin, call, doze, hash_without_gil)
    spent = dict.fromkeys((part.__name__ for part in parts), 0.0)
    end = time.perf_counter() + float(sys.argv[2])
    while time.perf_counter() < end:
        for part in parts:
            start = time.perf_counter()
            part()
            spent[part.__name__] += time.perf_counter() - start
    print(json.dumps(spent), flush=True)
    os._exit(0)


def asleep():
    time.sleep(1000)


def reading():
    os.read(os.pipe()[0], 1)


def locked(lock=threading.Lock()):  # noqa: B008
    with lock, lock:
        pass


def wants_gil():
    while True:
        time.sleep(0.001)


def größe():
    time.sleep(1000)


def collecting():
    junk = [[] for _ in range(100_000)]
    while junk:
        gc.collect()


def states():
    for work in (asleep, reading, locked, wants_gil, größe):
        threading.Thread(target=work, daemon=True).start()
    collecting()


def ranks():
    """Stands for a launcher. Rank 2 is elsewhere than the others."""
    import subprocess

    words = [sys.executable, __file__]
    for rank in range(4):
        job = "locked" if rank == 2 else "asleep"
        started = subprocess.Popen(
            [*words, job], env=os.environ | {"RANK": str(rank)}, stdout=subprocess.PIPE
        )
        started.stdout.readline()
    asleep()


def recorder():
    import ctypes

    return ctypes.CDLL("libpraxino-record.so")


def slow_step():
    time.sleep(2)


def steps():
    """Marks steps as a framework would. With an argument, that step is slow, and it ends soon."""
    library, slow = recorder(), int(sys.argv[2]) if sys.argv[2:] else -100
    for step in itertools.count():
        library.px_step_begin(step)
        slow_step() if step == slow else doze()
        if step == slow + 3:
            return


def unreadable():
    import ctypes

    ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
    steps()


def with_worker():
    import multiprocessing

    recorder().px_step_begin(0)
    multiprocessing.get_context("fork").Process(target=reading, daemon=True).start()
    asleep()


def wanders():
    """Its stacks are so many that they take room."""
    import random

    def down(depth):
        if not depth:
            return time.sleep(0.0002)
        if random.random() < 0.5:
            return down(depth - 1)
        return down(depth - 1)

    def begins():
        down(24)

    def ends():
        down(24)

    recorder().px_step_begin(0)
    for part in (begins, ends):
        end = time.monotonic() + 1.5
        while time.monotonic() < end:
            part()


def computes():
    """Passes for a PyTorch job by its library, and sums in vector registers without the GIL."""
    import ctypes

    library = ctypes.CDLL(sys.argv[2])
    library.harmonic.restype = ctypes.c_double
    right = library.harmonic()
    print(0, flush=True)
    while library.harmonic() == right:
        before = time.monotonic()
        time.sleep(0.002)
        assert time.monotonic() - before >= 0.002
    sys.exit("the sum has changed")


def end_with_input():
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=end_with_input, daemon=True).start()
    print(json.dumps(os.getpid()), flush=True)
    globals()[sys.argv[1]]()
