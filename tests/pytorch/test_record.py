"""`praxino record` around a real training job."""

import os
import re
import sys
from collections import Counter

import job
import pytest
import torch
from commands import command, exported, record
from workloads import calls, named, spans, with_paths

import praxino

ONCE = "the readers of other projects are installed only beside the newest PyTorch"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole") / "run"
    run = record(folder, "--shapes --memory --stacks --flops", "-m", "job")
    run.trace, run.export = exported(folder), folder.parent / "export"
    run.table = praxino.open(folder).table
    return run


def test_calls_and_losses_equal_those_under_torch_profiler(whole, export):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
        losses = job.train().losses

    def in_epoch(trace):
        others = [span for span in spans(trace) if not span["name"].startswith("ProfilerStep")]
        return Counter(path for path, _ in with_paths(others) if path[0] == "epoch")

    expected = in_epoch(export(profiler))
    assert len(expected) > 100
    assert in_epoch(whole.trace) == expected
    assert whole.stdout.split() == losses


def test_an_optimizer_step_ends_a_step(whole):
    steps = [span for span in spans(whole.trace) if span["name"].startswith("ProfilerStep#")]
    adams = named(whole.trace, "Optimizer.step#Adam.step")
    assert [span["args"].get("Optimizer id") for span in adams] == [None, 1] * job.STEPS
    ends = [span["ts"] + span["dur"] for span in adams[::2]]
    assert [step["ts"] + step["dur"] for step in steps[:-1]] == pytest.approx(ends, abs=0.01)
    for step in range(1, job.STEPS):
        (row,) = whole.table("ops", step=step, name="aten::cross_entropy_loss")
        assert row["calls"] == 1


def test_other_threads_and_workers_are_on_the_timeline(whole):
    (epoch,), eye = named(whole.trace, "epoch"), named(whole.trace, "aten::eye")[0]
    assert (eye["pid"] == epoch["pid"], eye["tid"] == epoch["tid"]) == (True, False)
    sines = named(whole.trace, "aten::sin")
    assert len(sines) == len(job.Pictures())
    assert all(s["pid"] != epoch["pid"] and 0 < s["ts"] - epoch["ts"] < epoch["dur"] for s in sines)


def test_each_flag_adds_its_events(whole):
    assert named(whole.trace, "aten::conv2d")[0]["args"]["Input Dims"][0] == [4, 3, 16, 16]
    assert next(iter(whole.table("memory")))["allocations"] > 1000
    python = calls(whole.trace, "python_function")
    assert python["nn.Module: Block_1"] == job.STEPS
    assert (
        sum(n for name, n in python.items() if re.match(r"workloads.*: step$", name)) == job.STEPS
    )
    assert whole.trace["sourceFolders"]["workloads.py"] == os.path.dirname(job.__file__)
    assert "aten::conv2d" in [row["name"] for row in whole.table("flops")]


def test_the_summary_goes_to_stderr(whole):
    assert "aten::" in whole.stderr
    assert f"the trace is in {whole.folder}" in whole.stderr
    assert "warning" not in whole.stderr


def test_the_tensorboard_plugin_loads_the_export(whole, tmp_path):
    plugin = pytest.importorskip("torch_tb_profiler.profiler.data", reason=ONCE)
    data = plugin.RunProfileData.parse(
        "job", None, str(whole.export / "job.pt.trace.json"), str(tmp_path)
    )
    assert {str(step) for step in range(job.STEPS)} <= set(data.steps_names)
    counted = {op.name: op.calls for op in data.op_list_groupby_name}
    assert counted["aten::conv2d"] == calls(whole.trace)["aten::conv2d"] == 6 * job.STEPS


def test_holistic_trace_analysis_loads_the_export(whole):
    hta = pytest.importorskip("hta.trace_analysis", reason=ONCE)
    loaded = hta.TraceAnalysis(trace_dir=str(whole.export)).t
    events, names = loaded.get_trace(0), loaded.symbol_table.get_sym_id_map()
    assert (events["name"] == names["aten::conv2d"]).sum() == 6 * job.STEPS


