"""The viewer: how soon the overview is there, and what a pan or zoom costs as a trace grows."""

import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Browser, sync_playwright

from harness import BUILD, DATA, PRAXINO, ROOT, Report, grown_trace, interleave
from recorder import compile_program

RUN = "ns-resolution"
SMALL_COPIES, LARGE_COPIES = 7, 70  # 108 MB and 1 GB.
PIXELS = 1600
PLACES, ROUNDS = 8, 7
SETTLING_SECONDS = 1  # A new window keeps the browser's own processes busy for a while.
LONG_STEPS, SPANS_PER_STEP = 12_000, 10_000

# True once the overview shows its content, and none of its parts is still waiting.
OVERVIEW_IS_SHOWN = """() =>
    document.querySelector('[aria-label="Mean step"]') &&
    !document.querySelector('[aria-busy="true"]')"""


@contextmanager
def serving(path: Path) -> Iterator[str]:
    command = [str(PRAXINO), "serve", str(path), "--port", "0"]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def time_plugin(path: Path) -> float:
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        Path(folder, "worker.pt.trace.json").symlink_to(path.resolve())
        command = [sys.executable, str(ROOT / "bench/reading/python_peers.py"), "plugin", folder]
        return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])


def time_overview(browser: Browser, path: Path) -> float:
    """From the start of the command to the finished page, in a browser that is already open."""
    page = browser.new_page()
    time.sleep(SETTLING_SECONDS)
    start = time.perf_counter()
    with serving(path) as address:
        page.goto(address, wait_until="commit")
        page.wait_for_function(OVERVIEW_IS_SHOWN)
        seconds = time.perf_counter() - start
    page.close()
    return seconds


def compare_overview(report: Report, path: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        rivals = {
            "praxino": lambda: min(time_overview(browser, path) for _ in range(3)),
            "plugin": lambda: time_plugin(path),
        }
        best = {name: min(times) for name, times in interleave(rivals, 2).items()}
    report.figure("108 MB: the plugin parses it", f"{best['plugin']:.2f} s")
    report.figure(
        "108 MB: from the command to the overview on the page", f"{best['praxino']:.3f} s"
    )
    report.at_least("the overview is sooner by", best["plugin"] / best["praxino"], 20)


class Timeline:
    """One trace behind its server."""

    def __init__(self, address: str) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", urlsplit(address).port)
        self.load_seconds, _ = self.get("worker")
        self.index_seconds, body = self.get("tracks")
        tracks = json.loads(body)
        self.start: float = tracks["from_us"]
        self.length: float = tracks["to_us"] - self.start

    def get(self, target: str) -> tuple[float, bytes]:
        start = time.perf_counter()
        self.connection.request("GET", f"/api/{target}")
        response = self.connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        return time.perf_counter() - start, body

    def view(self, width: float, place: float) -> tuple[float, int]:
        """The seconds and bytes of a window on all tracks, `place` of the way through."""
        start = self.start + place * (self.length - width)
        seconds, body = self.get(
            f"timeline?from={start:.3f}&to={start + width:.3f}&pixels={PIXELS}"
        )
        return seconds, len(body)


def cost_of_zoom(traces: list[Timeline], widths: list[float]) -> list[tuple[float, float]]:
    """For each trace, the mean over some places of a window's least time and of its size."""
    costs: list[list[tuple[float, int]]] = [[] for _ in traces]
    for place in range(PLACES):
        views = [
            [
                it.view(width, (place + 0.5) / PLACES)
                for it, width in zip(traces, widths, strict=True)
            ]
            for _ in range(ROUNDS)
        ]
        for cost, samples in zip(costs, zip(*views, strict=True), strict=True):
            cost.append(min(samples))
    return [(statistics.mean(s for s, _ in it), statistics.mean(b for _, b in it)) for it in costs]


def compare_windows(report: Report, small: Timeline, large: Timeline) -> None:
    for name, it in [("108 MB", small), ("1 GB", large)]:
        seconds = f"{it.load_seconds:.3f} s, {it.index_seconds:.3f} s"
        report.figure(f"{name}: loading, then indexing the timeline", seconds)
    zooms = {"all of it": [small.length, large.length]}
    for factor in (1, 10, 100, 1000):
        zooms[f"{small.length / factor / 1000:.0f} ms"] = [small.length / factor] * 2
    costs = {name: cost_of_zoom([small, large], widths) for name, widths in zooms.items()}
    for name, cost in costs.items():
        both = " | ".join(
            f"{seconds * 1000:.2f} ms, {size / 1000:.0f} kB" for seconds, size in cost
        )
        report.figure(f"a window of {name}: 108 MB | 1 GB", both)
    for index, what in enumerate(["time", "bytes"]):
        worst = max(big[index] / little[index] for little, big in costs.values())
        report.at_most(f"a window's {what}, 1 GB over 108 MB, at the worst zoom", worst, 2)
    slowest = max(big[0] for _, big in costs.values())
    report.at_least("1 GB: loading over the slowest window", large.load_seconds / slowest, 50)


def open_long_recording(report: Report, folder: Path) -> None:
    """A journal of the default size."""
    library = (f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lpraxino-record")
    program = compile_program("steps.c", "-I", ROOT / "include", *library)
    subprocess.run([program, folder, str(LONG_STEPS), str(SPANS_PER_STEP)], check=True)
    start = time.perf_counter()
    with serving(folder) as address:
        timeline = Timeline(address)
        timeline.view(timeline.length, 0)
        opened = time.perf_counter() - start
        parts = json.loads(timeline.get("tracks")[1])["parts"]
        zoomed = min(timeline.get(f"tracks?part={len(parts) // 2 + n}")[0] for n in range(3))
        summed, _ = timeline.get("table?table=ops")
    report.figure("2 GB journal: from the command to its timeline", f"{opened:.2f} s")
    report.figure("2 GB journal: loading the part that is zoomed to", f"{zoomed:.2f} s")
    report.figure("2 GB journal: the table of operators", f"{summed:.2f} s")


def run(report: Report) -> None:
    small = grown_trace(RUN, SMALL_COPIES)
    compare_overview(report, small)
    with serving(small) as first, serving(grown_trace(RUN, LARGE_COPIES)) as second:
        compare_windows(report, Timeline(first), Timeline(second))
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        open_long_recording(report, Path(folder))
