"""The viewer keeps the user's place."""

import pytest

import viewer_page
import viewer_traces
from armed import until
from viewer_page import color_at, event_facts, point_at, watched, window_of

window, view = viewer_page.window, viewer_page.view
server, viewer = viewer_page.server, viewer_page.viewer
WHOLE = {"from": 0, "to": 60_000}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    viewer_traces.write_full_job(folder / "a", [0, 0])
    calls = [
        viewer_traces.span(f"t.py(1): f{n}", 9600 + n, 300 - 99 * n, "python_function")
        for n in (0, 1)
    ]
    viewer_traces.write_full_job(folder / "b", [0, 2000], more=calls)
    return folder


def wander(viewer, tab):
    """Do what a user might in this view."""
    frame = viewer.frame
    if tab == "Trace":
        viewer.type("Find events", "gemm")
        for _ in range(3):
            viewer.click(frame.get_by_label("Next match"))
        viewer.scroll(0)
        viewer.click(frame.locator(".track button").first)
    elif tab == "Causes":
        viewer.click(viewer.card("Flame graph").get_by_label("t.py(1): f1"))
        viewer.type("Find frames", "f1")
    else:
        for label in "Next page", "Open":
            buttons = frame.locator(f"[aria-label='{label}']:enabled:not([aria-expanded=true])")
            if buttons.count():
                viewer.click(buttons.first)
    if frame.evaluate(viewer_page.SCROLL, 300):
        viewer.scroll(300)


def test_every_view_looks_the_same_after_back_reload_a_tab_and_in_a_new_tab(window, server, viewer):
    viewer.open(run="b")
    pictures = {}
    with watched(window, server) as other:
        for tab in viewer.tabs:
            viewer.page.bring_to_front()
            viewer.tab(tab)
            wander(viewer, tab)
            picture = pictures[tab] = viewer.picture()
            viewer.click(viewer.frame.locator(".files"))
            viewer.back()
            assert viewer.picture() == picture, tab
            viewer.click(viewer.frame.locator(".files"))
            viewer.tab(tab)
            assert viewer.picture() == picture, tab
            viewer.reload()
            assert viewer.picture() == picture, tab
            other.page.bring_to_front()
            other.open(**viewer.route)
            assert other.picture() == picture, tab
    assert "31–" in pictures["Operator"]["text"]
    assert "no Python stacks" in pictures["Operator"]["text"]
    assert "Gate_0\t120" in pictures["Module"]["text"]
    assert "201 µs match, 100.0%" in pictures["Causes"]["text"]
    assert "3 of 12" in pictures["Trace"]["text"]
    assert pictures["Trace"]["scroll"] == [0, 300]
    assert pictures["GPU"]["scroll"] == [300]


def test_a_new_trace_leaves_the_place_as_it_is(view, tmp_path):
    viewer_traces.write_full_job(tmp_path / "b", [0], steps=1)
    with view(tmp_path) as viewer:
        viewer.tab("Operator")
        wander(viewer, "Operator")
        picture = viewer.picture()
        viewer_traces.write_full_job(tmp_path / "a", [0], steps=2)
        viewer.frame.get_by_text("2 traces").wait_for()
        viewer.settle()
        assert viewer.picture() == picture


def test_a_table_survives_the_loss_of_its_sorted_column_and_of_its_page(viewer):
    viewer.open(view="operator", by="shape", **{"ops.page": 9})
    card = viewer.card("Operators")
    assert "31–45 of 45" in card.inner_text()
    viewer.click(card.get_by_role("button", name="Shape", exact=True))
    assert "1–30 of 45" in card.inner_text()
    viewer.click(card.get_by_role("button", name="By name", exact=True))
    assert viewer.tables()["Operators"]["sort"] == "device_self_us:desc"


