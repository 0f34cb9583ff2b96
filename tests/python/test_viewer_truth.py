"""What the viewer shows is what it says that it shows."""

import contextlib
import json
import re

import pytest

import viewer_page
import viewer_traces
from test_serve import serving
from viewer_page import assert_rows, color_at, event_facts, point_at, watched, window_of
from viewer_traces import span

window, view = viewer_page.window, viewer_page.view
server, viewer = viewer_page.server, viewer_page.viewer
CLOCK_AHEAD_US = 7700
PARTLY = {"Incomplete step": True}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """In a and b, rank 2 is slow. In c, rank 1 is 7.5 µs late, and its clock is ahead."""
    folder = tmp_path_factory.mktemp("logs")
    viewer_traces.write_job(folder / "a", ranks=3, steps=3, slow_rank=2)
    viewer_traces.write_job(folder / "b", ranks=3, steps=3, slow_rank=2)
    viewer_traces.write_full_job(folder / "c", [0, 7.5], clock_ahead=CLOCK_AHEAD_US, steps=12)
    path = folder / "c" / "rank-1.json"
    trace = json.loads(path.read_text())
    trace["traceEvents"].append(span("early", 1e6 + CLOCK_AHEAD_US - 3000, 10))
    path.write_text(json.dumps(trace))
    return folder


def follow(viewer, card, text):
    """Go to the timeline from the row that has this text, and return the event's facts."""
    row = viewer.card(card).locator("tr", has_text=text)
    viewer.click(row.get_by_label("Show on the timeline"))
    return event_facts(viewer)


def test_the_baseline_follows_the_rank_and_stays_in_the_address(praxino, logs, viewer):
    viewer.open(run="b", view="diff")
    assert (viewer.route["base_run"], viewer.route["base_worker"]) == ("a", "rank-0")
    viewer.choose("Worker", "rank-2", viewer.frame.locator(".bar"))
    assert viewer.route["base_worker"] == "rank-2"
    assert viewer.figures("Time per step")["delta_us"] == "0"

    viewer.choose("Worker", "rank-0", viewer.frame.get_by_label("Baseline"))
    assert "Rank 2 against Rank 0" in viewer.frame.inner_text(".notice.warning")
    paths = logs / "a" / "rank-0.json", logs / "b" / "rank-2.json"
    rows = json.loads(praxino("diff", *paths, "-f", "json").stdout)
    assert rows[0]["delta_us"] * rows[1]["delta_us"] < 0
    assert_rows(viewer.tables()["All changes"]["rows"], rows)


def test_an_address_keeps_its_file_when_an_older_span_goes(view, write_trace, tmp_path):
    paths = [write_trace(f"w.{n}.pt.trace.json", [(f"op{n}", 0, 5)]) for n in (1, 2, 3)]
    with view(tmp_path) as viewer:
        viewer.open(view="operator", span=2)
        shared = viewer.route
        paths[0].unlink()
        viewer.frame.get_by_text("2 traces").wait_for()
        viewer.settle()
        assert viewer.route["span"] == "1"
        viewer.open(**shared)
        assert [row["name"] for row in viewer.tables()["Operators"]["rows"]] == ["op2"]
        viewer.open(**shared | {"file": paths[0].name})
        assert "no file “w.1.pt.trace.json”" in viewer.frame.inner_text("[role=alert]")


def test_a_server_restarted_on_another_trace_shows_that_one(praxino, window, write_trace):
    path = write_trace("w.json", [("old", 0, 5)])
    with contextlib.ExitStack() as tabs:
        with serving(praxino, path) as first:
            viewer = tabs.enter_context(watched(window, first.address.geturl()))
            viewer.open(view="operator")
        write_trace("w.json", [("new", 0, 5)])
        with serving(praxino, path, "--port", str(first.address.port)):
            viewer.card("Operators").get_by_text("new").wait_for()
            viewer.errors[:] = [it for it in viewer.errors if "net::ERR_" not in it]
            tabs.close()


