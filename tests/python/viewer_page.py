"""Drives the viewer in Debian's Chromium, and compares what it shows with the command line."""

import re
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import sync_playwright

from test_serve import serving

PATIENCE_MS = 300_000

# Each table's heading, and the command that prints it.
COMMANDS = {
    ("Overview", "Unfinished"): "unfinished",
    ("Overview", "Phases"): "phases",
    ("Overview", "Compilation"): "compiles",
    ("Overview", "Steps"): "steps",
    ("Overview", "Checks"): "check",
    ("Causes", "Causes by line"): "causes",
    ("Causes", "Functions"): "functions",
    ("Operator", "Operators"): "ops",
    ("Operator", "Annotations"): "annotations",
    ("Kernel", "Kernels"): "kernels",
    ("Kernel", "Copies and memsets"): "copies",
    ("Kernel", "Repeated sequences"): "patterns",
    ("Kernel", "Hardware counters"): "counters",
    ("GPU", "Events on the path"): "critical-events",
    ("GPU", "Distance from the roof"): "roofline",
    ("GPU", "Launch delays"): "launches",
    ("GPU", "Queue depth"): "queues",
    ("GPU", "Idle streams"): "idle",
    ("GPU", "Time of each GPU"): "gpu-time",
    ("Memory", "Blocks"): "memory-blocks",
    ("Memory", "Operators"): "memory-ops",
    ("Module", "Modules"): "modules",
    ("Distributed", "Spread over ranks"): "job",
    ("Distributed", "Stragglers"): "stragglers",
    ("Distributed", "Collectives by name"): "collective-totals",
    ("Distributed", "Each collective"): "collectives",
    ("Distributed", "Devices"): "gpus",
    ("Distributed", "Clocks"): "clocks",
}

UNITS = {"": 1, "%": 1, "ns": 1e-3, "µs": 1, "ms": 1e3, "s": 1e6}
UNITS |= {unit: 1024**power for power, unit in enumerate(["B", "KiB", "MiB", "GiB", "TiB"])}

SETTLE = """async patience => {
    const deadline = Date.now() + patience;
    for (let quiet = 0; quiet < 2; ) {
        await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
        const busy = document.querySelector("[aria-busy=true]") || !document.querySelector("main");
        quiet = busy ? 0 : quiet + 1;
        if (Date.now() > deadline) throw new Error("the page stays busy");
    }
}"""

READ_TABLES = """cards => Object.fromEntries(cards.map(card => {
    const names = [...card.querySelectorAll("th[data-column]")].map(it => it.dataset.column);
    const sorted = card.querySelector("[aria-sort]");
    const rows = [...card.querySelectorAll("tbody > tr:not(.details)")].map(row =>
        Object.fromEntries(names.map((name, at) => [name, row.cells[at].textContent])));
    const direction = sorted?.ariaSort === "ascending" ? "asc" : "desc";
    return [card.ariaLabel, {rows, sort: sorted && `${sorted.dataset.column}:${direction}`}];
}))"""

BACK = """() => new Promise(resolve => {
    addEventListener("hashchange", () => resolve(), {once: true});
    history.back();
})"""

SCROLL = """pixels => {
    const scroller = document.querySelector(".tracks") ?? document.querySelector("main");
    scroller.scrollTop = pixels;
    return Math.round(scroller.scrollTop);
}"""

PICTURE = """() => ({
    text: document.querySelector("main").innerText,
    fields: [...document.querySelectorAll("input, select")].map(it => [it.value, it.checked]),
    scroll: [...document.querySelectorAll("main, .tracks")].map(it => Math.round(it.scrollTop)),
    canvases: [...document.querySelectorAll("canvas")].map(it => it.toDataURL()),
})"""


def shows(text, value):
    """Whether `text` is `value`, rounded to the digits that it has."""
    if value is None or isinstance(value, bool):
        return text == {None: "–", True: "yes", False: "no"}[value]
    if isinstance(value, str):
        return text == value
    number, decimals, unit = re.fullmatch(r"([-+]?[\d,]+(?:\.(\d+))?) ?(\S*)", text).groups("")
    error = abs(float(number.replace(",", "")) - value / UNITS[unit])
    return value == 0 if text == "0" else error <= 0.5001 * 10 ** -len(decimals)


def assert_rows(shown, rows):
    """The page's rows are the first of the command line's."""
    assert min(10, len(rows)) <= len(shown) <= len(rows)
    for cells, row in zip(shown, rows, strict=False):
        for name, text in cells.items():
            assert shows(text, row[name]), (name, text, row)


