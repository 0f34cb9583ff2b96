"""The viewer's page in a real browser: served, as a report, and as a tab of TensorBoard."""

import csv
import json
import os
import re
import subprocess
import sys

import pytest
import tomllib

import viewer_page
import viewer_traces
from test_serve import serving
from viewer_page import assert_rows, color_at, event_facts, point_at, shows, watched, window_of

window, view = viewer_page.window, viewer_page.view

HTML = '=</script><img src=x onerror=alert(1)><b id="injected">\'&amp'
PARTS = {"Kernel": "kernel", "Data loader": "dataloader", "CPU operators": "cpu_exec"}
RESNET = "resnet50-v100-loader0"
ALL_VIEWS = [
    "Overview",
    "Operator",
    "Kernel",
    "GPU",
    "Trace",
    "Memory",
    "Module",
    "Distributed",
    "Diff",
]


@pytest.fixture(scope="module")
def traces(shared):
    return shared / "traces"


@pytest.fixture(scope="module")
def real_server(praxino, traces):
    with serving(praxino, traces) as client:
        yield client.address.geturl()


@pytest.fixture
def real(window, real_server):
    with watched(window, real_server) as viewer:
        yield viewer


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    for rank in range(2):
        viewer_traces.write_named(folder / f"<img src=x onerror=alert({rank})>.json", HTML, rank)
    return folder


@pytest.mark.parametrize(
    ("run", "tables"),
    [
        (RESNET, {"steps", "ops", "kernels", "copies", "roofline", "launches", "memory-ops"}),
        ("bert-h100", {"modules", "memory-blocks", "critical-events", "idle", "queues"}),
        ("two-ranks", {"job", "stragglers", "collectives", "collective-totals", "clocks"}),
    ],
)
def test_every_view_of_a_real_run_has_the_command_lines_numbers(praxino, traces, real, run, tables):
    real.open(run=run)
    assert real.tour(praxino, traces / run) >= tables


def test_a_view_without_data_has_no_tab(real):
    real.open(run="gpu-only-mi210", view="memory")
    assert real.tabs == ["Overview", "Kernel", "GPU", "Trace", "Diff"]


def test_a_fresh_recording_appears_by_itself(praxino, root, view, tmp_path):
    with view(tmp_path) as viewer:
        assert "No traces yet" in viewer.frame.inner_text("main")
        script = [sys.executable, root / "examples" / "train.py", "--steps", 4, "--workers", 0]
        options = ["--shapes", "--memory", "--modules"]
        praxino("record", "-o", tmp_path / ".hidden", *options, "--", *script)
        (tmp_path / ".hidden").rename(tmp_path / "fresh")
        viewer.card("Mean step").wait_for()
        viewer.settle()
        tables = {"steps", "ops", "annotations", "memory-blocks", "memory-ops", "modules"}
        assert viewer.tour(praxino, tmp_path / "fresh") >= tables

        # Sampled frames link to their source by this.
        worker = viewer.frame.evaluate("fetch('api/worker').then(it => it.json())")
        assert worker["metadata"]["sourceFolders"]["train.py"] == str(root / "examples")

        # The module timeline shows the first complete step, forward and then backward.
        calls = praxino.table("module-calls", tmp_path, "--step", 1, "--name", "Conv2d_0")
        modules = praxino.table("modules", tmp_path, "--step", 1, "--name", "Conv2d_0")
        assert [(row["pass"], row["depth"]) for row in calls] == [("forward", 1), ("backward", 1)]
        assert calls[0]["duration_us"] == modules[0]["host_total_us"]
        assert calls[1]["duration_us"] >= modules[0]["backward_host_us"]

        # Any other call may be too narrow to draw, beside one in which the job was stalled.
        [longest, *_] = praxino.table(
            "module-calls", tmp_path, "--step", 1, "--sort", "duration_us"
        )
        label = longest["name"] + ".backward" * (longest["pass"] == "backward")
        viewer.click(viewer.card("Module timeline").get_by_label(label, exact=True))
        assert float(viewer.route["at"]) == longest["start_us"]