def test_ranks_side_by_side_are_named_and_timed_on_the_ruler(praxino, logs, viewer):
    clocks = praxino.table("clocks", logs / "c")
    assert any(it["corrected"] and abs(it["offset_us"]) > CLOCK_AHEAD_US / 3 for it in clocks)
    viewer.open(run="c", view="trace", fold=1, **{"from": 9000, "to": 21_000})
    viewer.type("Ranks side by side", "1")
    assert viewer.frame.locator(".process").first.inner_text().startswith("Rank 1 · ")
    canvas = viewer.frame.locator(".tracks canvas")
    x, y = point_at(viewer, "thread 1", 0, 12_000)
    viewer.page.mouse.click(canvas.bounding_box()["x"] + x, canvas.bounding_box()["y"] + y)
    viewer.settle()
    facts = event_facts(viewer)
    assert viewer.frame.inner_text(".timeline h2") == "ProfilerStep#1"
    assert (facts["Worker"], facts["Start"]) == ("Rank 1", "10,000 µs")
    assert facts["On its own clock"] == "13,000 µs"


def test_ranks_whose_clocks_drift_line_up_wherever_one_zooms(view, write_trace, tmp_path):
    for rank, rate in enumerate([1, 1 + 50e-6]):
        ends = [100_000 * i + 37 * (i * i % 100) for i in range(1, 200)]
        events = [("gloo:all_reduce", (end - 400) * rate, 400 * rate) for end in ends]
        events += [("start", 0, 1), ("marker", 19_050_000 * rate, 20)]
        write_trace(f"{rank}.json", events, distributedInfo={"rank": rank})
    with view(tmp_path) as viewer:
        viewer.open(view="trace", ranks="0,1", of="1", find="marker", pick="longest")
        facts = event_facts(viewer)
        assert float(facts["Start"][:-3].replace(",", "")) == pytest.approx(19_050_000, abs=2)
        assert facts["On its own clock"] == "19,050,952.5 µs"
        canvas = viewer.frame.locator(".tracks canvas")
        for rank in range(2):
            assert color_at(canvas, point_at(viewer, "thread 1", 0, 19_050_016, rank))[3] == 255


def test_a_hang_is_named_on_the_overview(view, write_trace, tmp_path):
    for rank, name in enumerate(["all_reduce", "barrier"]):
        stuck = {"name": f"gloo:{name}", "ts": 900, "dur": 20e6, "args": {"finished": False}}
        events = [("gloo:all_reduce", 0, 500), stuck]
        write_trace(f"{rank}.json", events, distributedInfo={"rank": rank, "world_size": 2})
    with view(tmp_path) as viewer:
        assert "its ranks call different collectives" in viewer.card("Hang").inner_text()


def test_no_label_of_the_ruler_is_cut(viewer):
    viewer.page.add_init_script("""
        window.labels = [];
        const {fillText} = CanvasRenderingContext2D.prototype;
        CanvasRenderingContext2D.prototype.fillText = function (text, x, ...rest) {
            labels.push([text, x, this.canvas.width - x - this.measureText(text).width]);
            fillText.call(this, text, x, ...rest);
        };""")
    viewer.open(run="c", view="trace", **{"from": 30_300, "to": 100_500})
    labels = [it for it in viewer.frame.evaluate("labels") if re.fullmatch(r"\d+ ms", it[0])]
    assert {text for text, *_ in labels} == {f"{ms} ms" for ms in range(40, 100, 10)}
    assert all(left >= 0 and right >= 0 for _, left, right in labels)


def test_a_module_is_as_wide_as_all_its_calls(viewer):
    viewer.open(run="c", view="module")
    boxes = viewer.card("Flame graph")
    width = {
        it: boxes.get_by_label(it, exact=True).bounding_box()["width"]
        for it in ("Cell_0", "Gate_0")
    }
    assert width["Gate_0"] == pytest.approx(width["Cell_0"], rel=0.01)


