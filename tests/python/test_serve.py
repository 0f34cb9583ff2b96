"""`praxino serve`, `praxino report` and the TensorBoard tab, through HTTP and without a browser."""

import csv
import http.client
import io
import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from armed import until

TOKEN = "0123456789abcdef"
HTML = "</script><img src=x onerror=alert(1)><!--"


class Client:
    def __init__(self, address, pid=None):
        self.address, self.pid = urlsplit(address), pid

    def request(self, target, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.address.port, timeout=600)
        names = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, target, headers=names)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def __call__(self, route, status=200, **query):
        query = urlencode({name.rstrip("_"): value for name, value in query.items()})
        response = self.request(f"{self.address.path}api/{route}?{query}")
        assert response.status == status, response.body
        return json.loads(response.body)

    def traces(self):
        runs = self("runs")["runs"]
        return {(run["name"], it["worker"], it["span"]): it for run in runs for it in run["traces"]}


@contextmanager
def serving(praxino, path, *words, **environment):
    command = [praxino.path, "serve", path, "--port", "0", *words]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    )
    try:
        yield Client(process.stdout.readline().strip(), process.pid)
    finally:
        process.send_signal(signal.SIGINT)
        status = process.wait(600)
        process.stdout.close()
    assert status == 0


@pytest.fixture(scope="module")
def real(praxino, shared):
    with serving(praxino, shared / "traces") as client:
        yield client


@pytest.fixture
def logs(tmp_path, write_trace):
    write_trace("logs/a/w.1.pt.trace.json", [("first", 0, 5)])
    write_trace("logs/a/w.2.pt.trace.json", [("mm", 0, 9), ("add", 10, 2), (HTML, 20, 4)])
    write_trace("logs/a/x.1.pt.trace.json", [("mm", 0, 7)])
    return tmp_path / "logs"


@pytest.mark.parametrize("run", ["two-ranks", "bert-h100"])
def test_every_table_is_the_command_lines(praxino, shared, real, run):
    tables = [it["name"] for it in real("tables")]
    assert tables == [it["name"] for it in json.loads(praxino("tables", "-f", "json").stdout)]
    for it in real("tables"):
        if not any(parameter["required"] for parameter in it["parameters"]):
            rows = real("table", table=it["name"], run=run, limit=100000)["rows"]
            assert rows == praxino.table(it["name"], shared / "traces" / run), it["name"]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({}, []),
        ({"view": "tree", "depth": 2}, ["--depth", 2]),
        ({"view": "operators", "pair": 1, "unchanged": "true"}, ["--inside", 1, "--all"]),
    ],
)
def test_a_diff_is_the_command_lines(praxino, shared, real, query, words):
    base, new = "resnet50-v100-loader0", "resnet50-v100-loader4"
    rows = praxino.table("diff", shared / "traces" / base, shared / "traces" / new, *words)
    for row in rows:
        del row["worker"], row["rank"]
    assert rows
    assert real("diff", run=new, base_run=base, **query)["rows"] == rows


def test_rows_are_searched_sorted_and_paged(praxino, shared, real):
    everything = praxino.table("ops", shared / "traces/bert-h100", "--sort", "calls,name")
    wanted = [it for it in everything if "aten::" in it["name"] and 2 <= it["calls"] <= 30]
    query = {"table": "ops", "run": "bert-h100", "search": "ATEN::", "sort": "calls,name"}
    query |= {"min.calls": 2, "max.calls": 30}
    page = real("table", **query, offset=2, limit=3, columns="calls,name,other")
    assert page["rows"] == [{"name": it["name"], "calls": it["calls"]} for it in wanted[2:5]]
    assert (page["total"], page["offset"]) == (len(wanted), 2)

    download = real.request(f"/api/table?{urlencode(query)}&format=csv")
    assert download.getheader("Content-Disposition") == 'attachment; filename="ops.csv"'
    rows = csv.DictReader(io.StringIO(download.body.decode()))
    assert [it["name"] for it in rows] == [it["name"] for it in wanted]