def test_the_overview_shows_the_mean_step_the_gpu_and_advice(praxino, traces, real):
    real.open(run=RESNET)
    job = {row["part"]: row for row in praxino.table("job", traces / RESNET)}
    legend = {name: figures for name, *figures in real.legend("Mean step")}
    for name, part in PARTS.items():
        assert shows(legend[name][0], job[part]["mean_us"])
        assert shows(legend[name][1], job[part]["share_pct"])
    assert len(real.figures("GPUs")) == 4
    assert_rows([real.figures("GPUs")], praxino.table("gpus", traces / RESNET))

    real.card("GPUs").get_by_text("SM efficiency").hover()
    assert "each block of a kernel runs on one" in real.frame.inner_text("[role=tooltip]")
    real.frame.focus(".metrics [data-column=occupancy_pct]")
    real.frame.locator("[role=tooltip]", has_text="warps").wait_for()

    advice = praxino.table("advice", traces / RESNET)
    assert real.frame.locator(".advice .change").all_text_contents() == [
        it["change"].replace("`", "") for it in advice
    ]
    assert shows(real.frame.locator(".saving b").first.inner_text(), advice[0]["saving_pct"])
    real.click(real.card("Advice").get_by_role("link").first)
    assert float(real.route["from"]) < advice[0]["start_us"] < float(real.route["to"])
    totals = real.tables()["Totals of the range"]["rows"]
    loader = next(row for row in totals if row["name"] == viewer_traces.LOADER)
    assert shows(loader["total_us"], advice[0]["duration_us"])


def test_the_overview_shows_a_gpus_backlog(real):
    real.open(run="vllm-graphs")
    assert {name: time for name, time, _ in real.legend("Mean step")}["GPU backlog"] == "149 ms"


def test_a_table_is_sorted_searched_paged_shared_and_saved(praxino, traces, real):
    real.open(run=RESNET, view="operator")
    longest = praxino.table("ops", traces / RESNET, "--sort", "host_self_us", "--top", 10)
    for (name, time), row in zip(real.legend("Host self time")[:10], longest, strict=True):
        assert (name, shows(time, row["host_self_us"])) == (row["name"], True)

    card = real.card("Operators")
    real.click(card.get_by_role("button", name="By name and shape"))
    real.click(card.get_by_role("button", name="Calls"))
    real.type("Search", "CONV", card)
    words = ["--by", "shape", "--sort", "calls", "--name", "conv"]
    rows = praxino.table("ops", traces / RESNET, *words)
    real.page.reload()
    real.settle()
    assert_rows(real.tables()["Operators"]["rows"], rows)
    real.click(card.get_by_label("Next page"))
    assert_rows(real.tables()["Operators"]["rows"], rows[30:])

    with real.page.expect_download() as download:
        card.get_by_label("Download CSV").click()
    assert (
        download.value.path().read_text()
        == praxino("ops", traces / RESNET, *words, "-f", "csv").stdout
    )

    real.type("Search", "aten::conv2d", card)
    real.click(card.get_by_label("Open", exact=True).first)
    link = card.locator(".stacks a[href]").first.get_attribute("href")
    assert re.fullmatch(r"vscode://file/home/.*/conv\.py:\d+", link)


def test_kernels_are_split_by_operator_and_lead_to_their_longest_run(praxino, traces, real):
    real.open(run=RESNET, view="kernel", by="launch")
    real.type("Operator", "aten::add_")
    rows = praxino.table("kernels", traces / RESNET, "--detailed", "--sort", "total_us")
    assert_rows(real.tables()["Kernels"]["rows"], [it for it in rows if it["op"] == "aten::add_"])

    real.tab("Kernel")
    first = praxino.table("kernels", traces / RESNET, "--sort", "total_us")[0]
    real.click(real.card("Kernels").get_by_label("Show on the timeline").first)
    assert real.frame.inner_text(".timeline h2") == first["name"]
    assert shows(event_facts(real)["Duration"], first["max_us"])
    real.page.go_back()
    real.card("Time by kernel").wait_for()


def test_a_range_of_the_memory_curve_filters_the_tables(praxino, traces, real):
    real.open(run="bert-h100", view="memory")
    path, words = traces / "bert-h100", ["--device", "GPU0"]
    assert_rows([real.figures("Memory")], praxino.table("memory", path, *words))
    curve = real.frame.locator(".surface")
    width = curve.bounding_box()["width"]
    real.drag(curve, (0.5 * width, 50), (0.8 * width, 50))
    words += ["--from", real.route["from"], "--to", real.route["to"]]
    rows = praxino.table("memory-ops", path, *words, "--sort", "self_allocated_bytes")
    assert_rows(real.tables()["Operators"]["rows"], rows)

    blocks = praxino.table("memory-blocks", path, *words, "--sort", "bytes")
    limit = (blocks[0]["bytes"] - 1) // 1024
    real.type("Max size", f"{limit} KiB")
    assert_rows(
        real.tables()["Blocks"]["rows"], [it for it in blocks if it["bytes"] <= 1024 * limit]
    )