def test_a_selection_stays_in_sight_and_a_double_click_works_under_the_panel(viewer):
    def is_in_sight(track):
        label = viewer.frame.locator(".track", has_text=track).bounding_box()
        return 0 < label["y"] < viewer.frame.locator(".timeline > .card").bounding_box()["y"] - 18

    viewer.open(view="trace", **WHOLE)
    x, y = point_at(viewer, "thread 120", 0, 10_000)
    top = viewer.frame.locator(".tracks canvas").bounding_box()
    assert top["y"] + y > 0.8 * 900
    viewer.double_click(top["x"] + x, top["y"] + y)
    assert viewer.frame.inner_text(".timeline h2") == "idle 20"
    assert window_of(viewer)[1] == pytest.approx(23_400, abs=1500)
    assert is_in_sight("thread 120")

    # An address with no more than the event opens what hides it, and goes there.
    viewer.open(view="trace", find="gemm", pick=0)
    event = viewer.route["event"]
    viewer.click(viewer.frame.locator(".process button", has_text="GPU 0"))
    viewer.open(view="trace", event=event, flip=viewer.route["flip"])
    assert is_in_sight("stream 7")
    assert window_of(viewer)[0] < 215 < window_of(viewer)[1] < 1000


def test_a_search_starts_from_what_is_in_sight(viewer):
    def press(key):
        viewer.page.keyboard.press(key)
        viewer.settle()
        return viewer.frame.inner_text(".finder output")

    viewer.open(view="trace", **{"from": 29_000, "to": 39_000})
    viewer.type("Find events", " op07 ")
    assert [press("Enter"), press("Enter")] == ["4 of 6", "5 of 6"]
    viewer.open(**viewer.route | {"from": 0, "to": 19_000})
    assert press("Shift+Enter") == "2 of 6"
    press("Escape")
    assert viewer.frame.evaluate("document.activeElement.tagName") != "INPUT"
    assert event_facts(viewer)["Start"] == "15,240 µs"


def test_cards_and_the_timeline_recover_from_a_network_cut(viewer):
    def while_cut(pattern, action):
        viewer.page.route(pattern, lambda route: route.abort())
        action()
        failure = viewer.frame.locator("[role=alert]")
        assert "does not answer" in failure.first.inner_text()
        viewer.page.unroute(pattern)
        failure.first.wait_for(state="detached")
        viewer.settle()
        viewer.errors[:] = [it for it in viewer.errors if "ERR_FAILED" not in it]

    viewer.open()
    while_cut("**/api/table?*", lambda: viewer.tab("Operator"))
    assert viewer.tables()["Operators"]["rows"]
    while_cut("**/api/timeline?*", lambda: viewer.open(view="trace", **WHOLE))
    canvas = viewer.frame.locator(".tracks canvas")
    # A request that failed just before the cut ended is made again only at the next poll.
    until(lambda: color_at(canvas, point_at(viewer, "thread 100", 0, 15_100))[3] == 255)


def test_kernels_can_be_told_apart_and_their_launches_fit_the_screen(viewer):
    viewer.open(view="kernel", by="launch")
    card = viewer.card("Kernels")
    names = [it for it in card.locator("td.name").all_inner_texts() if "vectorized" in it]
    assert len({name[:40] for name in names}) == 4
    assert card.locator(".grid").evaluate("it => it.scrollWidth <= it.clientWidth")
    assert {"grid", "block", "registers"} <= set(viewer.tables()["Kernels"]["rows"][0])


def test_the_roofline_takes_peaks_and_says_why_it_is_empty(praxino, view, logs, viewer, tmp_path):
    viewer.open(run="a", view="gpu")
    assert "enter them above" in viewer.card("Roofline").inner_text()
    viewer.type("Peak TFLOP/s", "0.01")
    viewer.type("Peak GB/s", "1")
    words = ["--rank", 0, "--peak-tflops", 0.01, "--peak-gbps", 1]
    shown = viewer.tables()["Distance from the roof"]["rows"]
    viewer_page.assert_rows(shown, praxino.table("roofline", logs / "a", *words))
    assert "roofline_pct" in shown[0]

    viewer_traces.write_job(tmp_path, ranks=1, steps=1, slow_rank=None)
    with view(tmp_path) as shapeless:
        shapeless.tab("GPU")
        assert "no shapes" in shapeless.card("Roofline").inner_text()


def test_the_list_of_files_finds_damage_in_those_that_were_never_opened(view, tmp_path):
    viewer_traces.write_job(tmp_path, ranks=3, steps=1, slow_rank=None)
    cut = tmp_path / "rank-2.json"
    cut.write_text(cut.read_text()[:-20])
    with view(tmp_path) as viewer:
        viewer.click(viewer.frame.get_by_text("3 traces"))
        viewer.frame.get_by_text("1 damaged").wait_for()
        assert (
            "rank-2.json" in viewer.frame.locator(".file-list li", has_text="cut off").inner_text()
        )