def test_the_timeline_of_every_real_run_draws_every_event(real):
    for run, worker, _ in real.traces():
        where = {"run": run, "worker": worker}
        tracks = real("tracks", **where)["tracks"]
        window = real("timeline", **where, from_="-2e15", to="2e15", pixels=8192)
        drawn = {
            it["id"]: sum(sum(lane["items"][4::5]) for lane in it["lanes"])
            for it in window["tracks"]
            if "lanes" in it
        }
        assert drawn == {it["id"]: it["events"] for it in tracks if "lanes" in it}, run


def test_the_lit_path_and_the_gpu_counters_agree_with_the_tables(real):
    where = {"run": "event-sync"}
    tracks = real("tracks", **where)
    window = real("timeline", **where, from_=0, to=tracks["to_us"], pixels=8192, critical="true")
    lanes = [lane for it in window["tracks"] for lane in it.get("lanes", [])]
    path = real("table", table="critical-path", **where)["rows"]
    inside_events = sum(it["total_us"] for it in path if "overhead" not in it["bound_by"])
    assert sum(sum(it["critical"][1::2]) for it in lanes) == pytest.approx(inside_events)

    (gpu,) = real("table", table="gpus", **where)["rows"]
    for name, column in [
        ("Utilization", "utilization_pct"),
        ("SM efficiency", "sm_efficiency_pct"),
    ]:
        (track,) = [it["id"] for it in tracks["tracks"] if it["name"] == name]
        points = window["tracks"][track]["points"]
        area = sum(
            (points[i + 3] - points[i]) * points[i + 1] for i in range(0, len(points) - 3, 3)
        )
        assert area / gpu["window_us"] == pytest.approx(gpu[column], rel=1e-3)


def test_a_loaders_workers_are_named_as_such(praxino, write_trace):
    fetch = {"cat": "user_annotation", "name": "DataLoader.fetch", "ts": 0, "dur": 5, "pid": 2}
    events = [("mm", 0, 9), fetch, {"name": "mm", "ts": 0, "dur": 1, "pid": 3}]
    with serving(
        praxino, write_trace("t.json", events, helperThreads=[["2", "1"], ["3", "1"]])
    ) as get:
        names = [it["process"] for it in get("tracks")["tracks"]]
    assert names == ["pid 1", "DataLoader worker (pid 2)", "Helper process (pid 3)"]


def test_search_steps_through_matches_in_time_order(praxino, write_trace):
    big = {"name": "Conv", "ts": 30, "dur": 9, "tid": 2, "args": {"a": 2**53 + 1, "b": [1.5]}}
    path = write_trace("t.json", [big, ("conv2d", 50, 1), ("add", 10, 1), ("conv2d", 20, 2)])
    with serving(praxino, path) as get:

        def found(**query):
            answer = get("search", **query)
            return answer["count"], answer["index"], answer["event"] and answer["event"]["id"]

        assert found(text="CONV") == (3, 0, 3)
        assert found(text="conv", index=-1) == (3, 2, 1)
        assert found(text="conv", from_=10.001) == found(text="conv", longest="true") == (3, 1, 0)
        assert found(text="conv", from_="1s") == (3, 0, 3)
        assert found(text="conv", exact="true") == (0, None, None)
        event = get("event", id=0)
        assert (event["track"], event["start_us"], event["self_us"]) == (1, 20, 9)
        assert event["args"] == {"a": str(2**53 + 1), "b": [1.5]}


def test_totals_count_each_microsecond_of_a_range(praxino, write_trace):
    chance = random.Random(5)
    # Inner spans of one length may cross one another, but none holds another.
    inner = [("inner", start, 7) for start in chance.sample(range(190), 25)]
    with serving(praxino, write_trace("t.json", [("outer", 0, 200), *inner])) as get:
        for _ in range(30):
            first, last = sorted(chance.sample(range(200), 2))
            parts = [set(range(max(at, first), min(at + 7, last))) for _, at, _ in inner]
            time = sum(map(len, parts))
            wanted = {"outer": (1, last - first, last - first - len(set().union(*parts)))}
            wanted |= {"inner": (sum(map(bool, parts)), time, time)} if time else {}
            rows = get("totals", from_=first, to=last)["rows"]
            assert {r["name"]: (r["calls"], r["total_us"], r["self_us"]) for r in rows} == wanted


