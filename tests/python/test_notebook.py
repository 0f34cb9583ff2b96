"""Rich output, `%%praxino` and `.show()`, in a real Jupyter kernel."""

import html
import os
import re
import socket
import sys

import pytest
from jupyter_client.manager import KernelManager

import viewer_traces
from armed import until
from test_serve import Client

PATIENCE_S = 600
NAME = "<b id=injected>"


class Kernel:
    def __init__(self, root, folder):
        self.manager = KernelManager(transport="ipc", connection_file=str(folder / "k.json"))
        self.manager.kernel_spec.argv[0] = sys.executable
        environment = {"PYTHONPATH": str(root / "python"), "IPYTHONDIR": str(folder)}
        self.manager.start_kernel(env=os.environ | environment)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE_S)

    def __call__(self, cell, error=None):
        """Run a cell, and return the bundles that it shows."""
        messages = []
        reply = self.client.execute_interactive(
            cell, output_hook=messages.append, timeout=PATIENCE_S
        )["content"]
        assert reply.get("ename") == error, reply
        return [it["content"]["data"] for it in messages if "data" in it["content"]]

    def stop(self):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel(now=True)


@pytest.fixture(scope="module")
def kernel(root, praxino, tmp_path_factory):
    started = Kernel(root, tmp_path_factory.mktemp("k"))
    started("import praxino\n%load_ext praxino")
    yield started
    started.stop()


def framed(bundles, attribute):
    [bundle] = bundles
    return html.unescape(re.search(f'<iframe {attribute}="([^"]*)"', bundle["text/html"])[1])


def test_a_run_shows_its_summary_as_text_and_its_report(praxino, kernel, tmp_path):
    viewer_traces.write_named(tmp_path / "t.json", NAME, 0)
    [bundle] = kernel(f"run = praxino.open({str(tmp_path)!r})\nrun")
    assert bundle["text/plain"].startswith(praxino(tmp_path, env={"COLUMNS": "100"}).stdout)
    assert html.escape(NAME) in bundle["text/html"]
    assert NAME not in bundle["text/html"]
    assert 'id="praxino-answers"' in framed(kernel("run.show(report=True)"), "srcdoc")


def test_a_cell_is_profiled_and_shown_until_the_kernel_dies(kernel, tmp_path):
    kernel("import torch")
    [bundle] = kernel("%%praxino first --shapes\nx = torch.ones(8, 8)\ny = x @ x")
    assert "aten::mm" in bundle["text/html"]
    [bundle] = kernel("%%praxino second\ny.relu()\n1 / 0", error="ZeroDivisionError")
    assert "relu" in bundle["text/plain"] or "clamp_min" in bundle["text/plain"]
    kernel("%%praxino --nothing\npass", error="UsageError")

    # An export removes the profile's folder.
    kernel(f"second.export_chrome_trace({str(tmp_path / 't.json')!r})")
    addresses = [framed(kernel(f"{name}.show()"), "src") for name in ("first", "second")]
    assert addresses[1].endswith("#run=profile+2")
    client = Client(addresses[0])
    until(lambda: len(client("runs")["runs"]) == 2)
    rows = client("table", table="ops", by="shape", run="profile 1", search="aten::mm")["rows"]
    assert [row["shape"] for row in rows] == ["[[8,8],[8,8]]"]
    assert client("table", table="ops", run="profile 2", search="relu")["total"] == 1
    assert client.request("/api/runs").status == 404

    def is_gone():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", client.address.port)) != 0

    kernel.stop()
    until(is_gone)