def test_start_up_stays_out_of_the_modules_totals(view, tmp_path):
    events = [span("ProfilerStep#0", 0, 9000, **PARTLY), viewer_traces.module("Net_0", 1, 8000)]
    for step in (1, 2):
        events += [span(f"ProfilerStep#{step}", 9000 * step, 9000)]
        events += [viewer_traces.module("Net_0", 9000 * step + 1, 100)]
    viewer_traces.write(tmp_path / "t.json", events)
    with view(tmp_path) as viewer:
        viewer.tab("Module")
        assert viewer.tables()["Modules"]["rows"][0]["host_total_us"] == "200 µs"
        viewer.click(viewer.frame.get_by_label("With start-up"))
        assert viewer.tables()["Modules"]["rows"][0]["host_total_us"] == "8.20 ms"


def test_a_memory_range_starts_from_the_level_that_was_held(praxino, logs, viewer):
    words = [logs / "c", "--rank", 0, "--from", 2000, "--to"]
    for end, points in (3000, [(2000, 4096)]), (9500, [(2000, 4096), (9000, 0)]):
        [row] = praxino.table("memory", *words, end)
        assert (row["peak_allocated_bytes"], row["peak_at_us"]) == (4096, 2000)
        curve = praxino.table("memory-curve", *words, end)
        assert [(it["time_us"], it["allocated_bytes"]) for it in curve] == points
        [block] = praxino.table("memory-blocks", *words, end, "--at-peak")
        assert (block["bytes"], block["allocated_at_us"]) == (4096, 25)
    viewer.open(run="c", view="memory", **{"from": 2000, "to": 3000})
    assert viewer.figures("Memory")["peak_allocated_bytes"] == "4.00 KiB"
    assert viewer.frame.locator(".plot .line").count() == 2


def test_a_loaders_batch_does_not_drop_the_cpus_curve(praxino, tmp_path):
    records = [(1, 64, 900, 900, 0), (2, 128, 50, 0, 50), (3, 128, -50, 0, 0), (4, 64, -900, 0, 0)]
    events = [viewer_traces.memory(*it[:4]) for it in records]
    for event, record in zip(events, records, strict=True):
        event["args"] |= {"Device Type": 0, "Total Reserved": record[4]}
    viewer_traces.write(tmp_path / "t.json", [span("op", 0, 5), *events])
    curve = praxino.table("memory-curve", tmp_path)
    assert [(it["time_us"], it["allocated_bytes"]) for it in curve] == [(1, 900), (4, 0)]


def test_a_rows_link_leads_to_a_call_of_that_row(viewer):
    """The longest aten::mm and gemm are those of size 32, and each link here is of size 8."""
    viewer.open(run="c", view="operator", by="shape")
    assert follow(viewer, "Operators", "[[8,8]")["Input Dims"] == "[[8,8],[8,8]]"
    viewer.open(run="c", view="kernel", by="launch")
    facts = follow(viewer, "Kernels", "[8,1,1]")
    assert (facts["grid"], facts["Duration"]) == ("[8,1,1]", "31 µs")
    viewer.open(run="c", view="gpu")
    assert follow(viewer, "Distance from the roof", "[[8,8]")["Start"] == "110,020 µs"
    viewer.open(run="c", view="memory", **{"from": 30_000, "to": 35_000})
    assert follow(viewer, "Operators", "aten::mm")["Start"] == "30,020 µs"

    viewer.open(run="c", view="trace", ranks="0,1", of="rank-1", at=43_000, **{"for": 200})
    facts = follow(viewer, "Totals of the range", "aten::mm")
    assert (facts["Worker"], facts["Start"]) == ("Rank 1", "40,020 µs")
    assert (viewer.route["ranks"], viewer.route["worker"]) == ("0,1", "rank-0")


def test_only_a_real_straggler_is_blamed(viewer):
    for run, blamed in ("a", ["Rank 2 arrives latest"]), ("c", []):
        viewer.open(run=run, view="distributed")
        assert viewer.frame.locator("h2", has_text="arrives latest").all_inner_texts() == blamed