def test_ranks_are_put_on_one_axis_with_their_clocks_corrected(praxino, tmp_path, write_trace):
    for rank, (first, ahead) in enumerate([(1000, 0), (1300, 50000)]):
        events = [("start", first + ahead, 1)]
        for i in range(40):
            arguments = {"Collective name": "allreduce", "Process Group Name": "0", "Seq": i}
            kernel = {"cat": "kernel", "name": "ncclDevKernel_AllReduce", "pid": 0, "tid": 7}
            events.append(kernel | {"ts": 2000 + 1000 * i + ahead, "dur": 100, "args": arguments})
        write_trace(f"r{rank}.json", events, distributedInfo={"rank": rank, "world_size": 2})
    with serving(praxino, tmp_path) as get:
        assert [(it["rank"], it["shift_us"]) for it in get("alignment")] == [(0, 0), (1, 300)]
        assert get("alignment")[1]["corrected"]


def test_runs_workers_and_spans_are_chosen_by_name(praxino, logs, tmp_path, write_trace):
    (logs / "linked").symlink_to(write_trace("elsewhere/t.json", [("far", 0, 1)]).parent)
    with serving(praxino, logs) as get:
        assert set(get.traces()) == {
            ("a", "w", 1),
            ("a", "w", 2),
            ("a", "x", 1),
            ("linked", "t", 1),
        }

        def names(**query):
            return [it["name"] for it in get("table", table="ops", sort="name", **query)["rows"]]

        assert names(run="a", worker="w") == [HTML, "add", "mm"]
        assert names(run="a", span=1) == ["first", "mm"]
        assert names(run="linked") == ["far"]
        assert "no such span: 1" in get("table", table="ops", run="a", span=2)["notes"][0]["text"]
        for status, route, query in [
            (404, "worker", {"run": "../elsewhere"}),
            (404, "worker", {"run": "a", "worker": str(tmp_path / "elsewhere/t.json")}),
            (404, "worker", {"run": "a", "worker": "w", "span": 3}),
            (404, "table", {"run": "a", "table": "nothing"}),
            (404, "event", {"run": "linked", "id": 1}),
            (404, "timeline", {"run": "linked", "from": 0, "to": 1, "tracks": 1}),
            (404, "nothing", {}),
            (400, "worker", {}),
            (400, "worker", {"run": "a"}),
            (400, "worker", {"run": "linked", "other": 1}),
            (400, "table", {"run": "a", "table": "ops", "by": "colour"}),
            (400, "table", {"run": "a", "table": "ops", "sort": "colour"}),
            (400, "table", {"run": "a", "table": "ops", "min.name": 1}),
            (400, "table", {"run": "a", "table": "ops", "limit": 100001}),
            (400, "timeline", {"run": "linked", "from": 2, "to": 1}),
            (400, "timeline", {"run": "linked", "from": 0, "to": "1e300"}),
            (400, "timeline", {"run": "linked", "from": 0, "to": 1, "pixels": 0}),
            (400, "timeline", {"run": "linked", "from": 0, "to": 1, "tracks": "0:"}),
            (400, "runs", {"wait": "soon"}),
        ]:
            assert get(route, status, **query)["error"]


def test_the_first_trace_is_read_unasked_and_may_have_lightnings_modules(
    praxino, logs, write_trace
):
    write_trace("logs/a/w.3.pt.trace.json", [("[pl][module]Net: net", 0, 5)])
    with serving(praxino, logs) as get:
        until(lambda: get.traces()["a", "w", 3]["state"] == "ready")
        assert [it["state"] for it in get.traces().values()].count("idle") == 3
        assert [get("worker", worker=it)["has"]["modules"] for it in "wx"] == [True, False]


