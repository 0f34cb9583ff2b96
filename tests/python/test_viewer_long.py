"""A recording that is too long to be read whole."""

import pytest

import viewer_page
from test_record import python
from test_serve import serving
from viewer_page import assert_rows, color_at, event_facts, point_at, watched, window_of

window = viewer_page.window
# Step 200 is far from both ends of the excerpt. "rare" is empty, so that the job is not preempted
# in it: a link does not zoom to an event that is wide enough to see.
JOB = """
tick, rare = px.px_intern(b"tick"), px.px_intern(b"rare")
for step in range(600):
    px.px_step_begin(step)
    begin("usual")
    if step == 200: px.px_begin(rare); px.px_end()
    for _ in range(1000): px.px_begin(tick); px.px_end()
    px.px_end()
px.px_step_end()
"""


@pytest.fixture(scope="module")
def recording(praxino, tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    praxino("record", "-o", folder, "--", *python(JOB))
    return folder


@pytest.fixture(scope="module")
def get(praxino, recording):
    with serving(praxino, recording, "--max-memory", "96M") as client:
        yield client


def test_sums_cover_all_of_it_and_the_rest_says_what_it_covers(praxino, recording, get):
    assert get("table", table="ops")["rows"] == praxino.table("ops", recording)
    excerpt = get("worker")["excerpt"]
    assert excerpt.startswith("steps 0 to ")
    assert excerpt in get("table", table="job")["notes"][-1]["text"]
    assert "incomplete-step" not in [it["kind"] for it in get("table", table="check")["rows"]]
    pace = get("pace")["rows"]
    assert (pace[-1]["last_step"], any(it["time_only"] for it in pace)) == (599, False)


def test_every_step_lies_whole_in_some_part(get):
    steps, parts = (get("tracks")[key] for key in ("steps", "parts"))
    assert (len(steps), len(parts) > 8) == (600, True)
    for step in steps[::60]:
        start, end = step["start_us"], step["start_us"] + step["duration_us"]
        part = next(n for n, (first, last) in enumerate(parts) if first <= start and end <= last)
        [row] = get("totals", part=part, from_=start, to=f"{end:.3f}", search="tick")["rows"]
        assert row["calls"] == 1000
    assert "no part" in get("tracks", 404, part=len(parts))["error"]


def test_the_timeline_loads_the_detail_that_is_zoomed_to(praxino, recording, get, window):
    with watched(window, get.address.geturl()) as viewer:
        viewer.open(view="operator")
        assert "This is a long recording" in viewer.frame.inner_text("main")
        rows = praxino.table("ops", recording, "--sort", "host_self_us")
        assert_rows(viewer.tables()["Operators"]["rows"], rows)

        row = viewer.card("Operators").locator("tr", has_text="rare")
        viewer.click(row.get_by_label("Show on the timeline"))
        assert viewer.frame.inner_text(".timeline h2") == "rare"
        facts, picture = event_facts(viewer), viewer.picture()
        viewer.reload()
        assert viewer.picture() == picture

        # From afar that time is shaded, but the selection stays, and leads back to its detail.
        [(start, end)] = get("tracks")["unloaded"]
        assert start < sum(window_of(viewer)) / 2 < end
        canvas = viewer.frame.locator(".tracks canvas")
        shade = [0xF1, 0xF3, 0xF6, 255]
        viewer.click(viewer.frame.get_by_label("Show all"))
        # Lane 2 lies below the shade's caption.
        assert color_at(canvas, point_at(viewer, "thread", 2, (start + end) / 2)) == shade
        assert event_facts(viewer) == facts
        viewer.page.keyboard.press("f")
        viewer.settle()
        assert viewer.picture() == picture