def test_some_steps_are_skipped_and_some_recorded_with_a_spawned_worker(tmp_path):
    flags = "--modules --skip 1 --steps 3"
    run = record(tmp_path / "run", flags, job.__file__, "--workers", "spawn")
    assert len(run.stdout.split()) == job.STEPS
    assert "lets go by" not in run.stderr
    trace = exported(run.folder)
    steps = {name for name in calls(trace) if name.startswith("ProfilerStep")}
    assert steps == {"ProfilerStep#1", "ProfilerStep#2", "ProfilerStep#3"}
    assert calls(trace)["aten::cross_entropy_loss"] == 3
    python = calls(trace, "python_function")
    assert python["nn.Module: Block_0"] == 3
    assert all(name.startswith("nn.Module: ") for name in python)
    # It works two batches ahead, so it is asked for the fourth as the second step begins.
    assert calls(trace)["DataLoader.fetch"] >= 1
    assert "aten::sin" not in [row["name"] for row in praxino.open(run.folder).table("ops")]


@pytest.mark.parametrize("call", ["model", "torch.compile(model, backend='eager')"])
def test_a_job_that_ends_within_the_skipped_steps_is_told_so(tmp_path, call):
    code = f"import torch; model = torch.nn.Linear(2, 2); [*map({call}, torch.ones(4, 2))]"
    assert "than --skip lets go by" in record(tmp_path / "run", "--skip 9", "-c", code).stderr


def test_a_kill_in_the_backward_pass_is_named_with_a_fork_server(tmp_path):
    words = (job.__file__, "--workers", "forkserver", "--die")
    run = record(tmp_path / "run", "", *words, status=-9)
    assert re.search(r"AccumulateGrad\s+>\s+doomed\s+hook", run.stderr)
    counted = calls(exported(run.folder))
    assert (counted["aten::cross_entropy_loss"], counted["aten::sin"]) == (7, len(job.Pictures()))


def test_torchrun_gives_one_worker_for_each_rank(tmp_path):
    # All meet through files, so that nothing listens but Gloo, on loopback.
    launch = (
        "-m torch.distributed.run --nproc-per-node=2 --local-addr=127.0.0.1 --rdzv-backend=c10d"
    )
    meeting = ["--rdzv-conf=store_type=file", f"--rdzv-endpoint={tmp_path}/launch"]
    words = (*launch.split(), *meeting, job.__file__, "--store", tmp_path / "store")
    run = record(tmp_path / "run", "", *words)
    rows = praxino.open(run.folder).table("ops", name="aten::cross_entropy_loss")
    assert [(row["rank"], row["calls"]) for row in rows] == [(0, job.STEPS), (1, job.STEPS)]
    assert len({row["worker"] for row in praxino.open(run.folder).table("categories")}) == 2
    trace = exported(run.folder, "--rank", "1")
    assert trace["distributedInfo"]["pg_config"][0]["ranks"] == [0, 1]
    assert calls(trace)["gloo:all_reduce"] >= job.STEPS


def test_doctor_tries_the_hooks():
    report = command("doctor", "--python", sys.executable).stdout
    assert torch.__version__ in report
    assert "saw a trial operator" in report


@pytest.mark.parametrize("flags", ["--stacks", "--stacks --imports"])
def test_the_inside_of_a_librarys_import_is_left_out_unless_asked_for(flags, tmp_path):
    (tmp_path / "own.py").write_text("import wave\ndef work(): pass\nwork()")
    (tmp_path / "main.py").write_text("import torch\ntorch.ones(1)\nimport own\nown.work()")
    trace = exported(record(tmp_path / "run", flags, tmp_path / "main.py").folder)
    names = calls(trace, "python_function")
    assert names["own.py(2): work"] == 2
    assert any(name.endswith("_find_and_load") for name in names)
    assert any("wave.py" in name for name in names) == ("--imports" in flags)
