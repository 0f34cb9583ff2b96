"""One real job with two faults, from its recording to the summary, the advice and the exports."""

import re
import sys

import pytest

from stays import samples_of
from test_exports import Decoded

JOB = """\
import time, torch
torch.set_num_threads(1)
model = torch.nn.Linear(256, 256)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
kept, naps = [], []
def poll():
    time.sleep(0.06)
for step in range(24):
    start = time.perf_counter()
    poll()
    naps.append(time.perf_counter() - start)
    kept.append(model(torch.ones(128, 256)))
    kept[-1].sum().backward()
    optimizer.step()
print(sum(naps[1:]) / len(naps[1:]))
"""


@pytest.fixture(scope="module")
def run(praxino, root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("causes")
    (folder / "train.py").write_text(JOB)
    words = ["--memory", "-o", "run", "--", sys.executable, "train.py"]
    result = praxino("record", *words, cwd=folder, env={"PYTHONPATH": str(root / "python")})
    return folder / "run", float(result.stdout) * 1e6, result.stderr


def test_the_advice_names_the_leak_and_then_the_line_that_sleeps(praxino, run):
    folder, stopwatch_us, _ = run
    leak, sleep, *_ = praxino.table("advice", folder)
    assert leak["rule"] == "memory-growth"
    assert "grows by 128 KiB per step" in leak["evidence"]
    assert sleep["rule"] == "sleep"
    assert sleep["place"] == "train.py(7): poll, from train.py(10): <module>"
    assert sleep["saving_us"] == pytest.approx(stopwatch_us, rel=0.2)


def test_the_causes_add_up_to_the_mean_step(praxino, run):
    steps = [row["total_us"] for row in praxino.table("steps", run[0]) if not row["incomplete"]]
    causes = praxino.table("causes", run[0])
    assert sum(row["per_step_us"] for row in causes) == pytest.approx(sum(steps) / len(steps))


def test_the_summary_has_the_cause_the_line_the_trend_and_the_memory(run):
    summary = run[2]
    assert re.search(r"^  Other .*\n(    .*\n)*?    sleep ", summary, re.MULTILINE)
    assert re.search(
        r"^Top lines in 23 steps.*\n  train\.py\(7\): poll .* sleep ", summary, re.MULTILINE
    )
    assert re.search(r"Over the run: ([\d.]+ m?s, ){3}", summary)
    assert re.search(r"Memory: CPU peaks at .* higher than it began", summary)


def test_the_exports_carry_the_samples(praxino, run, tmp_path):
    folder = run[0]
    rows = praxino.table("samples", folder, "--name", "poll")
    asleep_ns = round(sum(row["total_us"] for row in rows if row["state"] == "sleep") * 1000)
    assert asleep_ns > 0

    praxino("convert", folder, "-o", tmp_path / "run.folded")
    lines = (tmp_path / "run.folded").read_text().splitlines()
    [line] = [line for line in lines if "poll;[sleep]" in line]
    assert line.startswith("samples;")
    assert line.endswith(f";train.py(10): <module>;train.py(7): poll;[sleep] {asleep_ns}")

    praxino("convert", folder, "-o", tmp_path / "run.pftrace")
    slices = Decoded(tmp_path / "run.pftrace").slices
    drawn_ns = sum(each["dur"] for each in slices if each["name"] == "[sleep]")
    assert drawn_ns == pytest.approx(asleep_ns, rel=0.05)

    query = """SELECT file, line, sum(count) AS count FROM samples JOIN sites ON sites.id = site_id
               WHERE state = 'sleep' AND own GROUP BY 1, 2"""
    count = sum(row["samples"] for row in rows if row["state"] == "sleep")
    assert praxino.table("sql", folder, query) == [{"file": "train.py", "line": 7, "count": count}]

    praxino("convert", folder, "-o", tmp_path / "run.json")
    columns = ("cause", "place", "per_step_us", "samples")
    before, after = (
        [[row[name] for name in columns] for row in praxino.table("causes", path)]
        for path in (folder, tmp_path / "run.json")
    )
    assert before == after


def test_operators_that_were_not_recorded_are_not_said_to_be_absent(praxino, write_trace):
    steps = [(f"ProfilerStep#{step}", step * 1000, 1000) for step in range(10)]
    samples = samples_of([(0, 10_000, "running", ["t.py(5): train", "torch/optim/a.py(1): step"])])
    page = praxino(write_trace("minimal.json", steps, praxino_samples=samples)).stdout
    assert "no operators were recorded, and 10 samples are too few" in " ".join(page.split())
