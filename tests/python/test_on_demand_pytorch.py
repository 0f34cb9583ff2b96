"""Traces on demand of real PyTorch jobs."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from armed import Daemon, Host, events, steps, until
from conftest import ROOT, Praxino

SCRIPT = Path(__file__).with_name("armed_training.py")
BASE_CONFIG = "ON_DEMAND_CONFIG_UPDATE_INTERVAL_SECS=1\nENABLE_SIGUSR2=yes\n"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "base.conf").write_text(BASE_CONFIG)
    with Host(folder) as host, Daemon() as daemon:
        # The variable is set below the launcher, as a wrapper script would.
        words = ["env", "KINETO_USE_DAEMON=1", sys.executable, SCRIPT]
        job = host.launch(*words, KINETO_IPC_SOCKET_DIR=daemon.folder)
        job.ask("0\n")
        yield host, job, daemon


def is_training(row):
    """Other tests' ring jobs are listed too, and one that is exiting has no command."""
    return str(SCRIPT) in (row["command"] or "")


def test_steps_have_their_operators_and_the_loaders_worker(running):
    host, job, _ = running
    assert [pid for pid, row in host.ps().items() if is_training(row)] == [job.pid]
    path, _ = host.trigger(job, "--steps", 10)
    first = steps(path)[0]
    assert steps(path) == list(range(first, first + 10)) and first > 0
    assert len(events(path, name="aten::linear")) == 10
    assert len(events(path, name="Optimizer.step#SGD.step")) == 10
    assert "Input Dims" not in events(path, name="aten::linear")[0]["args"]
    assert {event["pid"] for event in events(path, name="aten::stack")} - {job.pid}
    assert not events(path, cat="python_function") and not events(path, name="[memory]")
    assert job.ask("torch.autograd._profiler_enabled()\n") is False


@pytest.mark.parametrize("length", [["--steps", 2], ["--duration", "300ms"]])
def test_shapes_stacks_and_memory(running, length):
    host, job, _ = running
    path = host.folder / "out.json"
    words = [*length, "--shapes", "--stacks", "--memory"]
    until(lambda: steps(host.trigger(job, *words)[0]))
    assert events(path, name="aten::linear")[0]["args"]["Input Dims"][:2] == [[2, 8], [4, 8]]
    assert any("armed_training.py" in e["name"] for e in events(path, cat="python_function"))
    assert events(path, name="[memory]")
    assert job.ask("sys.getprofile() is None\n")


def test_the_light_level_has_no_operators(running):
    host, job, _ = running
    path, _ = host.trigger(job, "--steps", 2, "--light")
    assert len(events(path, name="Optimizer.step#SGD.step")) == 2
    assert not events(path, name="aten::linear")


def test_busy_a_lost_requester_and_the_scripts_own_profile(running):
    host, job, _ = running
    requester = host.begin_trigger(job, "--duration", "1h")
    assert "busy" in host.trigger(job, status=1)[1]
    requester.kill()
    host.await_state(job, "idle")
    requester = host.begin_trigger(job, "--duration", "1h")
    assert "aten::cos" in job.ask("own_profile()\n")
    assert requester.wait() == 1 and requester.says("a recording of its own")
    assert len(events(host.trigger(job, "--steps", 2)[0], name="aten::linear")) == 2


def test_dynolog_and_sigusr2_reach_us_and_not_kineto(running):
    host, job, daemon = running
    by_steps = (
        "PROFILE_START_ITERATION=0\nACTIVITIES_ITERATIONS=2\nPROFILE_REPORT_INPUT_SHAPES=true"
    )
    daemon.request(f"ACTIVITIES_LOG_FILE={host.folder}/dyno.json\n{by_steps}")
    until((host.folder / f"dyno_{job.pid}.json").exists)
    (host.folder / "signal.conf").write_text(f"ACTIVITIES_LOG_FILE=signal.json\n{by_steps}")
    job.send_signal(signal.SIGUSR2)
    for name in ("dyno", "signal"):
        path = host.folder / f"{name}_{job.pid}.json"
        until(path.exists)
        assert (
            len(steps(path)) == 2 and "Input Dims" in events(path, name="aten::linear")[0]["args"]
        )
    assert len(list(daemon.folder.glob("dynoconfigclient*"))) == 1


