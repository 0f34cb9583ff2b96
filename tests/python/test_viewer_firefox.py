"""The viewer's main paths in Debian's Firefox.

Playwright needs a patched Firefox, so this speaks WebDriver BiDi itself.
"""

import json
import re
import subprocess

import pytest
import websocket

import viewer_traces
from test_serve import serving
from viewer_page import BACK, PATIENCE_MS, PICTURE, READ_TABLES, SETTLE, assert_rows

# It must look up no name, and so reach nothing but the server under test.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "nimbus.rollouts.enabled": False,
}
ENTER = "\ue007"

GO = """fragment => new Promise(resolve => {
    addEventListener("hashchange", () => resolve(), {once: true});
    location.hash = fragment;
})"""

# The address takes the scroll position only once that rests.
SCROLL_IS_KEPT = """async () => {
    while (!new URLSearchParams(location.hash).has("y")) {
        await new Promise(resolve => setTimeout(resolve, 20));
    }
}"""


class Firefox:
    def __init__(self, address):
        self.socket = websocket.create_connection(
            f"{address}/session", timeout=PATIENCE_MS / 1000, suppress_origin=True
        )
        self.errors, self.loads = [], 0
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.getTree")["contexts"][0]["context"]
        events = ["log.entryAdded", "browsingContext.load"]
        self.send("session.subscribe", events=events, contexts=[self.context])
        size = {"width": 1280, "height": 900}
        self.send("browsingContext.setViewport", context=self.context, viewport=size)

    def receive(self):
        message = json.loads(self.socket.recv())
        if message.get("method") == "browsingContext.load":
            self.loads += message["params"]["url"] != "about:blank"
        elif message["type"] == "event" and message["params"]["level"] == "error":
            self.errors.append(message["params"]["text"])
        return message

    def send(self, method, **parameters):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while (reply := self.receive())["type"] == "event":
            pass
        assert reply["type"] == "success", reply
        return reply["result"]

    def run(self, function, *arguments):
        call = f"({function})(...{json.dumps(arguments)})"
        reply = self.send(
            "script.evaluate",
            expression=f"Promise.resolve({call}).then(it => JSON.stringify(it ?? null))",
            target={"context": self.context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def settle(self):
        self.run(SETTLE, PATIENCE_MS)
        assert self.texts("[role=alert]") == self.errors == []

    def load(self, method, **parameters):
        # Firefox's own wait ends early if the old page rewrites its address meanwhile.
        before = self.loads
        self.send(method, context=self.context, wait="none", **parameters)
        while self.loads == before:
            self.receive()
        self.settle()

    def open(self, address):
        self.load("browsingContext.navigate", url=address)

    def reload(self):
        self.load("browsingContext.reload")

    def go(self, fragment):
        self.run(GO, fragment)
        self.settle()

    def back(self):
        self.run(BACK)
        self.settle()

    def texts(self, selector):
        return self.run(
            "it => [...document.querySelectorAll(it)].map(x => x.textContent)", selector
        )

    def tables(self):
        return self.run(
            f"() => ({READ_TABLES})([...document.querySelectorAll('.card:has(table)')])"
        )

    def act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])
        self.settle()

    def press(self, selector, *points):
        """Click, or drag through the points, which are shares of the element's size."""
        find = """it => {
            const element = document.querySelector(it);
            element.scrollIntoView({block: "nearest"});
            return element.getBoundingClientRect();
        }"""
        box = self.run(find, selector)
        first, *rest = [
            {"type": "pointerMove"}
            | {"x": int(box["x"] + x * box["width"]), "y": int(box["y"] + y * box["height"])}
            for x, y in points or [(0.5, 0.5)]
        ]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.act("pointer", [first, down, *rest, up])

    def type(self, text):
        kinds = "keyDown", "keyUp"
        self.act("key", [{"type": kind, "value": key} for key in text for kind in kinds])


@pytest.fixture
def firefox(tmp_path):
    profile = tmp_path / "profile"
    profile.mkdir()
    lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    command = ["/usr/bin/firefox-esr", "--headless", "--no-remote", "--profile", profile]
    command += ["--remote-debugging-port", "0", "about:blank"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env={"HOME": str(tmp_path)}
    ) as process:
        try:
            found = (
                re.search(r"listening on (ws://127\.0\.0\.1:\d+)", it) for it in process.stderr
            )
            yield Firefox(next(filter(None, found))[1])
        finally:
            process.terminate()


def test_the_main_paths_work_in_firefox(praxino, firefox, tmp_path):
    logs = tmp_path / "logs"
    viewer_traces.write_full_job(logs / "job", [0, 2000], steps=3)
    viewer_traces.write_sampled(logs / "sampled" / "t.json")
    with serving(praxino, logs) as client:
        firefox.open(f"{client.address.geturl()}#run=job")
        tabs = firefox.texts(".tabs a")
        assert len(tabs) == 9
        for place, tab in enumerate(tabs, 1):
            firefox.press(f".tabs a:nth-child({place})")
            assert firefox.texts(".tabs [aria-current]") == [tab]
            assert firefox.texts(".card, canvas")

        firefox.press(".tabs a:nth-child(2)")
        firefox.press("th[data-column=calls] button")
        firefox.press("[aria-label='Next page']")
        rows = praxino.table("ops", logs / "job", "--rank", 0, "--sort", "calls")
        assert_rows(firefox.tables()["Operators"]["rows"], rows[30:])
        table = firefox.run(PICTURE)

        firefox.press("td.jump a")
        assert firefox.texts(".timeline h2") == [rows[30]["name"]]
        firefox.back()
        assert firefox.run(PICTURE) == table

        firefox.go("run=job&view=trace")
        firefox.type("w")  # How far it zooms depends on how long the key is down.
        assert float(firefox.run("() => new URLSearchParams(location.hash).get('from')")) > 0
        firefox.go("run=job&view=trace&from=5000&to=25000")
        firefox.type(f"/gemm{ENTER}")
        assert firefox.texts(".timeline h2") == ["gemm"]
        firefox.run(SCROLL_IS_KEPT)
        timeline = firefox.run(PICTURE)
        firefox.reload()
        assert firefox.run(PICTURE) == timeline
        firefox.press(".tracks canvas", (0.1, 0.04), (0.9, 0.04))
        assert firefox.tables()["Totals of the range"]["rows"][0]["name"] == "ProfilerStep#1"

        firefox.go("run=job&view=memory")
        firefox.press(".surface", (0.1, 0.5), (0.2, 0.5))
        assert firefox.texts(".heading p")[0].startswith("From ")

        praxino("report", logs / "sampled", "-o", tmp_path / "report.html")
        firefox.open(f"{(tmp_path / 'report.html').as_uri()}#view=causes")
        firefox.press(".boxes [aria-label$=load]")
        assert "sleeping" in firefox.texts(".boxes button")
        assert not any("deepcopy" in it for it in firefox.texts(".boxes button"))