def test_the_module_tree_opens_and_the_flame_graph_descends(praxino, traces, real):
    real.open(run="bert-h100", view="module")
    rows = praxino.table("modules", traces / "bert-h100")
    parent = next(row["parent"] for row in rows if row["depth"] == 2)
    real.click(real.card("Modules").locator("tr", has_text=parent).get_by_label("Open"))
    shown = [row for row in rows if row["depth"] <= 1 or row["parent"] == parent]
    assert_rows(real.tables()["Modules"]["rows"], shown)
    real.choose("Root", parent)
    assert real.card("Flame graph").locator(".boxes button").first.inner_text() == parent


def test_the_diff_has_the_command_lines_numbers(praxino, traces, real):
    real.open(run="resnet50-v100-loader4", view="diff")

    def diff(*words):
        paths = traces / RESNET, traces / "resnet50-v100-loader4"
        return json.loads(praxino("diff", *paths, *words, "-f", "json").stdout)

    tree = diff("--tree", "--all")
    assert_rows([real.figures("Time per step")], tree[:1])
    assert_rows(real.tables()["All changes"]["rows"], diff())
    pair = next(row for row in tree if row["name"].startswith("Optimizer.step"))
    real.click(real.card("Aligned parts").get_by_text(pair["name"]))
    assert_rows([real.figures("Time per step")], [pair])
    inside = diff("--inside", pair["id"], "--all")
    assert_rows(real.tables()["Operators per step"]["rows"], inside)
    real.click(real.frame.get_by_role("button", name="The whole step"))
    assert_rows([real.figures("Time per step")], tree[:1])


@pytest.fixture
def timeline(view, tmp_path):
    """One step: the loader, aten::mm with a kernel until 3000, and two ranges that cross."""
    span = viewer_traces.span
    events = [span("ProfilerStep#3", 0, 4000), span(viewer_traces.LOADER, 0, 900)]
    events += viewer_traces.launch("aten::mm", "gemm", 1, 1000, 3000)
    events += [
        span(name, start, 600, "other", {"tid": 2}, size=start)
        for name, start in [("cross 1", 2000), ("cross 2", 2300)]
    ]
    viewer_traces.write(tmp_path / "trace.json", events)
    with view(tmp_path) as viewer:
        viewer.open(view="trace", **{"from": 0, "to": 4000})
        yield viewer


def test_the_timeline_draws_selects_and_follows_events(timeline):
    canvas = timeline.frame.locator(".tracks canvas")

    def select(track, lane, us):
        x, y = point_at(timeline, track, lane, us)
        canvas.click(position={"x": x, "y": y})
        timeline.settle()
        return timeline.frame.inner_text(".timeline h2")

    assert color_at(canvas, point_at(timeline, "stream 7", 0, 2900))[3] == 255
    assert color_at(canvas, point_at(timeline, "stream 7", 0, 3100))[3] == 0
    assert [select("thread 2", lane, 2450) for lane in (0, 1)] == ["cross 1", "cross 2"]
    assert event_facts(timeline)["size"] == "2300"

    assert select("thread 1", 1, 1050) == "aten::mm"
    assert event_facts(timeline)["Device time"] == "1,800 µs"
    links = timeline.frame.locator(".links button")
    assert links.all_text_contents() == ["cudaLaunchKernel", "gemm"]
    timeline.click(links.last)
    timeline.page.reload()
    timeline.settle()
    assert event_facts(timeline)["Start"] == "1,200 µs"
    assert "Launched bycudaLaunchKernel" in timeline.frame.text_content(".links")


