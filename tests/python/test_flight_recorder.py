"""`praxino record --ring` and `praxino snapshot`, on real processes."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import pytest


@pytest.fixture(autouse=True)
def ring_folder(tmp_path, monkeypatch):
    folder = tmp_path / "memory"
    folder.mkdir()
    monkeypatch.setenv("PRAXINO_RING_DIR", str(folder))
    return folder


@pytest.fixture
def job(build):
    return build / "tests" / "ring_job"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def running(praxino, out):
    """Record a command that prints its pid, and then waits for its input to end."""

    @contextlib.contextmanager
    def run(*words):
        command = [praxino.path, "record", "-o", out, *words]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, text=True, **pipes) as process:
            try:
                yield process, int(process.stdout.readline())
            except BaseException:
                process.kill()
                raise
            process.communicate(timeout=120)

    return run


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def saved_in(folder):
    return sorted(set(os.listdir(folder)) - {"latest"})


def open_spans(praxino, path):
    return [row["name"] for row in praxino.table("unfinished", path)]


def record_steps(praxino, out, *words):
    options = ("-o", out, "--ring", "1M", "--save-slow-steps", "2x")
    return praxino("record", *options, *words, env={"PRAXINO_CLOCK": "monotonic"})


def test_one_slow_step_among_a_thousand_is_saved_with_its_cause_and_no_other(praxino, job, out):
    result = record_steps(praxino, out, job, "steps", 617)

    assert saved_in(out) == ["slow-step-617"]
    assert "step 617 of process" in result.stderr
    assert "took 2.5 times the median" in result.stderr
    steps = praxino.table("steps", out / "slow-step-617")
    assert [row["step"] for row in steps] == list(range(609, 618))
    assert not any(row["incomplete"] for row in steps)
    assert steps[-1]["total_us"] == 2502
    slowest = praxino.table("ops", out / "slow-step-617", "--step", 617, "--top", 1)[0]
    assert (slowest["name"], slowest["calls"]) == ("collect garbage", 1)
    assert len(praxino.table("steps", out / "latest")) == 1000


def test_saved_traces_are_capped_and_a_run_of_slow_steps_counts_once(praxino, job, out):
    result = record_steps(
        praxino, out, "--max-saved", 2, job, "steps", 100, 101, 102, 300, 500, 700
    )

    assert saved_in(out) == ["slow-step-100", "slow-step-300"]
    assert result.stderr.count("no more slow steps are saved") == 1


def test_ranks_that_are_slow_together_are_saved_once_and_together(praxino, job, out):
    # Both are seen at the last look, or else the first is seen alone.
    record_steps(praxino, out, job, "ranks", "steps", 617)

    assert saved_in(out) == ["slow-step-617"]
    assert praxino.table("steps", out / "slow-step-617")


def test_a_hang_is_saved_once_with_all_ranks(praxino, job, out, running):
    with running("--ring", "1M", "--save-on-hang", "3s", job, "ranks", "hang") as (process, _):
        process.stdout.readline()
        assert "has made no step for 3.00 s" in process.stderr.readline()
        time.sleep(0.3)

    assert saved_in(out) == ["hang-at-step-7"]
    rows = praxino.table("unfinished", out / "hang-at-step-7")
    assert {row["rank"] for row in rows if row["name"] == "all_reduce"} == {0, 1}


def test_a_stopped_job_is_snapshotted_into_a_folder_or_a_file(praxino, job, tmp_path, running):
    with running("--ring", "1M", job, "hang") as (process, pid):
        os.kill(pid, signal.SIGSTOP)
        for name, asked in (("folder", process.pid), ("one.pxj", pid), ("one.json", pid)):
            shown = praxino("snapshot", "--pid", asked, "-o", tmp_path / name).stdout
            assert "backward > all_reduce" in shown
            assert open_spans(praxino, tmp_path / name) == [
                "ProfilerStep#7",
                "backward",
                "all_reduce",
            ]
        os.kill(pid, signal.SIGCONT)

    assert process.returncode == 0
    assert json.loads((tmp_path / "one.json").read_text())["traceEvents"]
    assert (tmp_path / "one.pxj").stat().st_mode & 0o777 == 0o600


def test_a_snapshot_of_a_launcher_has_all_ranks(praxino, job, tmp_path, running):
    with running("--ring", "1M", job, "ranks", "hang") as (process, _):
        process.stdout.readline()
        praxino("snapshot", "--pid", process.pid, "-o", tmp_path / "all")
        refused = praxino("snapshot", "--pid", process.pid, "-o", tmp_path / "all.pxj", status=2)

    assert {row["rank"] for row in praxino.table("unfinished", tmp_path / "all")} == {0, 1}
    assert "2 workers do not fit in one journal" in refused.stderr


def test_a_snapshot_says_why_it_cannot_be_taken(praxino, job, tmp_path, running):
    def refusal(pid):
        return praxino("snapshot", "--pid", pid, "-o", tmp_path / "none", status=1).stderr

    with running(job, "hang") as (_, pid):
        assert "is recorded without --ring" in refusal(pid)
    with running("sh", "-c", "echo $$; cat") as (_, pid):
        assert "nor any below it has a ring" in refusal(pid)
    assert "there is no process" in refusal(2**22 + 1)
    assert not (tmp_path / "none").exists()


def test_a_killed_job_leaves_its_ring_in_the_output_folder(praxino, job, out, ring_folder, running):
    with running("--ring", "1M", job, "hang") as (process, pid):
        os.kill(pid, signal.SIGKILL)
        assert "backward > all_reduce" in process.stderr.read()

    assert "all_reduce" in open_spans(praxino, out)
    assert not list(ring_folder.rglob("*.pxj"))


def test_the_next_recording_brings_home_a_ring_whose_recorder_was_killed_too(
    praxino, job, out, tmp_path, ring_folder, running
):
    with running("--ring", "1M", job, "hang") as (process, _):
        process.kill()
        process.stdout.read()
    wait_until(lambda: "process-died" in praxino("check", out, "--format", "json").stdout)
    assert "all_reduce" in open_spans(praxino, out)
    assert len(list(ring_folder.rglob("*.pxj"))) == 1

    praxino("record", "-o", tmp_path / "next", "--ring", "1M", "true")
    assert not list(ring_folder.rglob("*.pxj"))
    assert "all_reduce" in open_spans(praxino, out)


def test_the_rings_of_ended_helpers_do_not_pile_up(job, out, ring_folder, running):
    with running("--ring", "1M", job, "helpers"):
        wait_until(lambda: len(list(out.glob("*.pxj"))) == 1 + 16)
        wait_until(lambda: len(list(ring_folder.rglob("*.pxj"))) == 1)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--ring 10K", "from 1M to 64G"),
        ("--ring 1M --save-slow-steps 0.5x", "a factor above 1"),
        ("--ring 1M --save-on-hang soon", "a time such as"),
        ("--save-on-hang 1s", "need --ring"),
        ("--ring 1M --max-saved 3", "needs --save-slow-steps"),
        ("--ring 1M --steps 3", "never stops recording"),
        ("--light --shapes", "none of their details"),
    ],
)
def test_options_that_make_no_sense_are_refused(praxino, out, words, complaint):
    assert complaint in praxino("record", "-o", out, *words.split(), "true", status=2).stderr
    assert not out.exists()


TRAINING = """
import sys, time, torch, torch.distributed as dist
from torch.profiler import record_function

dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
model = torch.nn.Linear(4, 4)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
lengths = []

def train(step):
    start = time.monotonic()
    model(torch.ones(4)).sum().backward()
    dist.all_reduce(model.bias.grad)
    time.sleep(0.03)  # Else a wait for a core could make step 29 the one that is saved.
    if step == 30:
        with record_function("checkpoint"):
            time.sleep(3 * sum(lengths[1:]))  # Far above the factor, however loaded the machine.
    optimizer.step()
    lengths.append(time.monotonic() - start)

for step in range(34):
    if sys.argv[1] == "marks":
        with record_function(f"ProfilerStep#{step + 100}"):
            train(step)
    else:
        train(step)
"""


@pytest.mark.parametrize(("level", "steps", "slow"), [(["--light"], "-", 30), ([], "marks", 130)])
def test_a_slow_pytorch_step_is_saved(praxino, out, monkeypatch, level, steps, slow):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    options = ("-o", out, "--ring", "8M", "--save-slow-steps", "30x", *level)
    praxino("record", *options, sys.executable, "-c", TRAINING, steps)
    saved = out / f"slow-step-{slow}"

    assert [row["step"] for row in praxino.table("steps", saved)] == [*range(slow - 8, slow + 1)]
    assert praxino.table("annotations", saved, "--step", slow)[0]["name"] == "checkpoint"
    praxino("convert", saved, "-o", out / "saved.json")
    events = json.loads((out / "saved.json").read_text())["traceEvents"]
    names = {event["name"] for event in events}
    assert "gloo:all_reduce" in names
    assert ("aten::linear" in names) == (not level)
