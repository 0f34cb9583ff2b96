"""The sampler: its cost against py-spy, its cost to the job, and how true its samples are."""

import collections
import importlib.util
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytorch
from harness import PEERS, PRAXINO, ROOT, Report, Skipped, interleave
from pytorch.jobs import Job, running

KNOWN_JOBS = ROOT / "tests" / "python" / "sampled_jobs.py"
SECONDS = 4


def samples_in(folder: Path) -> Any:
    return json.loads(subprocess.check_output([PRAXINO, "samples", folder, "--format", "json"]))


def looks_a_second(folder: Path) -> float:
    rows = samples_in(folder)
    return float(sum(row["samples"] for row in rows) / sum(row["total_us"] for row in rows) * 1e6)


def cpu_of(*words: object) -> float:
    """The seconds of CPU time that a command takes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(word) for word in words], capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2])


def sample(pid: int, folder: Path, seconds: int) -> float:
    """The share of a core that it takes."""
    shutil.rmtree(folder, ignore_errors=True)
    options = ["--no-inject", "--sample-rate", 1000, "--duration", seconds]
    return cpu_of(PRAXINO, "record", "--pid", pid, *options, "-o", folder) / seconds


def compare_with_py_spy(job: Job, scratch: Path) -> tuple[str, float]:
    py_spy = Path(sys.executable).with_name("py-spy")
    if not py_spy.exists():
        raise Skipped("needs py-spy")
    options = ["--nonblocking", "-r", 1000, "-d", SECONDS, "-f", "raw", "-o", scratch / "spy.txt"]
    # Both are scaled to 1,000 looks. We skip those that we are late for, and py-spy runs longer.
    rivals = {
        "ours": lambda: sample(job.pid, scratch, SECONDS) / looks_a_second(scratch) * 1000,
        "theirs": lambda: cpu_of(py_spy, "record", "-p", job.pid, *options) / SECONDS,
    }
    ours, theirs = map(statistics.median, interleave(rivals, 3).values())
    rows = [row for row in samples_in(scratch) if "under_frames" in (row["stack"] or "")]
    frames = sum(row["samples"] * (row["stack"].count(";") + 1) for row in rows)
    depth = frames / sum(row["samples"] for row in rows)
    return f"1 kHz, {depth:.0f} frames: {ours:.1%} of a core, py-spy {theirs:.1%}", theirs / ours


def against_py_spy(report: Report, scratch: Path) -> None:
    """py-spy's cost grows with the stack's depth, and ours hardly does."""
    with running("alone", MORE_FRAMES="38") as job:
        report.at_least(*compare_with_py_spy(job, scratch), 15)
    with running("alone") as job:
        measure, ratio = compare_with_py_spy(job, scratch)
        report.figure(measure, f"{ratio:.3g} x")


def seconds_of_cpu(pid: int) -> float:
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def many_ranks(report: Report, folder: Path) -> None:
    # The job yields, or on a small machine it would leave the sampler no time to be costly in.
    with running("ranks", PRAXINO, "record", "-o", folder, "--", "nice", "-n19", count=8) as job:
        time.sleep(2)
        before, start = seconds_of_cpu(job.pid), time.perf_counter()
        time.sleep(2 * SECONDS)
        share = (seconds_of_cpu(job.pid) - before) / (time.perf_counter() - start)
    rate = looks_a_second(folder)
    report.at_most(
        f"8 ranks with 4 workers each, at {rate:.0f} Hz: of a core", 100 * share, 25, "%"
    )


def on_disk(report: Report, folder: Path) -> None:
    with running("alone", PRAXINO, "record", "-o", folder, "--"):
        time.sleep(1)
        before, start = size_of_samples(folder), time.perf_counter()
        time.sleep(5 * SECONDS)
        rate = (size_of_samples(folder) - before) / (time.perf_counter() - start)
    report.at_most("samples of a busy process, in an hour", rate * 3600 / 1e6, 20, "MB")


def size_of_samples(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*.pxs"))


def slowdown(report: Report, folder: Path) -> None:
    under = [str(PRAXINO), "record", "--minimal", "-o", str(folder), "--"]
    found = pytorch.measure(script="minimal.py", under=under)
    step = f"{found['step'] * 1e3:.2f} ms"
    report.at_most(f"--minimal, small transformer (a step: {step})", found["slower"], 0.5, "%")
    report.figure("the same measure between two bare runs", f"{found['noise']:.2g} %")


def pythons() -> Iterator[tuple[str, Path]]:
    for path in [PEERS / "torch-2.4", Path(sys.prefix), *sorted(PEERS.glob("python-3.*"))]:
        if (python := path / "bin" / "python").exists():
            yield subprocess.check_output([python, "-V"], text=True).strip(), python


def known_job(python: Path, name: str, folder: Path) -> tuple[Any, str]:
    """The samples of its main thread, and what it printed."""
    words: list[Any] = [python, KNOWN_JOBS, name, str(2 * SECONDS)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout
        sample(int(job.stdout.readline()), folder, 3 * SECONDS if name == "shares" else SECONDS)
        printed = job.communicate()[0]
    return [r for r in samples_in(folder) if "end_with_input" not in (r["stack"] or "")], printed


def truth(report: Report, folder: Path) -> None:
    spec = importlib.util.spec_from_file_location("sampled_jobs", KNOWN_JOBS)
    assert spec and spec.loader
    spec.loader.exec_module(known := importlib.util.module_from_spec(spec))
    for version, python in pythons():
        counts: collections.Counter[bool | None] = collections.Counter()
        for row in known_job(python, "calls", folder)[0]:
            frames = known.frames_of(row["stack"])
            counts[known.is_legal(frames) if frames else None] += row["samples"]
        what = f"impossible, of {counts.total()} stacks ({counts[None]} unread)"
        report.at_most(f"{version}: {what}", 100 * counts[False] / counts.total(), 1, "%")
        rows, printed = known_job(python, "shares", folder)
        seconds = json.loads(printed)
        errors = (
            sum(row["total_us"] for row in rows if f": {part};" in f"{row['stack']};")
            / sum(row["total_us"] for row in rows)
            - spent / sum(seconds.values())
            for part, spent in seconds.items()
        )
        report.at_most(
            f"{version}: worst error in a share", 100 * max(map(abs, errors)), 2, "points"
        )


def run(report: Report) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        against_py_spy(report, scratch / "alone")
        slowdown(report, scratch / "minimal")
        many_ranks(report, scratch / "ranks")
        on_disk(report, scratch / "disk")
        truth(report, scratch / "known")