def test_the_timeline_moves_searches_sums_and_lights_the_critical_path(timeline):
    canvas, page = timeline.frame.locator(".tracks canvas"), timeline.page

    def after(action, *arguments):
        """How the window's middle and its length change."""
        before = window_of(timeline)
        action(*arguments)
        timeline.settle()
        now = window_of(timeline)
        return sum(now) - sum(before), (now[1] - now[0]) / (before[1] - before[0])

    timeline.drag(
        canvas, point_at(timeline, "thread 1", 0, 500), point_at(timeline, "stream 7", 0, 2200)
    )
    start, length = float(timeline.route["at"]), float(timeline.route["for"])
    assert (start, length) == (pytest.approx(500, abs=5), pytest.approx(1700, abs=10))
    totals = {
        row["name"]: row["total_us"] for row in timeline.tables()["Totals of the range"]["rows"]
    }
    assert shows(totals[viewer_traces.LOADER], 900 - start)
    assert shows(totals["gemm"], start + length - 1200)
    assert "cross 2" not in totals
    page.keyboard.press("Escape")

    # The step outlasts its kernel, so the path stays on the host.
    on, off = point_at(timeline, "thread 1", 1, 880), point_at(timeline, "stream 7", 0, 2900)
    timeline.click(timeline.frame.get_by_label("Critical path"))
    assert color_at(canvas, on) == [0xFF, 0x9A, 0x62, 255] != color_at(canvas, off)

    canvas.hover(position={"x": 500, "y": 20})
    assert after(page.mouse.wheel, 0, -300)[1] < 1
    assert after(page.keyboard.press, "w")[1] < 1
    assert after(page.keyboard.press, "d")[0] > 0
    assert after(page.keyboard.press, "a")[0] < 0
    assert after(page.keyboard.press, "s")[1] > 1
    after(page.keyboard.press, "0")  # A search starts from what is in sight.

    page.keyboard.press("/")
    page.keyboard.type("CROSS")
    for key, match in [("Enter", 1), ("Enter", 2), ("Enter", 1), ("Shift+Enter", 2)]:
        page.keyboard.press(key)
        timeline.settle()
        assert timeline.frame.inner_text(".finder output") == f"{match} of 2"
        assert timeline.frame.inner_text(".timeline h2") == f"cross {match}"


def test_one_slow_rank_of_a_thousand_stands_out(view, tmp_path):
    viewer_traces.write_job(tmp_path, ranks=1000, steps=3, slow_rank=617)
    with view(tmp_path) as viewer:
        viewer.tab("Distributed")
        canvas = viewer.frame.locator(".heat-map canvas")
        width = canvas.bounding_box()["width"]
        pixels = "it => [...it.getContext('2d').getImageData(0, 5, it.width, 1).data]"
        strong = [x for x, red in enumerate(canvas.evaluate(pixels)[::4]) if red < 128]
        assert 5 <= len(strong) <= 12
        assert strong[0] <= 0.6175 * width <= strong[-1] + 1

        viewer.drag(canvas, (0.6 * width + 1, 5), (0.64 * width - 1, 5))
        first, end = int(viewer.route["first"]), int(viewer.route["end"])
        spot = {"x": (617.5 - first) / (end - first) * width, "y": 40}
        canvas.hover(position=spot)
        assert "Rank 617, step 1" in viewer.frame.inner_text("[role=tooltip]")

        viewer.click(viewer.card("Rank 617 arrives latest").get_by_role("link"))
        titles = viewer.frame.locator(".process").all_text_contents()
        assert [*dict.fromkeys(it.split(" · ")[0] for it in titles)] == ["Rank 617", "Rank 0"]


def test_names_that_are_html_stay_text_behind_a_prefix_and_a_token(praxino, view, named):
    with view(named, "--prefix", "/proxy/6116", PRAXINO_TOKEN="0123456789abcdef") as viewer:
        assert viewer.address.endswith("/proxy/6116/")
        assert viewer.tabs == ALL_VIEWS
        viewer.page.set_viewport_size({"width": 1024, "height": 768})
        for tab in ALL_VIEWS:
            viewer.tab(tab)
            assert HTML in viewer.frame.text_content("main") or tab == "GPU"
            assert viewer.frame.locator("img, #injected").count() == 0
            assert viewer.frame.eval_on_selector_all(
                "html, main", "all => all.every(it => it.scrollWidth <= it.clientWidth)"
            )
        viewer.open(view="trace", find=HTML, exact=1, pick=100)
        assert event_facts(viewer)[HTML] == HTML
        assert viewer.frame.locator("img, #injected").count() == 0