def test_traces_appear_change_and_go(praxino, tmp_path, write_trace):
    with serving(praxino, tmp_path / "logs") as get:
        before = get("runs")
        assert not before["runs"]
        assert "No such file" in before["notes"][0]["text"]
        path = write_trace("logs/t.json", [("old", 0, 1)])
        until(get.traces)
        assert get("runs")["revision"] > before["revision"]
        assert get("table", table="ops")["rows"][0]["name"] == "old"
        assert get.traces()[".", "t", 1]["state"] == "ready"

        write_trace("next.json", [("new", 0, 1)]).rename(path)
        until(lambda: get.traces()[".", "t", 1]["state"] == "idle")
        assert get("table", table="ops")["rows"][0]["name"] == "new"
        path.unlink()
        until(lambda: not get.traces())


def test_a_broken_file_shows_its_cause_and_a_repair_its_kind(praxino, tmp_path, write_trace):
    whole = write_trace("good.json", [("a", 0, 1), ("b", 2, 1)]).read_text()
    (tmp_path / "cut.json").write_text(whole[:-30])
    (tmp_path / "bad.json").write_text(whole[:-2] + ', {"ph": "X", "ts": @@ ]]] }} {{')
    (tmp_path / "empty.pt.trace.json").touch()
    with serving(praxino, tmp_path) as get:
        table = get("table", table="ops")
        assert {it["worker"] for it in table["rows"]} == {"cut", "good"}
        assert any("bad.json" in it["text"] and it["warns"] for it in table["notes"])
        traces = get.traces()
        assert traces[".", "bad", 1]["state"] == "failed"
        assert traces[".", "bad", 1]["error"] == get("worker", 422, worker="bad")["error"]
        assert traces[".", "cut", 1]["warnings"] == get("worker", worker="cut")["warnings"] != []
        assert "empty.pt.trace.json" in get("runs")["notes"][0]["text"]


def test_a_slow_answer_gives_progress_and_is_kept(real):
    target = "/api/table?table=ops&by=shape&run=ns-resolution&wait=0"
    while (response := real.request(target)).status == 202:
        progress = json.loads(response.body)
        assert progress["done_bytes"] <= progress["total_bytes"]
    assert json.loads(response.body) == real("table", table="ops", by="shape", run="ns-resolution")


def test_traces_are_evicted_under_the_memory_limit(praxino, tmp_path, write_trace):
    text = write_trace("w0.json", [("op", 2 * i, 1) for i in range(40000)]).read_text()
    for i in range(1, 16):
        (tmp_path / f"w{i}.json").write_text(text)
    events = ",".join(f'{{"ph":"X","name":"{i:0400}","ts":{i},"dur":1}}' for i in range(70000))
    (tmp_path / "huge.json").write_text(f'{{"traceEvents":[{events}]}}')
    with serving(praxino, tmp_path, "--max-memory", "24M") as get:
        table = get("table", table="ops")
        assert [it["calls"] for it in table["rows"]] == [40000] * 16
        assert "huge.json" in table["notes"][0]["text"]
        assert "--max-memory" in get("worker", 503, worker="huge")["error"]
        assert get("tracks", worker="w0")["tracks"][0]["events"] == 40000
        states = {worker: it["state"] for (_, worker, _), it in get.traces().items()}
        assert (states["w0"], states["huge"]) == ("ready", "failed")
        assert "idle" in states.values()

        def ask(number):
            return get("table", table="events", worker=f"w{number % 16}", limit=9000)["total"]

        assert list(ThreadPoolExecutor(8).map(ask, range(24))) == [40000] * 24
        # With no eviction it would be over 130 MB.
        status = Path(f"/proc/{get.pid}/status").read_text()
        assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 2 * 24 * 1024