def test_an_idle_job_counts_steps_with_no_callback_unless_they_nest(running):
    host, job, _ = running
    host.trigger(job, "--steps", 4)
    assert job.ask(f"counted('{Praxino.path}', optimizer, 5), has_callback()\n") == [5, False]
    # A new optimizer takes over with its second step.
    nesting = f"counted('{Praxino.path}', Nesting(model.parameters()), 5), has_callback()\n"
    assert job.ask(nesting) in ([4, True], [5, True])


def test_a_script_arms_itself_counts_its_steps_and_ends_in_a_trace(tmp_path):
    with Host(tmp_path) as host, Daemon() as daemon:
        job = host.start(sys.executable, SCRIPT, "arm", PYTHONPATH=ROOT / "python", **daemon.env)
        job.ask("praxino.step()\n")  # From now on, the optimizer does not count.
        assert host.ps()[job.pid]["step"] == 1
        assert "making no steps" in host.trigger(job, "--steps", 1, "--timeout", "0.1", status=1)[1]
        assert len(list(daemon.folder.glob("dynoconfigclient*"))) == 1
        requester = host.begin_trigger(job, "--duration", "1h", "--stacks")
        for _ in range(3):
            job.ask("praxino.step()\n")
        job.stdin.close()
        assert job.wait() == 0 and requester.wait() == 1 and requester.says("cut short")
        assert steps(tmp_path / "long.json") == [2, 3]
        assert job.log.read_text() == ""


def test_two_gloo_ranks_start_on_the_same_step_and_one_is_killed(tmp_path):
    with Host(tmp_path) as host:
        job = host.launch(sys.executable, SCRIPT, "ranks")

        def ranks():
            assert job.poll() is None, job.log.read_text()
            rows = [row for row in host.ps().values() if is_training(row)]
            found = {row["rank"]: row["pid"] for row in rows if row["step"]}
            return found if len(found) == 2 else None

        pids = until(ranks)
        for attempt in range(3):
            folder, _ = host.trigger(job, "--steps", 3, out=f"ranks{attempt}")
            rows = json.loads(host.run("steps", folder, "--format", "json").stdout)
            found = [[row["step"] for row in rows if row["rank"] == rank] for rank in (0, 1)]
            assert found[0] == found[1] and len(found[0]) == 3 and len(rows) == 6
        words = ["trigger", "--pid", pids[1], "--duration", "1h", "-o", "killed.json"]
        requester = host.start(Praxino.path, *words)
        until(lambda: host.ps()[pids[1]]["state"] == "recording")
        step = host.ps()[pids[1]]["step"]
        until(lambda: host.ps()[pids[1]]["step"] > step + 2)
        os.kill(pids[1], signal.SIGKILL)
        assert requester.wait() == 1 and requester.says("cut short: it has ended")
        assert events(tmp_path / "killed.json", name="gloo:all_reduce")


def test_a_job_with_no_optimizer_counts_the_calls_of_its_model(tmp_path):
    with Host(tmp_path) as host:
        job = host.launch(sys.executable, SCRIPT.with_name("armed_generation.py"))
        assert job.stdout.readline() == "0\n"
        until(lambda: (host.ps()[job.pid]["step"] or 0) > 4)
        path, _ = host.trigger(job, "--steps", 12)
        rows = Praxino().table("steps", path)
        first = rows[0]["step"]
        assert [row["step"] for row in rows] == list(range(first, first + 12))
        assert len(events(path, name="aten::embedding")) == 12
        whole = rows[-first % 4 :][:4]
        assert [(r["phase"], r["tokens"]) for r in whole] == [("prefill", 10), *[("decode", 2)] * 3]