class Viewer:
    def __init__(self, page, address):
        self.page, self.frame, self.address = page, page.main_frame, address
        self.errors = []

    def settle(self):
        self.frame.evaluate(SETTLE, PATIENCE_MS)

    def open(self, **route):
        self.page.goto(f"{self.address}#{urlencode(route)}")
        self.settle()

    @property
    def route(self):
        return dict(parse_qsl(urlsplit(self.frame.evaluate("location.href")).fragment))

    @property
    def tabs(self):
        return self.frame.locator(".tabs a").all_text_contents()

    def click(self, target):
        target.click()
        self.settle()

    def tab(self, title):
        self.frame.locator(f".tabs a:text-is('{title}')").click()
        self.frame.locator(f".tabs [aria-current]:text-is('{title}')").wait_for()
        self.settle()

    def reload(self):
        self.page.reload()
        self.settle()

    def back(self):
        self.frame.evaluate(BACK)
        self.settle()

    def picture(self):
        """All that the user sees of the view, in a form that can be compared."""
        return self.frame.evaluate(PICTURE)

    def scroll(self, pixels):
        y = self.frame.evaluate(SCROLL, pixels)
        self.frame.wait_for_function(f"() => /[#&]y={y}(&|$)/.test(location.hash)")
        self.settle()

    def card(self, title):
        return self.frame.locator(f'.card[aria-label="{title}"]')

    def choose(self, label, value, within=None):
        (within or self.frame).locator(f"select[aria-label='{label}']").select_option(value)
        self.settle()

    def type(self, label, text, within=None):
        (within or self.frame).locator(f"input[aria-label='{label}']").fill(text)
        self.settle()

    def drag(self, target, start, end):
        """Between two points, given in pixels from the target's corner."""
        box, mouse = target.bounding_box(), self.page.mouse
        mouse.move(box["x"] + start[0], box["y"] + start[1])
        mouse.down()
        mouse.move(box["x"] + end[0], box["y"] + end[1], steps=2)
        mouse.up()
        self.settle()

    def double_click(self, x, y):
        """With stated times, so that the page can settle in between and it still counts."""
        protocol, start = self.page.context.new_cdp_session(self.page), time.time()
        self.page.mouse.move(x, y)
        for count in 1, 2:
            for kind, buttons in ("mousePressed", 1), ("mouseReleased", 0):
                event = {"type": kind, "x": x, "y": y, "button": "left", "buttons": buttons}
                event |= {"clickCount": count, "timestamp": start + 0.1 * count}
                protocol.send("Input.dispatchMouseEvent", event)
            self.settle()

    def tables(self):
        return self.frame.locator(".card:has(table)").evaluate_all(READ_TABLES)

    def figures(self, title):
        pairs = "all => all.map(it => [it.dataset.column, it.querySelector('dd').textContent])"
        return dict(self.card(title).locator(".metrics > div").evaluate_all(pairs))

    def legend(self, title):
        """A pie's entries, each as its name and its figures."""
        texts = "all => all.map(it => [...it.querySelectorAll('a, span')].map(x => x.textContent))"
        return self.card(title).locator(".donut li").evaluate_all(texts)

    def compare_tables(self, praxino, path, view):
        """Check each table of the view against the command line, and return their names."""
        tables = self.tables()
        for title, table in tables.items():
            words = [] if view == "Distributed" else ["--worker", self.route["worker"]]
            words += ["--sort", table["sort"]] if table["sort"] else []
            words += ["--complete-steps"] if view == "Module" else []
            if view == "Memory":
                words += ["--device", self.frame.get_by_label("Device", exact=True).input_value()]
            rows = praxino.table(COMMANDS[view, title], path, *words)
            assert_rows(
                table["rows"], [row for row in rows if row.get("depth", 0) <= 1 or view != "Module"]
            )
        return {COMMANDS[view, title] for title in tables}

    def tour(self, praxino, path):
        """Go through every view, and return the names of the tables that were compared."""
        compared = set()
        for view in self.tabs:
            self.tab(view)
            assert self.frame.locator("[role=alert]").all_text_contents() == [], view
            if view != "Diff":
                compared |= self.compare_tables(praxino, path, view)
        return compared


@contextmanager
def watched(window, address):
    """A page that may log no error, open no dialog, and ask for nothing but its own files."""
    window.clear_cookies()
    viewer = Viewer(window.new_page(), address)
    errors, requests = viewer.errors, []
    viewer.page.on(
        "console", lambda it: it.type == "error" and errors.append(f"{it.text} {it.location}")
    )
    viewer.page.on("pageerror", lambda error: errors.append(str(error)))
    viewer.page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    viewer.page.on("request", lambda request: requests.append(request.url))
    try:
        yield viewer
    finally:
        viewer.page.close()
    assert not errors, errors
    assert requests
    outside = [it for it in requests if not it.startswith((address, "blob:", "data:"))]
    assert not outside, outside


@pytest.fixture(scope="module")
def window():
    """Each test takes a tab of it, as a new window costs Chromium a second."""
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path="/usr/bin/chromium",
            args=["--disable-background-networking", "--disable-gpu"],
            timeout=PATIENCE_MS,
        )
        context = chromium.new_context(viewport={"width": 1280, "height": 900})
        context.set_default_timeout(PATIENCE_MS)
        context.new_page()  # Keeps it open.
        yield context


@pytest.fixture(scope="module")
def server(praxino, logs):
    """The address of a server for the fixture `logs` of the test's own module."""
    with serving(praxino, logs) as client:
        yield client.address.geturl()


@pytest.fixture
def viewer(window, server):
    with watched(window, server) as it:
        yield it


@pytest.fixture(scope="module")
def view(praxino, window):
    """Serve a folder, and open a page for it."""

    @contextmanager
    def start(path, *words, **environment):
        with serving(praxino, path, *words, **environment) as client:
            address = client.address._replace(query="").geturl()
            with watched(window, address) as viewer:
                viewer.page.goto(client.address.geturl())
                viewer.settle()
                yield viewer

    return start


def event_facts(viewer):
    texts = viewer.frame.locator(".entries > *").all_text_contents()
    return dict(zip(texts[::2], texts[1::2], strict=True))


def window_of(viewer):
    return float(viewer.route["from"]), float(viewer.route["to"])


def point_at(viewer, track, lane, us, nth=0):
    """Where a time lies in a lane, in pixels from the canvas's corner."""
    canvas = viewer.frame.locator(".tracks canvas").bounding_box()
    label = viewer.frame.locator(".track", has_text=track).nth(nth).bounding_box()
    start, end = window_of(viewer)
    return (us - start) / (end - start) * canvas["width"], label["y"] - canvas["y"] + 18 * lane + 11


def color_at(canvas, point):
    read = "(it, [x, y]) => [...it.getContext('2d').getImageData(x, y, 1, 1).data]"
    return canvas.evaluate(read, list(point))