def test_only_this_machines_names_are_answered(praxino, logs):
    with serving(praxino, logs, "--allow-host", "hub.example,other.example") as get:
        assert get.address.hostname == "127.0.0.1"
        for host in ["localhost", "LOCALHOST:9", "127.0.0.1:80", "[::1]:1", "Other.example:443"]:
            assert get.request("/api/runs", Host=host).status == 200, host
        for host in ["", "a.example", "localhost.a.example", "127.0.0.1.example", "localhost:1@a"]:
            assert get.request("/api/runs", Host=host).status == 403, host
            assert get.request("/", Host=host).status == 403, host
        cross_site = {"Sec_Fetch_Site": "cross-site"}
        assert get.request("/api/runs", **cross_site, Sec_Fetch_Mode="no-cors").status == 403
        assert get.request("/", **cross_site, Sec_Fetch_Mode="navigate").status == 200


def test_a_token_is_needed_once_there_is_one(praxino, logs):
    with serving(praxino, logs, PRAXINO_TOKEN=TOKEN) as get:
        assert get.address.query == f"token={TOKEN}"
        for target in ["/", "/app.js", "/api/runs", f"/?token={TOKEN[:-1]}", f"/?token={TOKEN}0"]:
            assert get.request(target).status == 401, target
        assert get.request("/api/runs", Authorization=f"Bearer {TOKEN[::-1]}").status == 401
        assert get.request("/api/runs", Authorization=f"Bearer {TOKEN}").status == 200
        welcome = get.request(f"/?token={TOKEN}", Host="any.example")
        assert (welcome.status, welcome.getheader("Location")) == (303, "./")
        cookie = welcome.getheader("Set-Cookie").split(";")[0]
        assert get.request("/api/runs", Cookie=f"a=b; {cookie}; c=d").status == 200
        assert get.request("/api/runs", Cookie=cookie[:-1]).status == 401
    assert "16" in praxino("serve", logs, status=2, env={"PRAXINO_TOKEN": "short"}).stderr