def test_a_broken_file_shows_its_cause_and_leaves_the_others(view, write_trace, tmp_path):
    write_trace("run/good.1.pt.trace.json", [("old", 0, 5)])
    cut = write_trace("run/good.2.pt.trace.json", [("kept", 0, 5), ("lost", 6, 5)])
    cut.write_text(cut.read_text()[:-20])
    (tmp_path / "run" / "zero.pt.trace.json").write_text('{"traceEvents": [{"ph": "X", "ts": }}} ?')
    with view(tmp_path) as viewer:
        assert "cut off" in viewer.frame.inner_text(".notice.warning")
        viewer.tab("Operator")
        for span, name in ("2", "kept"), ("1", "old"):
            viewer.choose("Span", span)
            assert [row["name"] for row in viewer.tables()["Operators"]["rows"]] == [name]
        viewer.choose("Worker", "zero")
        assert "zero.pt.trace.json" in viewer.frame.inner_text("[role=alert]")
        assert "422" in viewer.errors.pop()
        viewer.click(viewer.frame.get_by_text("1 unreadable"))
        assert "cut off" in viewer.frame.inner_text(".file-list")


def test_the_theme_follows_the_system_until_it_is_chosen(view, named):
    with view(named) as viewer:
        viewer.page.emulate_media(color_scheme="dark")
        viewer.click(viewer.frame.get_by_label("Light theme"))
        viewer.page.reload()
        viewer.settle()
        assert viewer.frame.get_attribute("html", "data-theme") == "light"


@pytest.mark.parametrize("run", ["bert-h100", "two-ranks"])
def test_a_report_from_disk_has_the_command_lines_numbers(praxino, window, traces, tmp_path, run):
    praxino("report", traces / run, "-o", tmp_path / "report.html")
    with watched(window, (tmp_path / "report.html").as_uri()) as viewer:
        viewer.open()
        assert "Trace" not in viewer.tabs
        assert viewer.tour(praxino, traces / run) >= {"steps", "ops", "kernels", "launches"}


def test_a_report_keeps_names_as_text_in_the_page_and_in_csv(praxino, window, named, tmp_path):
    praxino("report", named, "-o", tmp_path / "report.html")
    with watched(window, (tmp_path / "report.html").as_uri()) as viewer:
        viewer.open()
        assert viewer.tour(praxino, named) >= {"ops", "modules", "memory-blocks", "stragglers"}
        viewer.tab("Kernel")
        viewer.type("Search", "ONERROR", viewer.card("Kernels"))
        assert viewer.frame.locator("img, #injected").count() == 0
        with viewer.page.expect_download() as download:
            viewer.card("Kernels").get_by_label("Download CSV").click()
        rows = csv.DictReader(download.value.path().read_text().splitlines())
        assert [(row["name"], row["calls"]) for row in rows] == [("'" + HTML, "2")]


@pytest.fixture
def tensorboard(root, named, tmp_path):
    """The address of a real TensorBoard, which finds the plugin as it would once installed."""
    points = tomllib.loads((root / "pyproject.toml").read_text())["project"]["entry-points"]
    installed = tmp_path / "praxino-0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: praxino\nVersion: 0\n")
    entry = f"[tensorboard_plugins]\npraxino = {points['tensorboard_plugins']['praxino']}\n"
    (installed / "entry_points.txt").write_text(entry)
    command = [sys.executable, "-m", "tensorboard.main", "--logdir", named, "--load_fast=false"]
    command += ["--host", "127.0.0.1", "--port", "0", "--path_prefix", "/board"]
    environment = {"PYTHONPATH": f"{tmp_path}:{root / 'python'}", "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            found = (re.search(r"at (http://127\.0\.0\.1:\S+)", line) for line in process.stderr)
            yield next(filter(None, found))[1]
        finally:
            process.terminate()


def test_tensorboard_shows_the_viewer_as_a_tab(praxino, window, tensorboard, named):
    with watched(window, tensorboard.removesuffix("board/")) as viewer:
        viewer.page.goto(f"{tensorboard}#praxino")
        frame = viewer.page.locator("plugins iframe")
        frame.content_frame.locator(".tabs a").first.wait_for()
        viewer.frame = frame.element_handle().content_frame()
        viewer.settle()
        assert viewer.tabs == ALL_VIEWS
        assert viewer.tour(praxino, named) >= {"ops", "kernels", "modules", "job"}
        # Below a prefix, TensorBoard itself misses its own fonts.
        viewer.errors[:] = [it for it in viewer.errors if "/font-roboto/" not in it]
