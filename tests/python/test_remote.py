"""URLs, against SeaweedFS's S3 server on loopback."""

import contextlib
import gzip
import itertools
import json
import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import fsspec
import pytest

import praxino as package
from test_serve import Client

URL = "s3://traces/job 1"
PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


def trace(rank, duration, operators=3, **header):
    events = [
        {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1}
        | {"ts": 1 + 1000 * i, "dur": duration}
        for i in range(operators)
    ]
    return json.dumps({"distributedInfo": {"rank": rank}, **header, "traceEvents": events}).encode()


FILES = {
    "w0.100.pt.trace.json": trace(0, 99),
    "w0.200.pt.trace.json": trace(0, 10, operators=5000),
    "w1.pt.trace.json.gz": gzip.compress(trace(1, 20)),
    "w2.pt.trace.json": trace(2, 30, padding="x" * 200_000),
    "w3.pt.trace.json": trace(3, 40, operators=4000)[:-20],
    "config.json": b'{"lr": 0.1}',
    "model.pt": b"\0" * 1000,
}


def eventually(attempt, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except Exception:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def free_ports(count):
    """Below those that the kernel hands out, which other tests could get in the meantime."""

    def is_free(port):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return True

    lowest = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    return list(itertools.islice(filter(is_free, range(lowest - 1, 0, -1)), count))


@pytest.fixture(scope="module")
def bucket(root, tmp_path_factory):
    weed = root / ".peers/s3/bin/weed"
    if not weed.exists():
        pytest.skip("needs SeaweedFS, which scripts/setup installs with micromamba")
    home = tmp_path_factory.mktemp("s3")
    ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
    command = [weed, "server", "-s3", "-ip=127.0.0.1", f"-dir={home}", "-master.telemetry=false"]
    command += ["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=16", "-volume.minFreeSpace=1MiB"]
    command += ["-master.raftHashicorp", "-master.electionTimeout=500ms"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with pytest.MonkeyPatch.context() as patch, open(home / "log", "w") as log:
        for name in [name for name in os.environ if re.match("AWS_|.*_proxy", name, re.I)]:
            patch.delenv(name)
        patch.setenv("AWS_ACCESS_KEY_ID", "tester")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
        patch.setenv("PRAXINO_PYTHON", sys.executable)
        server = subprocess.Popen(command, cwd=home, stdout=log, stderr=log)
        try:
            eventually(lambda: socket.create_connection(("127.0.0.1", ports["s3.port"])).close())
            system = fsspec.filesystem("s3")
            eventually(lambda: system.mkdir("traces"))
            eventually(lambda: system.pipe({f"{URL}/{name}": FILES[name] for name in FILES}))
            yield system
        finally:
            server.kill()
            server.wait()


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    """Lists the sizes of the files that this test has fetched whole."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    kept = tmp_path / "cache/praxino/remote/files"
    return lambda: sorted(path.stat().st_size for path in kept.glob("*/*"))


@pytest.fixture
def local(tmp_path):
    (tmp_path / "job").mkdir()
    for name, content in FILES.items():
        (tmp_path / "job" / name).write_bytes(content)
    return tmp_path / "job"


def ops(path, **options):
    with pytest.warns(package.TraceWarning):
        table = package.open(path, **options).table("ops")
    return list(table), table.notes, [text.replace(str(path), "PATH") for text in table.warnings]


def test_a_bucket_gives_what_a_folder_does(bucket, local):
    rows, notes, warnings = ops(URL)
    assert [row["host_total_us"] for row in rows] == [50_000, 60, 90, 3999 * 40]
    assert warnings[-1].startswith("PATH/w3.pt.trace.json: ")
    assert (rows, notes, warnings) == ops(local)


def test_only_the_chosen_traces_are_fetched_and_only_once(bucket, copies, tmp_path):
    assert package.open(URL, rank=0, span=1).table("ops")["host_total_us"] == [297]
    assert copies() == [len(FILES["w0.100.pt.trace.json"])]
    (copy,) = (tmp_path / "cache/praxino/remote/files").glob("*/*")
    first = copy.stat().st_ino
    package.open(URL, rank=0, span=1).table("ops")
    assert copy.stat().st_ino == first


def test_a_file_that_changed_is_fetched_again(bucket, copies):
    for duration in (11, 22):
        bucket.pipe("traces/changing.json", trace(0, duration))
        table = package.open("s3://traces/changing.json").table("ops")
        assert (table["worker"], table["host_total_us"]) == (["changing"], [3 * duration])
    assert len(copies()) == 1


def test_an_executors_tasks_fetch_their_own_ranks(bucket, local, copies):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        package.open(URL, executor=pool)
        assert copies() == []
        assert ops(URL, executor=pool) == ops(local)


def test_a_recording_in_a_bucket_opens(bucket, praxino, build, tmp_path):
    praxino("record", "-o", tmp_path / "run", "--", build / "examples/threads")
    bucket.put(f"{tmp_path}/run/", "traces/recorded/", recursive=True)
    expected = praxino.table("ops", tmp_path / "run")
    assert expected and list(package.open("s3://traces/recorded").table("ops")) == expected


def test_the_command_takes_urls_and_names_them(bucket, praxino, local, tmp_path):
    result = praxino("ops", URL, "--rank=1-3", "--format", "json")
    assert json.loads(result.stdout) == praxino.table("ops", local, "--rank=1-3")
    assert f"warning: {URL}/w3.pt.trace.json: " in result.stderr
    assert list((tmp_path / "cache/praxino/remote/views").iterdir()) == []
    assert praxino(URL).stdout.startswith(f"{URL}: ")
    praxino("report", URL, "-o", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert f'"{URL}/w3.pt.trace.json: ' in report and str(tmp_path) not in report
    assert "s3://traces/absent" in praxino("s3://traces/absent", status=1).stderr
    assert "nonsense" in praxino("ops", "nonsense://a", status=1).stderr


def test_the_viewer_follows_a_bucket(bucket, praxino, tmp_path):
    bucket.pipe("traces/live/a.pt.trace.json", trace(0, 1))
    command = [praxino.path, "serve", "s3://traces/live", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            found = (re.search(rb"http://\S+", line) for line in server.stdout)
            get = Client(next(filter(None, found))[0].decode())

            def expect(count):
                assert len(get.traces()) == count

            eventually(lambda: expect(1))
            bucket.pipe("traces/live/b.pt.trace.json", trace(1, 1)[:-2] + b"}}")
            eventually(lambda: expect(2))
            assert get("runs")["path"] == "s3://traces/live"
            assert get("worker", 422, worker="b")["error"].startswith("s3://traces/live/b.pt")
        finally:
            server.terminate()
    assert list((tmp_path / "cache/praxino/remote/views").iterdir()) == []


def test_a_key_cannot_lead_out_of_the_copy(tmp_path):
    memory = fsspec.filesystem("memory")
    memory.pipe({"/run/../../../escaped.json": trace(0, 1), "/run/a.json": trace(0, 2)})
    assert package.open("memory://run").table("ops")["worker"] == ["a"]
    assert list(tmp_path.rglob("escaped.json")) == []