def test_another_address_gets_a_token(praxino, logs):
    """In a network namespace of its own, where nothing else can reach it."""
    alone = ["unshare", "--user", "--map-root-user", "--net"]
    if subprocess.run([*alone, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs a network namespace")
    command = [*alone, praxino.path, "serve", logs, "--host", "0.0.0.0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline()
        process.terminate()
    assert re.fullmatch(r"http://[^/]+:6116/\?token=[0-9a-f]{32}\n", address)


def test_only_the_page_and_the_routes_are_served(praxino, logs):
    with serving(praxino, logs, "--prefix", "user/me/") as get:
        assert get.address.path == "/user/me/"
        assert get.request("/user/me").getheader("Location") == "./me/"
        page = get.request("/user/me/")
        assert b"app.js" in page.body
        assert "default-src 'none'" in page.getheader("Content-Security-Policy")
        head = get.request("/user/me/", "HEAD")
        assert head.getheader("Content-Length") == str(len(page.body))
        assert get("runs")["runs"]
        for path in ["a/x.1.pt.trace.json", "../me/app.js", "%2e%2e/app.js", f"api/..{logs}"]:
            assert get.request(f"/user/me/{path}").status == 404, path
        for path in ["/", "/api/runs", "/user/meapi/runs"]:
            assert get.request(path).status == 404, path
        for query in ["run=%00", "run=%f", "run=a&run=a", "&".join(map(str, range(65)))]:
            assert get.request(f"/user/me/api/worker?{query}").status == 400, query
        assert get.request("/user/me/api/runs", "DELETE").status == 405
        assert get.request("/user/me/api/runs", Content_Length="1000000000").status == 413
        assert get.request("/user/me/api/runs", Padding="x" * 33000).status in (400, 413)


def test_wrong_options_and_a_taken_port_are_refused(praxino, logs):
    assert "read again" in praxino("serve", "-", status=2).stderr
    assert "--port" in praxino("serve", logs, "--port", "65536", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert str(port) in praxino("serve", logs, "--port", port, status=1).stderr


def answers_of(path):
    start = '<script type="application/json" id="praxino-answers">'
    text = path.read_text().split(start)[1].split("</script>")[0]
    assert "<" not in text
    return json.loads(text)


def test_a_report_holds_the_tables_and_keeps_names_as_text(praxino, logs, tmp_path):
    out = tmp_path / "report.html"
    assert "warning" not in praxino("report", logs / "a", "-o", out).stderr
    page = out.read_text()
    assert HTML not in page
    assert not re.search(r'(src|href)="app\.', page)
    nonce = re.search(r"default-src 'none'[^>]*script-src 'nonce-(\w+)'", page)[1]
    assert page.count(f'nonce="{nonce}"') == 2
    wanted = {"table": "ops", "limit": "5000", "run": ".", "span": "2", "worker": "w"}
    (ops,) = [it["answer"] for it in answers_of(out) if it["query"] == wanted]
    assert ops["rows"] == praxino.table("ops", logs / "a", "--worker", "w")

    praxino("report", logs / "a", "-o", out, "--worker", "x")
    assert {it["query"].get("worker") for it in answers_of(out)} == {"x", None}


def test_a_report_keeps_to_its_ranks_and_replaces_no_trace(praxino, tmp_path, write_trace):
    out = tmp_path / "report.html"
    early = write_trace("a.json", [("mm", 0, 1)], distributedInfo={"rank": 0})
    late = write_trace("b.json", [("mm", 0, 1)])
    late.write_text(late.read_text()[:-1] + ', "distributedInfo": {"rank": 1}}')
    for rank, worker in enumerate("ab"):
        praxino("report", tmp_path, "-o", out, "--rank", rank)
        assert {it["query"].get("worker") for it in answers_of(out)} == {worker, None}
    assert "the rank 1" in praxino("report", early, "-o", out, "--rank", 1, status=2).stderr
    assert "one of the traces" in praxino("report", tmp_path, "-o", early, status=2).stderr
    assert json.loads(early.read_text())["traceEvents"]


def test_a_report_of_too_many_runs_is_refused(praxino, tmp_path, write_trace):
    for run in range(21):
        write_trace(f"logs/{run}/w.json", [("mm", 0, 1)])
    refusal = praxino("report", tmp_path / "logs", "-o", tmp_path / "r.html", status=1).stderr
    assert "holds 21 runs, and a report takes at most 20" in refusal
    assert not (tmp_path / "r.html").exists()


def test_a_report_of_nothing_readable_is_not_written(praxino, tmp_path):
    (tmp_path / "bad.json").write_text('{"traceEvents": [{"ph": "X", "ts": @@ ]]] }} {{')
    assert "bad.json" in praxino("report", tmp_path, "-o", tmp_path / "r.html", status=1).stderr
    assert [it.name for it in tmp_path.iterdir()] == ["bad.json"]


TAB = """
import json, sys, types
from praxino._tensorboard import Plugin

plugin = Plugin(types.SimpleNamespace(logdir=sys.argv[1]))
request = {"PATH_INFO": "/data/plugin/praxino/api/worker", "QUERY_STRING": "run=a&worker=x"}
body = b"".join(plugin.get_plugin_apps()["/api/*"](request, lambda *_: None))
facts = [plugin.is_active(), json.loads(body)["events"], plugin._server._port]
print(json.dumps(facts), flush=True)
sys.stdin.read()
"""


def test_the_tensorboard_tabs_server_is_private_and_dies_with_it(praxino, root, logs):
    environment = os.environ | {"PYTHONPATH": str(root / "python")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", TAB, logs], env=environment, **pipes) as process:
        active, events, port = json.loads(process.stdout.readline())
        assert (active, events) == (True, 1)
        assert Client(f"http://127.0.0.1:{port}/").request("/api/runs").status == 401
        process.kill()
        process.communicate(timeout=300)  # The server shares its stderr, which ends when both do.
