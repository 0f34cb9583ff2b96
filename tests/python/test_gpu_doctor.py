"""`praxino doctor --gpu`, against the stand-in for a GPU."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from praxino._gpu_check import audit, checks, runner
from standin import FOLDER, preloaded, standin

# On a busy machine, building the hooks can take longer than the doctor waits.
PATIENT_DOCTOR = """if True:
    import sys
    from praxino._gpu_check import runner
    runner._SECONDS_IN_ALL = runner._MOST_SECONDS = 1800
    sys.exit(runner.main(*sys.argv[1:]))
"""


def verdicts(output):
    return {name: verdict for verdict, name in re.findall(r"^(ok|no|FAIL) +(\S+)", output, re.M)}


@pytest.fixture(scope="module")
def run_checks(root, build):
    """All of the checks take too long for every run of the tests."""

    def run(*names, python=sys.executable, settings, save=""):
        command = [python, "-c", PATIENT_DOCTOR, save, *names]
        places = {"PRAXINO_LIBRARY_DIR": str(build), "PYTHONPATH": str(root / "python")}
        environment = os.environ | settings | places
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        print(result.stdout, result.stderr)
        return result

    return run


@pytest.fixture(scope="module")
def examined(run_checks, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    names = ["injection", "same-trace", "graphs", "on-demand", "ring"]
    # The way out must not keep the doctor from trying the back end.
    settings = preloaded() | {"PRAXINO_COLLECTOR": "torch"}
    result = run_checks(*names, settings=settings, save=folder)
    return SimpleNamespace(names=names, result=result, folder=folder)


def test_the_checks_pass_and_leave_a_report(examined):
    output = examined.result.stdout
    assert verdicts(output) == dict.fromkeys(["driver", "PyTorch", *examined.names], "ok")
    assert examined.result.returncode == 0 and "never run on a GPU" in output
    assert standin(13.5)["PRAXINO_CUPTI"] in output
    assert verdicts((examined.folder / "report.txt").read_text()) == verdicts(output)
    assert list(examined.folder.glob("injection/*.cupti"))


def test_a_kernel_has_the_arguments_that_kineto_gives_it(examined):
    ours, theirs = (
        audit.Trace(examined.folder / f"same-trace/{name}-0.json").spans("kernel")
        for name in ("praxino", "torch")
    )
    for mine, kinetos in zip(ours, sorted(theirs, key=lambda e: e["ts"]), strict=True):
        mine, expected = {"graph id": 0, "graph node id": 0} | mine["args"], kinetos["args"]
        del expected["External id"], expected["correlation"]
        del expected["occupancy"]["blockLimitBarriers"]
        for key, value in expected.items():
            assert mine[key] == (pytest.approx(value, abs=1e-5) if "per SM" in key else value), key


def test_a_trace_that_differs_from_torch_profilers_is_noticed(examined, tmp_path):
    original = examined.folder / "same-trace/praxino-0.json"
    for spoil, difference, fault in [
        (lambda kernel: kernel.update(dur=kernel["dur"] * 2), "lasts 6.0", ""),
        (lambda kernel: kernel.update(cat="other"), "0 times, not 3", "have 0 kernels"),
        (lambda kernel: kernel["args"].pop("External id"), "in no operator", "have 0 kernels"),
        (lambda kernel: kernel["args"].update(correlation=0), "by no call", "have no launch"),
        (lambda kernel: kernel.update(ts=kernel["ts"] - 1e4), "", "long before their launch"),
    ]:
        trace = audit.Trace(original)
        for kernel in trace.spans("kernel"):
            spoil(kernel)
        (tmp_path / "spoilt.json").write_text(json.dumps(trace.content))
        spoilt = audit.Trace(tmp_path / "spoilt.json")
        assert difference in "\n".join(audit.differences(spoilt, audit.Trace(original)))
        assert fault in "\n".join(audit.faults_of_steps(spoilt, audit.STEPS))


def test_both_profilers_work_in_either_order_on_the_oldest_pytorch(run_checks, root):
    # Its Kineto subscribes for good, also for the CPU alone, and sets no clock.
    python = root / ".peers/torch-2.4/bin/python"
    if not python.exists():
        pytest.skip(f"needs {python}")
    result = run_checks("ours-first", "torch-first", python=python, settings=preloaded(12))
    assert result.returncode == 0 and list(verdicts(result.stdout).values()) == ["ok"] * 4


@pytest.mark.skipif(
    not os.environ.get("PRAXINO_ALL_GPU_CHECKS"),
    reason="takes minutes; see docs/reference/cupti.md",
)
def test_every_check_runs_as_far_as_it_can(praxino):
    result = praxino("doctor", "--gpu", "--python", sys.executable, env=preloaded(), status=None)
    found = verdicts(result.stdout)
    del found["overhead"]  # What the stand-in costs says nothing.
    assert "with torch.profiler" in result.stdout or "too busy" in result.stdout
    assert {name for name in found if found[name] != "ok"} == {"nccl"}, result.stdout
    assert len(found) == 1 + len(checks.OF_ANY_PROGRAM | checks.OF_PYTORCH)


def test_a_failure_names_its_cause_and_the_way_out(run_checks, root):
    settings = standin() | {"LD_LIBRARY_PATH": str(FOLDER), "STANDIN_FAULTS": "silent"}
    without_pytorch = root / ".peers/cupti13.0/bin/python"
    result = run_checks("injection", "graphs", python=without_pytorch, settings=settings)
    expected = {"driver": "ok", "PyTorch": "no", "injection": "FAIL", "graphs": "no"}
    assert result.returncode == 1 and verdicts(result.stdout) == expected
    assert "0 of 200 kernels" in result.stdout and "PRAXINO_COLLECTOR=torch" in result.stdout


def test_overhead_is_judged_only_on_a_steady_machine(tmp_path):
    def judge(ours, theirs):
        outputs = iter(json.dumps({"kernel": seconds}) for seconds in (ours, theirs))
        return checks.overhead(SimpleNamespace(folder=tmp_path, run=lambda *_: next(outputs)))

    assert "(0.50x)" in judge([5e-6, 7e-6], [5e-6, 9e-6])
    with pytest.raises(checks.CheckFailedError, match="ours is the slower"):
        judge([5e-6, 12e-6], [5e-6, 9e-6])
    with pytest.raises(checks.CannotRunError, match="too busy"):
        judge([5e-6, 12e-6], [9e-6, 9e-6])


def test_with_no_driver_nothing_passes(praxino, tmp_path):
    if Path("/proc/driver/nvidia").exists():
        pytest.skip("this machine has NVIDIA's driver")
    words = ["doctor", "--gpu", "--python", sys.executable, "--save", tmp_path / "new"]
    assert verdicts(praxino(*words, status=1).stdout) == {"driver": "FAIL"}
    assert "no usable NVIDIA driver" in (tmp_path / "new/report.txt").read_text()
    assert "not empty" in praxino(*words, status=1).stderr
    assert "goes with --gpu" in praxino("doctor", "--save", tmp_path, status=2).stderr
    assert "cannot run /none" in praxino("doctor", "--gpu", "--python", "/none", status=1).stderr


def test_a_check_that_hangs_is_ended_with_its_children_and_hides_no_other(tmp_path, monkeypatch):
    child = tmp_path / "child"
    doctor = runner._Doctor(tmp_path, tmp_path, [])
    with monkeypatch.context() as patch:
        patch.setattr(runner, "_MOST_SECONDS", 2)
        doctor._run(
            "hang", lambda trial: trial.run("sh", "-c", f"sleep 99 & echo $! >{child}; wait")
        )
    doctor._run("crash", lambda trial: trial.run("sh", "-c", "kill -SEGV $$"))
    doctor._run("next", lambda trial: trial.run("echo", "it ran"))
    assert [line.split(maxsplit=2)[::2] for line in doctor.lines] == [
        ["FAIL", "it did not end within 2 s"],
        ["FAIL", "it died: Segmentation fault"],
        ["ok", "it ran"],
    ]

    def is_asleep():
        time.sleep(0.01)
        state = Path(f"/proc/{child.read_text().strip()}/stat")
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return " Z " not in state.read_text()

    assert not all(is_asleep() for _ in range(500))