@pytest.mark.parametrize(
    ("run", "table"), [("mtia", "Kernels"), ("cupti-counters", "Hardware counters")]
)
def test_a_trace_of_a_device_is_not_called_a_cpus(view, shared, run, table):
    with view(shared / "traces" / run) as viewer:
        assert "GPU" in viewer.frame.inner_text(".summary b")
        viewer.tab("Kernel")
        assert table in viewer.tables()


def test_ranks_open_on_their_steps_and_the_path_lights_the_one_that_is_waited_for(view, tmp_path):
    for rank in range(2):
        events = [span("ProfilerStep#0", 0, 90_000, **PARTLY), span("ProfilerStep#1", 90_000, 9000)]
        events += [
            span("aten::zero_", 90_010, 10),
            span("prepare", 90_100, 10 + 5000 * rank, "user_annotation"),
        ]
        events += viewer_traces.launch("nccl:all_reduce", "nccl", 1, 90_200 + 5000 * rank, 98_000)
        about = {"rank": rank, "world_size": 2}
        viewer_traces.write(tmp_path / f"{rank}.json", events, distributedInfo=about)
    with view(tmp_path) as viewer:
        viewer.open(view="trace", ranks="1,0", critical=1)
        viewer.click(viewer.frame.get_by_label("Zoom out"))
        assert window_of(viewer)[0] > 75_000
        canvas = viewer.frame.locator(".tracks canvas")
        lit = [color_at(canvas, point_at(viewer, "thread 1", lane, 94_000)) for lane in (0, 1)]
        assert [0xFF, 0x9A, 0x62, 255] in lit


def test_a_frame_of_our_own_recordings_links_to_its_source(view, tmp_path):
    events = [span("aten::mm", 0, 5, **{"Call stack": "net/model.py(7): forward;lost.py(1): f"})]
    viewer_traces.write(tmp_path / "t.json", events, sourceFolders={"net": "/my job"})
    with view(tmp_path) as viewer:
        viewer.tab("Operator")
        viewer.click(viewer.card("Operators").get_by_label("Open", exact=True))
        [link] = viewer.frame.locator(".stacks a[href]").all()
        assert link.get_attribute("href") == "vscode://file/my%20job/net/model.py:7"


def test_a_report_keeps_the_rows_that_matter_and_notes_each_cut(praxino, window, tmp_path):
    viewer_traces.write_job(tmp_path / "job", ranks=12, steps=30, slow_rank=10)
    path = tmp_path / "job" / "rank-0.json"
    trace = json.loads(path.read_text())
    stacks = [("aten::big", 9, n) for n in range(400)] + [("aten::small", 1, 0)]
    trace["traceEvents"] += [
        span(name, 10 * at, length, place={"tid": 2}, **{"Call stack": f"a.py({line}): f"})
        for at, (name, length, line) in enumerate(stacks)
    ]
    path.write_text(json.dumps(trace))
    praxino("report", tmp_path / "job", "-o", tmp_path / "report.html")
    with watched(window, (tmp_path / "report.html").as_uri()) as viewer:
        viewer.open(view="operator", **{"ops.search": "small"})
        viewer.click(viewer.card("Operators").get_by_label("Open", exact=True))
        assert "a.py(0): f" in viewer.frame.inner_text(".stacks")
        assert "This report holds" in viewer.frame.inner_text(".stacks")

        viewer.tab("Distributed")
        rows = praxino.table("collectives", tmp_path / "job", "--sort", "wait_us")
        assert_rows(viewer.tables()["Each collective"]["rows"], rows)
        card = viewer.card("Each collective")
        assert "of the table's 360 rows" in card.inner_text()
        viewer.click(card.get_by_role("button", name="Waited"))
        assert viewer.tables()["Each collective"]["rows"][0]["rank"] == "10"
        viewer.choose("Worker", "rank-10")
        viewer.tab("Overview")
        assert "Data loader" in viewer.card("Mean step").inner_text()
